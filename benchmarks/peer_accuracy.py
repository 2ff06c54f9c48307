"""Fine-tune a peer on a corpus, and print its figures as one line of JSON.

    python -m benchmarks.peer_accuracy tinybert msrp --epochs 3

The splits, metrics and calibration are those of `mgcnn fit`. Validation data chooses the epoch and the
threshold, and the test data is scored once.
"""

import argparse
import copy
import json
import sys
import time
from collections.abc import Iterator

import numpy as np
import torch

from benchmarks.corpora import CORPORA, load_corpus
from benchmarks.peers import PEERS, EncodedPairs, FineTuner, Peer
from mgcnn.data.groups import Groups
from mgcnn.datamodules import PairDataModule
from mgcnn.evaluation.calibration import calibrate
from mgcnn.evaluation.metrics import headline, measure
from mgcnn.inference.decision import Calibration

PAIRS_PER_BATCH = 32
GROUPS_PER_BATCH = 8


def training_epochs(
    peer: Peer, data: PairDataModule, epochs: int, rng: np.random.Generator
) -> Iterator[tuple[EncodedPairs, Groups]]:
    """Each epoch's pairs and their groups. Ranking draws its negatives as it does for our models."""
    train = data.splits["train"]
    if data.task.kind != "ranking":
        singles = Groups.of_rows(np.arange(len(train)), data.task.targets(train))
        yield from [(peer.encode(train.text_a, train.text_b), singles)] * epochs
        return
    for _ in range(epochs):
        drawn = data.training_groups(rng)
        pairs = peer.encode([train.text_a[i] for i in drawn.a_rows], [train.text_b[i] for i in drawn.b_rows])
        rows = np.arange(len(drawn.targets))
        yield pairs, Groups(rows, rows, drawn.targets, drawn.offsets)


def score_split(
    peer: Peer, data: PairDataModule, split: str, calibration: Calibration | None = None
) -> tuple[dict[str, float], Calibration]:
    """The split's figures, under `calibration` or else one fitted to the split."""
    task, pairs = data.task, data.splits[split]
    logits, targets = peer.logits(peer.encode(pairs.text_a, pairs.text_b)), task.targets(pairs)
    calibration = calibration or calibrate(task, logits, targets)
    groups = pairs.group_ids() if task.kind == "ranking" else None
    figures = measure(task, calibration, logits, targets, groups)
    return {f"{split}_{name}": value for name, value in figures.items()}, calibration


def fine_tune(peer: Peer, data: PairDataModule, epochs: int, lr: float, seed: int) -> dict[str, float]:
    """Train, keep the best epoch, and return its figures."""
    rng = np.random.default_rng(seed)
    ranking = data.task.kind == "ranking"
    tuner = FineTuner(
        peer,
        data.task,
        items=len(data.training_groups(rng) if ranking else data.splits["train"]),
        epochs=epochs,
        batch_size=GROUPS_PER_BATCH if ranking else PAIRS_PER_BATCH,
        lr=lr,
    )
    watched = f"val_{headline(data.task)}"
    best: dict[str, float] = {}
    for epoch, (pairs, groups) in enumerate(training_epochs(peer, data, epochs, rng), start=1):
        trained = sum(tuner.steps(pairs, groups, rng))
        figures, calibration = score_split(peer, data, "val")
        print(f"epoch {epoch}, {trained:,} pairs: {watched} {figures[watched]:.4f}", file=sys.stderr)
        if not best or figures[watched] > best[watched]:
            best = {"best_epoch": epoch, **figures}
            weights, best_calibration = copy.deepcopy(peer.model.state_dict()), calibration
    peer.model.load_state_dict(weights)
    return best | score_split(peer, data, "test", best_calibration)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("corpus", choices=CORPORA)
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--lr", type=float, help="default: one that suits the peer's size")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    if args.epochs < 1:
        parser.error("--epochs must be at least 1")
    args.lr = args.lr or PEERS[args.peer].lr

    data = load_corpus(args.corpus)
    torch.manual_seed(args.seed)
    peer = Peer(args.peer, data.task, args.device)
    started, cpu_started = time.perf_counter(), time.process_time()
    figures = fine_tune(peer, data, args.epochs, args.lr, args.seed)
    cost = {
        "seconds": round(time.perf_counter() - started),
        "cpu_seconds": round(time.process_time() - cpu_started),
        "threads": torch.get_num_threads(),
    }
    print(json.dumps(vars(args) | {name: round(value, 4) for name, value in figures.items()} | cost))


if __name__ == "__main__":
    main()
