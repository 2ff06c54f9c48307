"""Real servers on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def fetch(port, path, body=None, content_type="application/json"):
    headers = {"Content-Type": content_type} if body else {}
    request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", body, headers)
    with _DIRECT.open(request, timeout=60) as response:
        return response.read().decode()


@contextmanager
def serving(module, *arguments, port):
    """Runs `python -m MODULE ARGUMENTS --port PORT` in a process group of its own, until it is healthy."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    process = subprocess.Popen(
        [sys.executable, "-m", module, *arguments, "--port", str(port)],
        env={**os.environ, "PATH": path, "UVICORN_LIFESPAN": "off"},
        start_new_session=True,
    )
    try:
        deadline = time.monotonic() + 300
        while not _is_healthy(port):
            assert process.poll() is None, "the server ended"
            assert time.monotonic() < deadline, "the server never answered"
            time.sleep(0.2)
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _is_healthy(port):
    try:
        fetch(port, "/health")
    except OSError:
        return False
    return True
