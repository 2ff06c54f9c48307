"""Strings to logits, by the fastest way that the model and the device allow."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import islice, pairwise

import numpy as np
import torch

from mgcnn.data.batching import budget_batches
from mgcnn.errors import InputError
from mgcnn.nn import fast
from mgcnn.nn.batch import Texts
from mgcnn.nn.network import Network
from mgcnn.vocabulary.tokenizer import Tokenizer, Tokens

Pair = tuple[str, str]
# From tokens and [pairs, 2] numbers of texts, to [pairs, outputs].
Engine = Callable[[Tokens, np.ndarray], np.ndarray]

_CHUNK_PAIRS = 8192  # bounds the memory that tokens take
_PAIRS_A_THREAD = 64  # fewer aren't worth starting a thread for


class Scorer:
    def __init__(self, network: Network, tokenizer: Tokenizer, device: torch.device) -> None:
        self._network, self._tokenizer, self._device = network, tokenizer, device

    def __call__(self, pairs: Iterable[Pair]) -> tuple[np.ndarray, int]:
        """Logits [pairs, outputs], and the number of texts that were cut."""
        results = [result for chunk in _chunks(pairs) for result in self._score_chunk(chunk)]
        none = np.empty((0, self._network.outputs), np.float32)
        return np.concatenate([none, *(logits for logits, _ in results)]), sum(cut for _, cut in results)

    @cached_property
    def _compiled(self) -> Engine | None:
        from mgcnn.kernels.scoring import compile_network

        return compile_network(self._network)

    def _score_chunk(self, pairs: list[Pair]) -> list[tuple[np.ndarray, int]]:
        engine = self._compiled if self._device.type == "cpu" and fast.enabled() else None
        threads = min(torch.get_num_threads(), len(pairs) // _PAIRS_A_THREAD)
        if engine is None or threads < 2:
            return [self._score(engine or self._run_network, pairs)]
        # The tokenizer and the kernels both release the interpreter. Small parts even out the load.
        bounds = np.linspace(0, len(pairs), 4 * threads + 1, dtype=int)
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(lambda span: self._score(engine, pairs[slice(*span)]), pairwise(bounds)))

    def _score(self, engine: Engine, pairs: list[Pair]) -> tuple[np.ndarray, int]:
        distinct: dict[str, int] = {}
        numbers = np.array([distinct.setdefault(text, len(distinct)) for pair in pairs for text in pair])
        tokens = self._tokenizer.encode(list(distinct))
        return engine(tokens, numbers.reshape(-1, 2)), int(tokens.was_cut[numbers].sum())

    @torch.inference_mode()
    def _run_network(self, tokens: Tokens, pairs: np.ndarray) -> np.ndarray:
        batches = budget_batches(tokens.lengths[pairs])
        parts = []
        for rows in batches:
            firsts, a_index = np.unique(pairs[rows, 0], return_inverse=True)
            a, b = (Texts.gather(tokens.ids, tokens.offsets, side) for side in (firsts, pairs[rows, 1]))
            on_device = a.to(self._device), b.to(self._device), torch.from_numpy(a_index).to(self._device)
            parts.append(self._network(*on_device))
        return torch.cat(parts).cpu().numpy()[np.argsort(np.concatenate(batches))]


def _chunks(pairs: Iterable[Pair]) -> Iterator[list[Pair]]:
    remaining = map(_checked, enumerate(pairs))
    while chunk := list(islice(remaining, _CHUNK_PAIRS)):
        yield chunk


def _checked(numbered: tuple[int, Pair]) -> Pair:
    index, pair = numbered
    if not isinstance(pair, str | dict) and hasattr(pair, "__len__") and len(pair) == 2:
        a, b = pair
        if isinstance(a, str) and isinstance(b, str):
            return a, b
    raise InputError(
        f'item {index} is {pair!r:.60}, not two strings. Pass a list like [("text a", "text b")].'
    )
