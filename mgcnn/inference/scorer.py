"""Strings to logits, by the fastest way that the model and the device allow."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from mgcnn import acceleration
from mgcnn.devices import cpu_threads, usable_device
from mgcnn.errors import InputError
from mgcnn.inference.folder import build_network
from mgcnn.inference.long_texts import Pair, long_pair_logits
from mgcnn.inference.one_pair import OnePairScorer
from mgcnn.inference.stored import StoredModel, require_torch
from mgcnn.kernels.scoring import PackedModel, pack_network
from mgcnn.kernels.scoring.texts import QuickTokenizer
from mgcnn.vocabulary.scripts import UnknownScripts
from mgcnn.vocabulary.tokenizer import Tokenizer

if TYPE_CHECKING:
    from mgcnn.nn.network import Network

Scored = tuple[np.ndarray, np.ndarray]  # logits [pairs, outputs], and whether each text was cut [pairs, 2]

_CHUNK_PAIRS = 8192  # bounds the memory that tokens take
_LARGEST_PART, _SMALLEST_PART = 1024, 64  # the pairs of one call of the kernels


class Scorer:
    """The PyTorch network is built only once something needs it."""

    def __init__(self, model: StoredModel, network: Network | None, device: str, trust_code: bool) -> None:
        self.model, self._given, self._device, self._trust_code = model, network, device, trust_code
        self._idle: list[OnePairScorer] = []  # as many as threads have ever scored at once
        if device != "cpu":
            require_torch(f"the device {device!r}")
        if network is not None or self._kernels is None:
            self.network  # noqa: B018  # whatever is wrong shows now, and not at the first score

    def __call__(self, pairs: Iterable[Pair]) -> np.ndarray:
        match pairs:
            case [[str(a), str(b)]] if (alone := self._score_alone(a, b)) is not None:
                return self._capped(alone, [(a, b)])
        chunks = []
        for chunk in _chunks(pairs):
            logits, was_cut = self._score_chunk(chunk)
            for row in set(was_cut.nonzero()[0].tolist()):
                logits[row] = long_pair_logits(
                    self.model, chunk[row], lambda parts: self._score_chunk(parts)[0]
                )
            chunks.append(self._capped(logits, chunk))
        if len(chunks) == 1:
            return chunks[0]
        return np.concatenate([np.empty((0, self.model.description["outputs"]), np.float32), *chunks])

    def __reduce__(self) -> tuple[Any, ...]:
        """Without all that can be made again, so that a copy that needs no torch imports none."""
        network = self._given if self._kernels is None else None
        return Scorer, (self.model, network, self._device, self._trust_code)

    @cached_property
    def network(self) -> Network:
        network = self._given or cast("Network", build_network(self.model, self._trust_code))
        return network.to(usable_device(self._device)).eval()

    @cached_property
    def _kernels(self) -> PackedModel | None:
        if self._device != "cpu" or type(self.model.tokenizer) is not Tokenizer:
            return None
        return pack_network(self.model.description, self.model.weights)

    @cached_property
    def _tokenizer(self) -> QuickTokenizer:
        return QuickTokenizer(self.model.tokenizer)

    @cached_property
    def _unknown_scripts(self) -> UnknownScripts:
        return UnknownScripts(self.model.description["scripts"], self.model.tokenizer)

    def _capped(self, logits: np.ndarray, pairs: list[Pair]) -> np.ndarray:
        """Texts in a script that the model can't read score no higher than their characters bear out."""
        if not self.model.description.get("scripts") or self._unknown_scripts.are_plain(pairs):
            return logits
        calibration = self.model.calibration
        ceilings = (self._unknown_scripts.ceilings(pairs) - calibration.shift) / calibration.scale
        return np.minimum(logits, ceilings[:, None].astype(np.float32))

    def _score_alone(self, a: str, b: str) -> np.ndarray | None:
        if not acceleration.enabled() or self._kernels is None:
            return None
        scorer = None
        with suppress(IndexError):
            scorer = self._idle.pop()
        scorer = scorer or OnePairScorer(self._kernels, self._tokenizer, self.model.tokenizer)
        logits = scorer(a, b)
        self._idle.append(scorer)
        return logits

    def _score_chunk(self, pairs: list[Pair]) -> Scored:
        if not acceleration.enabled() or (kernels := self._kernels) is None:
            return self._run_network(pairs)
        tokenizer = self._tokenizer

        def run_kernels(part: list[Pair]) -> Scored:
            strings, numbers = _numbered(part)
            texts, was_cut = tokenizer.encode(strings)
            was_cut = was_cut.take(numbers)
            if len(strings) == numbers.size:
                return kernels.bind(texts, numbers, texts.longest())(), was_cut
            order = _recurring_texts_together(numbers)
            return kernels.bind(texts, numbers[order], texts.longest())()[np.argsort(order)], was_cut

        if len(pairs) < 2 * _SMALLEST_PART:
            return run_kernels(pairs)
        threads = max(1, min(cpu_threads(), len(pairs) // _SMALLEST_PART))
        # With threads, smaller parts even out the load.
        size = min(
            _LARGEST_PART, len(pairs) if threads == 1 else max(_SMALLEST_PART, len(pairs) // threads // 2)
        )
        parts = [pairs[start : start + size] for start in range(0, len(pairs), size)]
        if threads == 1:
            return _joined(map(run_kernels, parts))
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(threads) as pool:
            return _joined(pool.map(run_kernels, parts))

    def _run_network(self, pairs: list[Pair]) -> Scored:
        network = self.network
        from mgcnn.inference import definition

        strings, numbers = _numbered(pairs)
        tokens = self.model.tokenizer.encode(strings)
        return definition.logits(network, tokens, numbers), tokens.was_cut[numbers]


def _joined(parts: Iterable[Scored]) -> Scored:
    logits, was_cut = zip(*parts, strict=True)
    return np.concatenate(logits), np.concatenate(was_cut)


def _numbered(pairs: list[Pair]) -> tuple[list[str], np.ndarray]:
    """The distinct texts, and the pairs [pairs, 2] as numbers of those."""
    distinct: dict[str, int] = {}
    numbers = [distinct.setdefault(text, len(distinct)) for text in chain.from_iterable(pairs)]
    return list(distinct), np.array(numbers, np.int64).reshape(-1, 2)


def _recurring_texts_together(pairs: np.ndarray) -> np.ndarray:
    """An order in which each pair follows those that share its commoner text, which is then encoded once."""
    counts = np.bincount(pairs.ravel())
    by_second = counts[pairs[:, 1]] > counts[pairs[:, 0]]
    return np.lexsort((np.where(by_second, pairs[:, 1], pairs[:, 0]), by_second))


def _chunks(pairs: Iterable[Pair]) -> Iterator[list[Pair]]:
    remaining, done = iter(pairs), 0
    while chunk := list(islice(remaining, _CHUNK_PAIRS)):
        # The usual form can be checked without a call for each pair.
        plain = {*map(type, chunk)} <= {tuple, list} and {*map(len, chunk)} == {2}
        plain = plain and {*map(type, chain.from_iterable(chunk))} == {str}
        yield chunk if plain else list(map(_checked, enumerate(chunk, done)))
        done += len(chunk)


def _checked(numbered: tuple[int, Pair]) -> Pair:
    index, pair = numbered
    if not isinstance(pair, str | dict) and hasattr(pair, "__len__") and len(pair) == 2:
        a, b = pair
        if isinstance(a, str) and isinstance(b, str):
            return a, b
    raise InputError(
        f'item {index} is {pair!r:.60}, not two strings. Pass a list like [("text a", "text b")].'
    )
