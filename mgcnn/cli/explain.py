"""`mgcnn explain`: which phrases of two texts matched."""

import argparse
import logging
from pathlib import Path

from mgcnn.cli import arguments

logger = logging.getLogger(__name__)


def run(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="mgcnn explain", description="Show which phrases of two texts matched, and what was left over."
    )
    arguments.add_model_arguments(parser)
    parser.add_argument("text_a", metavar="TEXT_A")
    parser.add_argument("text_b", metavar="TEXT_B")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="also draw a heat map: .png, .svg or .pdf")
    args = parser.parse_args(argv)

    explanation = arguments.load_matcher(args).explain(args.text_a, args.text_b)
    print(explanation, file=arguments.standard_output())
    if args.plot:
        from mgcnn.inference.heat_map import save_heat_map

        if not save_heat_map(explanation, args.plot):
            logger.warning("The font lacks some characters. Set another as font.family in your matplotlibrc.")
        logger.info("Wrote %s.", args.plot)
