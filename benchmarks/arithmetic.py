"""The pairs a second that a model would score if its definition's products ran at the machine's best rate.

python -m benchmarks.arithmetic MODEL PAIRS_JSON DEVICE
"""

import json
import sys
import time
from pathlib import Path

import torch
from torch.utils.flop_counter import FlopCounterMode

from mgcnn import Matcher
from mgcnn.nn import fast


def operations_per_pair(model: str, pairs: list[tuple[str, str]]) -> float:
    matcher = Matcher.load(model)
    with fast.disabled(), FlopCounterMode(display=False) as counter:
        for pair in pairs:  # one at a time, so that no padding is counted
            matcher.score([pair])
    return counter.get_total_flops() / len(pairs)


def operations_per_second(device: str) -> float:
    size = 1024 if device == "cpu" else 8192
    matrix, seconds = torch.randn(size, size, device=device), []
    for _ in range(8):
        started = time.perf_counter()
        float((matrix @ matrix)[0, 0])
        seconds.append(time.perf_counter() - started)
    return 2 * size**3 / min(seconds)


def main() -> None:
    model, pairs, device = sys.argv[1:]
    needed = operations_per_pair(model, json.loads(Path(pairs).read_bytes())[:50])
    rate = operations_per_second(device)
    print(json.dumps({"mflop": needed / 1e6, "gflops": rate / 1e9, "limit_pairs_per_second": rate / needed}))


if __name__ == "__main__":
    main()
