"""How long `mgcnn label` takes from an answer to the next pair, on the table `people`.

python -m benchmarks.labelling [--share 0.2]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.record_tasks import DedupeTask, one_table
from mgcnn.files.output import Results, write_file

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
_ANSWERS, _LIMIT_MS = 100, 200


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--share", type=float, default=1, help="of the table's people")
    parser.add_argument("--pause", type=float, default=0.3, help="seconds between a pair and its answer")
    args = parser.parse_args()
    task = one_table("people", args.share)
    with tempfile.TemporaryDirectory() as folder:
        table, start = Path(folder, "people.csv"), time.perf_counter()
        write_file(Results(list(task.left[0]), (list(row.values()) for row in task.left)), table)
        command = [sys.executable, "-m", "mgcnn", "label", str(table), "--labels", f"{folder}/labels.csv"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                if not (address := server.stdout and server.stdout.readline().strip()):
                    raise SystemExit("The page didn't start.")
                print(
                    f"{len(task.left):,} rows. The page was ready after {time.perf_counter() - start:.0f} s."
                )
                _measure(address, task, args.pause)
            finally:
                server.kill()


def _measure(address: str, task: DedupeTask, pause: float) -> None:
    (state, _), times, during_refit = _timed(f"{address}state"), [], 0
    for _ in range(_ANSWERS):
        rows = state["question"]["rows"]
        time.sleep(pause)
        during_refit += _timed(f"{address}state")[0]["learning"]
        reply, took = _timed(f"{address}answers", {"add": [[*rows, task.is_match(*rows)]]})
        state = reply["state"]
        times.append(took)
    median, ninth, slowest = np.percentile(times, [50, 90, 100])
    print(
        f"{state['answered']} answers, {during_refit} of them during a refit. The next pair took "
        f"{median:.0f} ms at the median, {ninth:.0f} ms at the 90th percentile and {slowest:.0f} ms at most. "
        f"{sum(took <= _LIMIT_MS for took in times)} came within {_LIMIT_MS} ms."
    )
    for what, path in {
        "The review after the last answer": "review",
        "Its next page": "review?page=1",
        "A first search": "review?query=john",
        "A download": "download",
    }.items():
        print(f"{what} took {_timed(address + path)[1]:.0f} ms.")
    state = _timed(f"{address}state")[0]
    print(f"The rows in doubt went from {state['first_doubt']:,} to {state['doubt']:,}.")


def _timed(address: str, body: object = None) -> tuple[Any, float]:
    """The reply, and its milliseconds."""
    data = None if body is None else json.dumps(body).encode()
    request, start = (
        urllib.request.Request(address, data, {"Content-Type": "application/json"}),
        time.perf_counter(),
    )
    with _DIRECT.open(request) as response:
        content = response.read()
        reply = json.loads(content) if response.headers.get_content_type() == "application/json" else content
    return reply, 1000 * (time.perf_counter() - start)


if __name__ == "__main__":
    main()
