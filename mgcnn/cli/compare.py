"""`mgcnn compare`: an experiment's metrics, as mean ± deviation over seeds."""

import argparse
from pathlib import Path

from mgcnn.errors import InputError


def run(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="mgcnn compare",
        description="Tabulate an experiment's finished runs: mean ± standard deviation over seeds, "
        "for each cell of a sweep or each combination of settings.",
    )
    parser.add_argument("experiment", metavar="EXPERIMENT", help="the name of an MLflow experiment")
    parser.add_argument(
        "--metrics",
        nargs="+",
        default=[],
        metavar="NAME",
        help="such as test_f1 (default: the task's main metric on the validation and test data)",
    )
    parser.add_argument("--format", choices=["markdown", "csv"], default="markdown", help="default: markdown")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="also draw it, as .png, .svg or .pdf")
    args = parser.parse_args(argv)
    if args.plot and args.plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"--plot {args.plot}: the name must end in .png, .svg or .pdf.")

    from mgcnn.sweeps.comparison import compare
    from mgcnn.sweeps.table import as_csv, as_markdown

    table = compare(args.experiment, [name for names in args.metrics for name in names.split(",") if name])
    print(as_csv(table) if args.format == "csv" else as_markdown(table), end="")
    if args.plot:
        from mgcnn.sweeps.plot import plot_table

        try:
            args.plot.parent.mkdir(parents=True, exist_ok=True)
            plot_table(table, args.plot)
        except OSError as error:
            raise InputError(f"{args.plot} cannot be written: {error.strerror}.") from error
