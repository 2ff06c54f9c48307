"""`mgcnn export`: a model as ONNX."""

import argparse
import logging
from pathlib import Path

from mgcnn.cli import arguments

logger = logging.getLogger(__name__)


def run(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="mgcnn export", description="Write a model as ONNX, with its tokenizer, to score without torch."
    )
    arguments.add_model_arguments(parser, device=False)
    parser.add_argument("--output", type=Path, required=True, metavar="DIR", help="a new or empty folder")
    args = parser.parse_args(argv)

    from mgcnn.inference.stored import require_torch

    require_torch("mgcnn export")
    from mgcnn.inference.export import export_model
    from mgcnn.inference.folder import load_model

    export_model(load_model(args.model, trust_code=args.trust_code), args.output)
    logger.info("Wrote %s.", args.output)
