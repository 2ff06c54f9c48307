"""The pairs that a teacher labels."""

import logging
from dataclasses import replace
from itertools import chain

import numpy as np

from mgcnn.data.identity import text_key
from mgcnn.supervision.caching import cached_array
from mgcnn.supervision.examples import Examples
from mgcnn.supervision.neighbours import Retriever, distinct
from mgcnn.supervision.soft_targets import SoftTargets, group_shares
from mgcnn.supervision.teachers import Pair, load_teacher
from mgcnn.supervision.unlabelled import Unlabelled
from mgcnn.task import Task

log = logging.getLogger(__name__)

_CACHE_VERSION = 2
_TEACHER_SHARE = 0.5  # of the target of a pair that also has a label
_MOST_PARTNERS = 8  # of one text
_DEPTH = 32  # the hits that partners are drawn from
_RANDOM_SHARE = 0.1


def distil(
    teacher: str,
    task: Task,
    labelled: Examples,
    unlabelled: Unlabelled,
    *,
    trust_code: bool,
    measured: set[str],
    limit: int,
    vectors: str | None,
    seed: int,
    device: str = "cpu",
) -> Examples:
    """The labelled pairs with softened targets, then up to `limit` others with the teacher's.

    No text whose `text_key` is in `measured` is paired anew.
    """
    soft_targets = SoftTargets(load_teacher(teacher, trust_code, device), task, labelled)
    taught = soft_targets(labelled.pairs(), labelled.group_ids)
    softened = replace(
        labelled, targets=_TEACHER_SHARE * taught + (1 - _TEACHER_SHARE) * _true(labelled, task)
    )

    ranking = task.kind == "ranking"
    given = _unseen(unlabelled.pairs, labelled.pairs(), ranking)
    if len(given) > limit:
        log.warning(
            "The teacher labels only the first %s unlabelled pairs (--data.teacher_pairs).", f"{limit:,}"
        )
        given = given[:limit]
    firsts, seconds = (
        [text for text in distinct(chain(texts, unlabelled.texts)) if text_key(text) not in measured]
        for texts in zip(*labelled.pairs(), *unlabelled.pairs, strict=True)
    )
    mined = _mined(firsts, seconds, limit - len(given), ranking, Retriever(vectors, device), seed)
    mined = _unseen(mined, labelled.pairs() + given, ranking)
    log.info(
        "The teacher labels %s labelled, %s unlabelled and %s mined pairs.",
        *(f"{len(pairs):,}" for pairs in (labelled, given, mined)),
    )
    if not (pairs := given + mined):
        return softened
    text_a, text_b = map(list, zip(*pairs, strict=True))
    numbers: dict[str, int] = {}
    group_ids = np.array([numbers.setdefault(text, len(numbers)) for text in text_a]) if ranking else None
    return softened + Examples(text_a, text_b, soft_targets(pairs, group_ids), group_ids)


def _true(labelled: Examples, task: Task) -> np.ndarray:
    """The labels' targets, in the form that the teacher's have."""
    if task.kind == "classes":
        return np.eye(task.outputs, dtype=np.float32)[labelled.targets.astype(np.int64)]
    return (
        labelled.targets if labelled.group_ids is None else group_shares(labelled.targets, labelled.group_ids)
    )


def _unseen(pairs: list[Pair], known: list[Pair], ranking: bool) -> list[Pair]:
    """Without repeats or `known` pairs. In ranking those stay, since a group needs its best candidate."""
    seen = set() if ranking else {_key(pair, ranking) for pair in known}
    unseen: dict[object, Pair] = {}
    for pair in pairs:
        if (key := _key(pair, ranking)) not in seen:
            unseen.setdefault(key, pair)
    return list(unseen.values())


def _key(pair: Pair, ordered: bool) -> object:
    return (tuple if ordered else frozenset)(map(text_key, pair))


def _mined(
    firsts: list[str], seconds: list[str], limit: int, ranking: bool, retriever: Retriever, seed: int
) -> list[Pair]:
    """First texts, each with the nearest second text and with others that lie ever further off."""
    if not (firsts and seconds and limit):
        return []
    partners = _MOST_PARTNERS if ranking else int(np.clip(limit // len(firsts), 2, _MOST_PARTNERS))

    def mine() -> np.ndarray:
        rng = np.random.default_rng(seed)
        queries = rng.permutation(len(firsts))[: -(-limit // partners)].tolist()
        positions = {text_key(text): at for at, text in enumerate(seconds)}
        all_hits = retriever.index(seconds)([firsts[query] for query in queries], _DEPTH + 1)
        found = []
        for query, hits in zip(queries, all_hits, strict=True):
            itself = positions.get(text_key(firsts[query]), -1)
            hits = hits[hits != itself]
            # An order in which the nearest comes first, and then a hit's chance falls with its rank.
            chosen = hits[np.argsort(np.arange(len(hits)) * rng.exponential(size=len(hits)))[:partners]]
            at_random = 1 + np.flatnonzero(rng.random(len(chosen))[1:] < _RANDOM_SHARE)
            chosen[at_random] = rng.integers(len(seconds), size=len(at_random))
            found += [(query, at) for at in chosen.tolist() if at != itself]
        return np.array(found[:limit], dtype=np.int64).reshape(-1, 2)

    key = (_CACHE_VERSION, firsts, seconds, limit, partners, retriever.fingerprint(), seed)
    return [(firsts[a], seconds[b]) for a, b in cached_array("mined-pairs", key, mine).tolist()]
