"""Checks training and scoring on this machine's GPUs, with no network, and writes one report.

    scripts/gpu-check [--output gpu-report.md]

Without a GPU it runs what it can on the CPU, and says so. It exits with status 1 if a check fails.
"""

import argparse
import contextlib
import logging
import os
import platform
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import torch
from tabulate import tabulate

from benchmarks.gpu_checks import Checks, Result
from benchmarks.processes import rounded

_LAST_START = 420  # seconds; the slowest check has a limit of 150
_PAIRS = {"cuda": 4096, "cpu": 1024}
_PEER = "TinyBERT-L2's shape"
_VERDICTS = {True: "pass", False: "FAIL", None: "not run"}

Speeds = dict[str, dict[str, tuple[float, float | None]]]


def _plan(checks: Checks, speeds: Speeds, quick: bool) -> Iterator[tuple[str, Callable[[], Result]]]:
    def time_it(name: str) -> Result:
        if name == _PEER and not find_spec("transformers"):
            return None, "needs transformers"
        speeds[name] = checks.peer_speed() if name == _PEER else checks.speed(name)
        return True, "see below"

    configs = ["msrp"] if quick else ["msrp", "msrp-paper"]
    against = "GPU against CPU" if checks.device == "cuda" else "PyTorch against the kernels"
    for config in configs:
        yield f"Scores of {config}, {against}", partial(checks.scores, config)
        for overlay in ("bf16", "fp16"):
            yield f"{config} in {overlay}", partial(checks.precision, config, overlay)
        yield f"{config}, stopped and resumed", partial(checks.resume, config)
    for name in (*configs, _PEER):
        yield f"Speed of {name}", partial(time_it, name)
    if not quick:
        yield "Ranking learns", checks.ranking
        yield "Pretraining learns", checks.pretraining
        for config in (*configs, "rank", "pretrain-paper"):
            yield f"Waits for the GPU in a step of {config}", partial(checks.waits, config)
        yield "msrp under DDP", partial(checks.ddp, "msrp")


def _speed_table(speeds: Speeds) -> str:
    rows = []
    for name, measured in speeds.items():
        for work, (rate, waiting) in measured.items():
            ratio = rounded(rate / speeds[_PEER][work][0]) if _PEER in speeds else ""
            rows.append([name, work, rounded(rate), ratio, "" if waiting is None else f"{waiting:.0%}"])
    return tabulate(rows, ["Model", "Work", "Pairs a second", "Times the peer", "The GPU waits"], "github")


def _machine(device: str) -> str:
    gpus = [torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())]
    used = f"{', '.join(gpus)}, CUDA {torch.version.cuda}" if device == "cuda" else "**No GPU was used**"
    versions = (
        f"Python {platform.python_version()}, torch {torch.__version__}, Lightning {version('lightning')}"
    )
    host = f"{platform.system()} on {platform.machine()}, {torch.get_num_threads()} thread(s)"
    return f"{used}. {host}, {versions}."


def run(device: str, quick: bool) -> tuple[str, bool]:
    """The report, and whether nothing failed."""
    started, rows, errors = time.monotonic(), [], []
    speeds: Speeds = {}
    checks = Checks(device, pairs=256 if quick else _PAIRS[device], epochs=2 if quick else 3)
    for name, check in _plan(checks, speeds, quick):
        print(f"== {name}", file=sys.stderr)
        try:
            passed, text = check() if time.monotonic() - started < _LAST_START else (False, "out of time")
        except Exception as error:  # the other checks still have something to tell
            passed, text = False, f"{type(error).__name__}, see below"
            errors.append(f"## {name}\n\n```\n{traceback.format_exc()}```")
        rows.append([name, _VERDICTS[passed], text])
    parts = [
        "# mgcnn's GPU check",
        _machine(device),
        f"It took {time.monotonic() - started:.0f} s, on {checks.pairs:,} synthetic pairs of MSRP's lengths.",
        tabulate(rows, ["Check", "Result", "Measured"], "github"),
        _speed_table(speeds),
        "All are timed in float32, and train on 64 pairs a step. Scoring is from strings. The GPU waits "
        "for the share of the time in which it runs no kernel or copy.",
    ]
    return "\n\n".join([*parts, *errors]) + "\n", all(row[1] != _VERDICTS[False] for row in rows)


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "gpu-check", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument(
        "--device", choices=["cuda", "cpu"], default="cuda" if torch.cuda.is_available() else "cpu"
    )
    parser.add_argument("--quick", action="store_true", help="a few checks on little data, to try the script")
    parser.add_argument("--output", type=Path, default=Path("gpu-report.md"))
    args = parser.parse_args(argv)
    if args.device == "cuda" and not torch.cuda.is_available():
        parser.error("torch finds no GPU")
    output = args.output.resolve()
    try:
        output.write_text("The check has not finished.\n", encoding="utf-8")
    except OSError as error:
        parser.error(f"cannot write {output}: {error.strerror}")
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch), mock.patch.dict(os.environ):
        for name in ("MLFLOW_TRACKING_URI", "MLFLOW_RUN_ID"):  # its runs are thrown away
            os.environ.pop(name, None)
        report, passed = run(args.device, args.quick)
    output.write_text(report, encoding="utf-8")
    print(report, f"Written to {output}", sep="\n")
    return 0 if passed else 1


if __name__ == "__main__":
    logging.getLogger("mgcnn").addHandler(logging.NullHandler())  # the fits' own progress is noise here
    sys.exit(main())
