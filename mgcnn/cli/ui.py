"""`mgcnn ui`: MLflow's own UI, on this folder's runs."""

import argparse
import sys


def run(argv: list[str]) -> None:
    parser = argparse.ArgumentParser("mgcnn ui", description="Show this folder's runs, on 127.0.0.1.")
    parser.add_argument("--port", type=int, default=5000, help="default: %(default)s")
    port = parser.parse_args(argv).port

    from mgcnn.tracking.ui import serve_ui

    print("Starting the MLflow UI. Ctrl-C stops it.", file=sys.stderr)
    serve_ui(port, on_ready=lambda address: print(f"Open {address}", flush=True))
