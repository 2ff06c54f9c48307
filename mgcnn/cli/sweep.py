"""`mgcnn sweep`: a grid of settings and seeds, as MLflow runs nested under one parent."""

import argparse
import shlex
import sys

from mgcnn.configs import bundled_sweeps, resolve
from mgcnn.sweeps.file import read_sweep


def run(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="mgcnn sweep",
        usage="mgcnn sweep FILE_OR_NAME [--jobs N] [options of `mgcnn fit`]",
        description="Train every cell of a grid with every seed. Runs that have finished are not repeated.",
        epilog="Any other option goes to every fit, and wins over the file.",
        allow_abbrev=False,
    )
    parser.add_argument("sweep", metavar="FILE_OR_NAME", help="a sweep file, or a bundled sweep's name")
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="fits at a time (default: 1)")
    args, overrides = parser.parse_known_args(argv)
    if args.jobs < 1:
        parser.error("--jobs must be at least 1")
    sweep = read_sweep(resolve(args.sweep, bundled_sweeps(), "sweep"), overrides)

    from mgcnn.sweeps.running import run_sweep

    failures = run_sweep(sweep, args.jobs)
    if failures < len(sweep.trials):
        print(f"Compare the runs with: mgcnn compare {shlex.quote(sweep.experiment)}")
    if failures:
        print(f"{failures} of the runs failed. The same command tries them again.", file=sys.stderr)
        sys.exit(1)
