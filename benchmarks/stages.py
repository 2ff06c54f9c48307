"""Where scoring's time goes on one thread, and how far each stage is from the machine's limit.

    OMP_NUM_THREADS=1 python -m benchmarks.stages PAIRS_JSON MODEL...

A stage's limit is the time of its matrix products alone, without padding, at the rate of a large one.
"""

import json
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

from benchmarks.processes import print_table, rounded
from mgcnn import Matcher
from mgcnn.inference.folder import read_folder
from mgcnn.inference.stored import StoredModel
from mgcnn.kernels import native

_STAGES = {
    "scoring.pieces.encode": "Tokenising",
    "forward.association.pool_texts": "Association's pools",
    "forward.alignment.compare": "Phrases, matches and pooling",
    "forward.paper.pool_matches": "Phrases, matches and pooling",
    "forward.mfcnn.apply": "mfCNN's blocks",
    "linear.product": "Dense layers",
}
_REST, _TOTAL = "Python, NumPy and SentencePiece", "Total"


def seconds_by_stage(matcher: Matcher, pairs: list[tuple[str, str]]) -> dict[str, float]:
    spent: dict[str, float] = {}
    call = native.call

    def timed(kernel: str, *arguments: Any) -> None:
        started = time.process_time()
        call(kernel, *arguments)
        spent[kernel] = spent.get(kernel, 0) + time.process_time() - started

    with mock.patch.object(native, "call", timed):
        started = time.process_time()
        matcher.score(pairs)
        total = time.process_time() - started
    return spent | {_REST: total - sum(spent.values()), _TOTAL: total}


def multiply_adds(model: StoredModel, lengths: np.ndarray) -> dict[str, float]:
    """Of each stage's products, for one of the pairs whose `lengths` are [pairs, 2]."""
    network, dim = model.description, model.description["text"]["dim"]

    def size(prefix: str, *layers: str) -> int:
        ends = tuple(f"{layer}.weight" for layer in layers)
        return sum(
            w.size for name, w in model.weights.items() if name.startswith(prefix) and name.endswith(ends)
        )

    counts: Counter[str] = Counter({"linear.product": size("head", "inner", "outer", "direct")})
    if "pooling.judge.weight" in model.weights:
        counts["linear.product"] += 2 * size("channels", "inner", "outer")
        judging = lengths.sum(axis=1) * size("pooling", "judge")
        counts["forward.alignment.compare"] = np.mean(lengths.prod(axis=1) * dim + judging)
    else:
        blocks, width, alpha = map(network["text"]["encoder"]["init_args"].get, ("blocks", "width", "alpha"))
        level = lengths + width - 1
        phrases = lengths + level + 1
        for block in range(1, blocks):  # the first block's products are in a table
            kept = np.minimum(level, np.maximum(alpha, np.ceil((blocks - block) * lengths / blocks)))
            level = kept + width - 1
            phrases = phrases + level
            counts["forward.paper.pool_matches"] += kept.sum(axis=1).mean() * width * dim * dim
        counts["forward.paper.pool_matches"] += phrases.prod(axis=1).mean() * dim
        side, head = network["pooling"]["init_args"]["size"], network["head"]["init_args"]
        for block in range(head["blocks"]):
            filters = model.weights[f"head.convolutions.{block}.weight"]
            side += filters.shape[2] - 1
            counts["forward.mfcnn.apply"] += side * side * filters.size
            side //= head["pool"]
    return {**counts, _TOTAL: counts.total()}


def multiply_adds_per_second(size: int = 1024) -> float:
    matrix, seconds = np.ones((size, size), np.float32), []
    for _ in range(8):
        started = time.process_time()
        matrix @ matrix
        seconds.append(time.process_time() - started)
    return size**3 / min(seconds)


def main() -> None:
    path, *folders = sys.argv[1:]
    pairs, rate = [(a, b) for a, b in json.loads(Path(path).read_bytes())], multiply_adds_per_second()
    rows = []
    for folder in folders:
        model = read_folder(folder)
        matcher = Matcher(model)
        matcher.score(pairs[:1])
        runs = [seconds_by_stage(matcher, pairs) for _ in range(3)]
        lengths = model.tokenizer.encode([text for pair in pairs for text in pair]).lengths.reshape(-1, 2)
        needed = multiply_adds(model, lengths)
        for stage, seconds in sorted(runs, key=lambda run: run[_TOTAL])[1].items():
            spent, limit = 1e6 * seconds / len(pairs), 1e6 * needed.get(stage, 0) / rate
            against = [rounded(limit), f"{limit / spent:.0%}"] if limit else ["", ""]
            rows.append([Path(folder).name, _STAGES.get(stage, stage), rounded(spent), *against])
    print_table(["Model", "Stage", "µs a pair", "Its limit, µs", "Share of the limit"], rows)
    print(f"A large matrix product runs at {2 * rate / 1e9:.0f} GFLOP/s.\n")


if __name__ == "__main__":
    main()
