"""`mgcnn ui`: MLflow's own UI, on this folder's runs."""

import argparse
import socket

from mgcnn.errors import InputError

_HOST = "127.0.0.1"


def run(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="mgcnn ui", description=f"Serve the MLflow UI for this folder's runs, on {_HOST}."
    )
    parser.add_argument("--port", type=int, default=5000, help="default: %(default)s")
    port = parser.parse_args(argv).port
    _check_port(port)

    from mgcnn.tracking.ui import serve_ui

    serve_ui(_HOST, port)


def _check_port(port: int) -> None:
    if not 0 < port < 65536:
        raise InputError(f"--port must be between 1 and 65535, not {port}.")
    try:
        socket.create_server((_HOST, port)).close()
    except OSError as error:
        raise InputError(
            f"port {port} is taken or not allowed. If `mgcnn ui` is already running, open "
            f"http://{_HOST}:{port}. Otherwise choose another with --port."
        ) from error
