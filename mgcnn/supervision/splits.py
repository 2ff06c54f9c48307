"""From the splits that a user has to those that a fit needs."""

import logging
from dataclasses import replace

from mgcnn.data.holdout import hold_out
from mgcnn.data.labels import truth
from mgcnn.data.pairs import Pairs
from mgcnn.supervision.negatives import with_negatives
from mgcnn.supervision.neighbours import Retriever
from mgcnn.task import Task, TaskKind

log = logging.getLogger(__name__)


def complete_splits(
    given: dict[str, Pairs],
    kind: TaskKind,
    positive: str | None,
    *,
    val_fraction: float,
    negatives: int,
    vectors: str | None,
    seed: int,
    device: str = "cpu",
) -> tuple[dict[str, Pairs], Task, dict[str, int]]:
    """Hold out validation data if there is none, and mine negatives for each split that holds only matches.

    The counts are of those negatives.
    """
    splits = dict(given)
    one_is_a_match = kind in ("binary", "ranking") and (positive is None or truth(positive))
    lacking = [
        name for name, pairs in splits.items() if one_is_a_match and all(map(truth, set(pairs.labels)))
    ]
    task = None if "train" in lacking else Task.infer(splits["train"], kind, positive)
    if "val" not in splits:
        # Matches are held out by their first text, as ranking groups are, before they get negatives.
        splits["train"], splits["val"] = hold_out(
            splits["train"], task or Task("ranking"), val_fraction, seed
        )
        log.info("Held out %s training pairs for validation.", f"{len(splits['val']):,}")
        if task is None:
            lacking.append("val")
    mined, counts = with_negatives(splits, lacking, negatives, Retriever(vectors, device), seed)
    if kind == "ranking":  # the groups told which texts are linked, and each query ranks its own candidates
        mined = {name: replace(pairs, groups=None) for name, pairs in mined.items()}
    splits = {name: mined.get(name, splits[name]) for name in ("train", "val", "test") if name in splits}
    return splits, task or Task.infer(splits["train"], kind, positive), counts
