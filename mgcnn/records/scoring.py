"""From two tables, or one, to their candidate pairs and the log-odds of each, before any label."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from mgcnn.errors import InputError
from mgcnn.files.display import printable
from mgcnn.inference.matcher import Matcher
from mgcnn.progress import progress_bar
from mgcnn.records.candidates import NONE, find_candidates
from mgcnn.records.comparisons import PAIRS_AT_ONCE, ROW, Comparer, Comparisons, Side
from mgcnn.records.dedupe_model import FieldModel, SentenceModel
from mgcnn.records.encoding import Records
from mgcnn.records.fields import Field, choose_fields
from mgcnn.records.link_model import UNRELATED, LinkModel
from mgcnn.records.tables import InputTable
from mgcnn.search.embedders import AUTOMATIC, Embedder, fit_embedder
from mgcnn.search.rescoring import Rescorer
from mgcnn.search.similarity import slices, suited_share

logger = logging.getLogger(__name__)

LINK_CANDIDATES, DEDUPE_CANDIDATES = 10, 20  # for each row
_HOPELESS = -7.0  # log-odds that no labels will turn


@dataclass(frozen=True)
class Settings:
    transformer: bool = False
    vectors: str | Path | None = AUTOMATIC
    letters: float | None = None
    matcher: Matcher | None = None
    exact: bool = False
    device: str = "cpu"

    @property
    def chooses_a_model(self) -> bool:
        return bool(self.transformer or self.matcher or self.letters) or self.vectors not in (AUTOMATIC, None)


class Scoring:
    """Pairs of records, `a` of the left side and `b` of the right. Within one table `a < b`."""

    comparer: Comparer
    left: Side
    right: Side
    a: np.ndarray
    b: np.ndarray
    logits: np.ndarray  # infinite for copies

    @cached_property
    def comparisons(self) -> Comparisons:
        return self.comparer.compare(self.left, self.right, self.a, self.b, "Comparing")

    def assess(self, a: np.ndarray, b: np.ndarray) -> tuple[Comparisons, np.ndarray]:
        """Any pairs, candidates or not."""
        pairs = self.comparer.compare(self.left, self.right, a, b)
        return pairs, self._logits(pairs, a, b)

    def evidence(self, pairs: Comparisons, a: np.ndarray, b: np.ndarray) -> dict[int, float]:
        """What each field adds to the log-odds of one pair."""
        raise NotImplementedError

    def _logits(self, pairs: Comparisons, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class LinkScoring(Scoring):
    def __init__(
        self, comparer: Comparer, left: Side, right: Side, exact: bool, model: LinkModel | None
    ) -> None:
        """Without a `model`, one is fitted to these tables."""
        self.comparer, self.left, self.right, self.exact = comparer, left, right, exact
        candidates = find_candidates(left, right, LINK_CANDIDATES, exact)
        a, b = candidates.ravel(), np.repeat(np.arange(len(right)), LINK_CANDIDATES)
        pairs = comparer.compare(left, right, a, b, "Comparing")
        self.model = model or LinkModel.fit(pairs, candidates, len(left))
        scores = np.where(a == NONE, UNRELATED, self.model.scores(pairs)).reshape(candidates.shape)
        self._best = candidates[np.arange(len(right)), scores.argmax(axis=1)]
        self._best_two = np.sort(scores, axis=1)[:, :-3:-1]
        logits = np.concatenate(
            [
                self._logits(pairs.take(part), a[part], b[part])
                for part in slices(len(a), PAIRS_AT_ONCE) or [slice(0)]
            ]
        )
        kept = np.flatnonzero((a != NONE) & ((logits > 2 * _HOPELESS) | (a == self._best[b])))
        self.a, self.b, self.logits, self.comparisons = a[kept], b[kept], logits[kept], pairs.take(kept)

    def evidence(self, pairs: Comparisons, a: np.ndarray, b: np.ndarray) -> dict[int, float]:
        return self.model.evidence(pairs)

    def _logits(self, pairs: Comparisons, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        next_best = self._best_two[b, (self._best[b] == a).astype(int)]
        logits = self.model.logits(pairs, self.model.scores(pairs), a, next_best)
        return np.where((pairs(ROW, "equal") == 1) & self.right.records.is_telling[b], np.inf, logits)


class DedupeScoring(Scoring):
    def __init__(self, comparer: Comparer, side: Side, exact: bool) -> None:
        self.comparer, self.left, self.right = comparer, side, side
        candidates = find_candidates(side, side, 1 + DEDUPE_CANDIDATES, exact)
        own, places = np.nonzero((candidates != NONE) & (candidates != np.arange(len(side))[:, None]))
        others = candidates[own, places]
        keys = np.sort(np.minimum(own, others) << 32 | np.maximum(own, others))
        keys = keys[np.diff(keys, prepend=-1) > 0]  # np.unique would hash them, which is far slower
        del candidates, own, places, others
        a, b = (keys >> 32).astype(np.int32), (keys & 0xFFFFFFFF).astype(np.int32)
        self.model: SentenceModel | FieldModel = SentenceModel()
        if not comparer.is_list:
            step = 1 + len(a) // PAIRS_AT_ONCE
            sample = comparer.compare(side, side, a[::step], b[::step])
            self.model = FieldModel.fit(comparer, side, sample, a[::step], b[::step], 1 / step)
        logits, changed = np.empty(len(a), np.float32), np.empty(len(a), bool)
        with progress_bar("Comparing", len(a), "pairs") as progress:
            for part in slices(len(a), PAIRS_AT_ONCE):
                pairs, logits[part] = self.assess(a[part], b[part])
                changed[part] = pairs(ROW, "unchanged") == 0
                progress.update(len(pairs))
        kept = (logits > _HOPELESS) | changed
        self.a, self.b, self.logits, self.changed = a[kept], b[kept], logits[kept], changed[kept]

    def evidence(self, pairs: Comparisons, a: np.ndarray, b: np.ndarray) -> dict[int, float]:
        return self.model.evidence(pairs, a, b)

    def _logits(self, pairs: Comparisons, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        is_copy = (a == b) & self.left.records.is_telling[a]
        return np.where(is_copy, np.inf, self.model.logits(pairs, a, b)).astype(np.float32)


def score_links(left: InputTable, right: InputTable, settings: Settings) -> LinkScoring:
    comparer, sides = _prepare([left, right], settings)
    return LinkScoring(comparer, sides[0], sides[1], settings.exact, None)


def score_duplicates(table: InputTable, settings: Settings) -> DedupeScoring:
    comparer, [side] = _prepare([table], settings)
    return DedupeScoring(comparer, side, settings.exact)


def _prepare(tables: list[InputTable], settings: Settings) -> tuple[Comparer, list[Side]]:
    fields = choose_fields(tables[0].evidence, tables[1].evidence if tables[1:] else None)
    _report(fields, tables)
    fields = fields or [Field(None, None, "name")]
    records = [Records.of(table, fields, side) for side, table in enumerate(tables)]
    embedder, share = _embedder(fields, records, settings)
    rescorer = None if settings.matcher is None else Rescorer(settings.matcher, records[0].spellings)
    comparer = Comparer.fit(fields, records, embedder, share, rescorer)
    return comparer, [comparer.side(side) for side in records]


def _embedder(fields: list[Field], records: list[Records], settings: Settings) -> tuple[Embedder, float]:
    """Word vectors help only with prose. Beside other columns they seldom repay the wait."""
    vectors, letters, index = settings.vectors, settings.letters, records[0].table.index
    if vectors is None and (settings.transformer or letters not in (None, 1)):
        raise InputError("with no vectors, only letters are compared. Leave out --transformer and --letters.")
    has_prose = any(field.kind == "prose" for field in fields)
    if index is not None:
        return (index.embedder, index.letters) if has_prose or index.transformer else (Embedder(), 1)
    if vectors is None or not (
        settings.transformer or (has_prose and (len(fields) == 1 or vectors != AUTOMATIC))
    ):
        return Embedder(), 1
    texts = [text for side in records for text in side.spellings if text]
    embedder = fit_embedder(vectors, settings.transformer, texts, settings.device)
    return embedder, suited_share(embedder, texts) if letters is None else letters


def _report(fields: list[Field], tables: Sequence[InputTable]) -> None:
    def shown(field: Field) -> str:
        names = " = ".join(dict.fromkeys(name for name in (field.left, field.right) if name is not None))
        return f"{names} ({field.kind if field.is_shared else 'only as part of the row'})"

    if fields and max(len(table.evidence) for table in tables) > 1:
        logger.info("Comparing %s.", printable(", ".join(map(shown, fields))))
    for table, used in zip(tables, ({f.left for f in fields}, {f.right for f in fields}), strict=False):
        if table.rows and (unused := [name for name in table.evidence if name not in used]):
            logger.info("%s: left out as empty or as row ids: %s.", table.name, printable(", ".join(unused)))
