"""Which augmented pairs join a yes/no task's training pairs."""

import logging
from collections import Counter

import numpy as np

from mgcnn.data.augmentation.pairs import augment
from mgcnn.data.identity import text_key
from mgcnn.data.pairs import Pairs
from mgcnn.evaluation.overlap import falls_with_overlap
from mgcnn.files.display import quoted
from mgcnn.supervision.examples import Examples
from mgcnn.task import Task

log = logging.getLogger(__name__)

MOST_PER_EPOCH = 2000  # enough to learn them, and more would only pull a model from its own data
_PER_OTHER_PAIR = 0.5
# Each epoch samples a store of this many epochs' worth, so that rules are learned and not their examples.
_EPOCHS_IN_STORE = 5


def augmented_pairs(splits: dict[str, Pairs], task: Task, others: int, seed: int) -> tuple[Examples, int]:
    """A store of pairs made from the training texts, and how many join an epoch of `others` pairs."""
    train = splits["train"]
    targets = task.targets(train)
    per_epoch = min(round(_PER_OTHER_PAIR * others), MOST_PER_EPOCH)
    labelled = list(zip(train.text_a, train.text_b, targets.tolist(), strict=True))
    made = augment(labelled, _EPOCHS_IN_STORE * per_epoch, seed)
    # A real label wins over a rule, and a pair that is measured is never trained on.
    real = {_key(*pair) for pairs in splits.values() for pair in zip(pairs.text_a, pairs.text_b, strict=True)}
    made = [pair for pair in made if _key(pair.text_a, pair.text_b) not in real]
    per_epoch = min(per_epoch, len(made))
    kinds = Counter(pair.change for pair in made).most_common()
    log.info(
        "Small changes: each training epoch adds %s of %s augmented pairs (%s). "
        "To train without them, set --data.small_changes false.",
        f"{per_epoch:,}",
        f"{len(made):,}",
        ", ".join(f"{name} {count:,}" for name, count in kinds) or "the texts are too long for them",
    )
    targets = np.array([pair.target for pair in made], dtype=np.float32)
    return Examples([pair.text_a for pair in made], [pair.text_b for pair in made], targets), per_epoch


def suits_small_changes(train: Pairs, task: Task, only_matches: bool) -> bool:
    """Whether the positive class can mean that two texts say the same. If not, the log says why."""
    if task.kind != "binary":
        log.info("Small changes: none are added, since the task isn't yes or no.")
        return False
    if only_matches:  # the negatives were mined for what they have in common
        return True
    if falls_with_overlap(train, task.targets(train)):
        log.warning(
            "Small changes: none are added, since the pairs labelled %s have less in common than the others. "
            "If the matches are labelled %s, say so with --data.positive.",
            *map(quoted, reversed(task.classes)),
        )
        return False
    return True


def _key(text_a: str, text_b: str) -> frozenset[str]:
    return frozenset((text_key(text_a), text_key(text_b)))
