"""`mgcnn evaluate`: a saved model's metrics on a labelled file."""

import argparse
import math

from mgcnn.cli import arguments


def run(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="mgcnn evaluate", description="Measure a model on labelled pairs, and print one JSON object."
    )
    arguments.add_model_arguments(parser)
    parser.add_argument("file", metavar="FILE", help=arguments.TABLE_HELP)
    choice = parser.add_mutually_exclusive_group()
    arguments.add_threshold_argument(choice)
    for name in ("precision", "recall"):
        choice.add_argument(
            f"--{name}",
            type=float,
            metavar=name[0].upper(),
            help=f"choose the threshold that gives at least this {name} on FILE, and print it",
        )
    arguments.add_column_arguments(parser, "text_a", "text_b", "label", "group")
    parser.add_argument("--no-label", metavar="LABEL", help="a label, such as -1, that means there is none")
    args = parser.parse_args(argv)

    from mgcnn.inference.stored import require_torch

    require_torch("mgcnn evaluate")
    from mgcnn.data.pairs import read_pairs
    from mgcnn.evaluation.metrics import evaluate

    matcher = arguments.load_matcher(args)
    pairs = read_pairs(args.file, arguments.chosen_columns(args), matcher.task.kind)
    metrics = evaluate(matcher, pairs, precision=args.precision, recall=args.recall)
    # JSON has no NaN.
    arguments.print_json({name: value if math.isfinite(value) else None for name, value in metrics.items()})
