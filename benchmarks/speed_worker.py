"""One system's speed, in a process of its own. `benchmarks.speed` runs it, and reads one JSON object."""

import argparse
import importlib
import json
import os
import resource
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

Pairs = Sequence[tuple[str, str]]

_SECONDS = 1.5  # that a measurement should take
_TRAINING_BATCH = 64  # as in `msrp`


def _scorer(kind: str, name: str, device: str) -> Callable[[Pairs], object]:
    if kind == "ours":
        from mgcnn import Matcher

        return Matcher.load(name, device=device).score
    if kind == "int8":
        from benchmarks.peer_onnx import QuantisedPeer

        return QuantisedPeer(name).score
    from benchmarks.peers import Peer

    peer = Peer(name, device=device)
    return lambda pairs: peer.logits(peer.encode(*zip(*pairs, strict=True)))


def _timed(work: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def _so_far() -> dict[str, float]:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {"start_up_s": time.time() - float(os.environ["STARTED_AT"]), "start_up_mb": peak / 1e6}


def _scoring(score: Callable[[Pairs], object], pairs: Pairs) -> dict[str, float]:
    warm_up, single, fresh = pairs[:128], pairs[128:168], pairs[168:]
    # A slow system gets fewer pairs, but enough to batch them by length.
    count = max(256, int(_SECONDS * len(warm_up) / _timed(score, warm_up)))
    results = {"latency_ms": 1000 * statistics.median(_timed(score, [pair]) for pair in single)}
    results["pairs_per_second"] = len(fresh[:count]) / _timed(score, fresh[:count])
    candidates = [(single[0][0], b) for _, b in fresh[-min(count, 1000) :]]
    results["rank_1000_ms"] = 1000 * _timed(score, candidates) * 1000 / len(candidates)
    return results


def _fine_tuning(name: str, device: str, pairs: Pairs) -> float:
    """Pairs a second, over the first steps of an epoch."""
    import numpy as np

    from benchmarks.peers import FineTuner, Peer
    from mgcnn.data.groups import Groups
    from mgcnn.task import Task

    task, rng = Task("binary", ("0", "1")), np.random.default_rng(0)
    peer = Peer(name, task, device)
    encoded = peer.encode(*zip(*pairs, strict=True))
    groups = Groups.of_rows(np.arange(len(pairs)), rng.integers(2, size=len(pairs)).astype(np.float32))
    steps = FineTuner(peer, task, items=len(pairs), epochs=1, batch_size=_TRAINING_BATCH).steps(
        encoded, groups, rng
    )
    next(steps)
    started, trained = time.perf_counter(), 0
    for size in steps:
        trained += size
        if time.perf_counter() - started > 3 * _SECONDS:
            break
    float(next(peer.model.parameters()).detach().sum())  # waits for the device
    return trained / (time.perf_counter() - started)


def _measure(kind: str, name: str, path: Path, device: str) -> dict[str, float]:
    def pairs() -> Pairs:
        return [(a, b) for a, b in json.loads(path.read_bytes())]

    if kind == "import":
        importlib.import_module(name)
        return _so_far()
    if kind == "tune":
        return {"train_pairs_per_second": _fine_tuning(name, device, pairs())}
    score = _scorer(kind, name, device)
    score([("The shop is shut.", "The store is closed.")])
    return _so_far() | _scoring(score, pairs())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["ours", "torch", "int8", "tune", "import"])
    parser.add_argument("name", help="a model folder, a peer, or a module to import")
    parser.add_argument("pairs", type=Path)
    parser.add_argument("device")
    args = parser.parse_args()
    print(json.dumps(_measure(args.kind, args.name, args.pairs, args.device)))


if __name__ == "__main__":
    main()
