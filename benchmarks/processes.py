"""Running a command in a fresh process, and reporting repeated measurements.

A process's peak memory counts its parent's, so this imports nothing large.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


def data_folder() -> Path:
    folder = os.environ.get("MGCNN_DATA")
    if not folder or not Path(folder).is_dir():
        raise SystemExit("Set MGCNN_DATA to the folder of corpora.")
    return Path(folder).resolve()


@dataclass
class Finished:
    output: Path
    seconds: float
    peak_mb: float


def run_module(
    arguments: Sequence[object], folder: Path, threads: int = 1, checkout: Path | None = None
) -> Finished:
    """`python -m ...` in `folder`, on so many threads, with this mgcnn or that of another `checkout`."""
    limits = dict.fromkeys(("OMP_NUM_THREADS", "RAYON_NUM_THREADS"), str(threads))
    # Beside another checkout, our benchmarks go by their bare names, since it has a package of its own.
    roots = [checkout, Path(__file__).parent] if checkout else [Path(__file__).parents[1]]
    search = os.pathsep.join(filter(None, [*map(str, roots), os.environ.get("PYTHONPATH")]))
    environment = {**os.environ, **limits, "PYTHONPATH": search, "STARTED_AT": repr(time.time())}
    if checkout:
        environment["MGCNN_CACHE"] = str(folder / "cache")
    command, output = [sys.executable, "-m", *map(str, arguments)], folder / "output.txt"
    with output.open("wb") as results, tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=results, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status:
            errors.seek(0)
            raise SystemExit(f"{' '.join(command)} failed:\n{errors.read().decode()[-3000:]}")
    return Finished(output, seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6)


def fit(
    config: str, options: Sequence[object], folder: Path, threads: int = 1, checkout: Path | None = None
) -> dict[str, float]:
    """Train into `folder / config`, and return the model's metrics."""
    run_module(["mgcnn", "fit", "--config", config, *options, "--output", config], folder, threads, checkout)
    return json.loads((folder / config / "metrics.json").read_bytes())


def spread(values: Sequence[float]) -> str:
    """The median, with the least and the most."""
    median, least, most = map(rounded, (statistics.median(values), min(values), max(values)))
    return median if len(values) == 1 else f"{median} ({least}–{most})"


def rounded(value: float) -> str:
    """To three digits."""
    value = float(f"{value:.3g}")
    return f"{value:,.0f}" if value >= 100 else f"{value:g}"


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |")
    print(flush=True)
