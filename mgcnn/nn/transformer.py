"""Word vectors in context, from a Hugging Face encoder. Not in the paper."""

import math
from collections import OrderedDict
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mgcnn.errors import InputError
from mgcnn.nn.batch import ContextualTexts, Texts
from mgcnn.nn.embedding import KINDS
from mgcnn.nn.masks import length_mask
from mgcnn.vocabulary.transformer import pool_states
from mgcnn.vocabulary.vectors import LENGTH

CACHE_BYTES = 2 << 30  # some 2.8 million tokens of MiniLM


class StateCache:
    """Texts' token states by their ids. Those unused for longest make room."""

    def __init__(self) -> None:
        self._states: OrderedDict[bytes, Tensor] = OrderedDict()
        self._bytes = 0

    def get(self, key: bytes) -> Tensor | None:
        if (states := self._states.pop(key, None)) is not None:
            self._states[key] = states
        return states

    def put(self, key: bytes, states: Tensor) -> None:
        self._states[key] = states
        self._bytes += states.nbytes
        while self._bytes > CACHE_BYTES and self._states:
            self._bytes -= self._states.popitem(last=False)[1].nbytes

    def __reduce__(self) -> tuple[type, tuple]:
        return StateCache, ()  # a pickled model starts with none

    def __deepcopy__(self, memo: dict) -> "StateCache":
        return self  # a copy of frozen weights gives the same states


class TransformerEmbedding(nn.Module):
    """Each token's mean state at three depths. While the weights are frozen, a text goes through them once.

    The last layer knows most about the whole text, and the earlier ones tell its words apart better.

    Args:
        config: The model's Hugging Face config.
        prefix: The special tokens that the model expects before a text.
        suffix: Those after it.
        token_ids: How many of our ids, counted from 1, are the model's own, counted from 0.
        unknown: The model's id for any later one.
        max_tokens: The most tokens of a text that the model has positions for.
        pooling: How the model makes its own embedding of a text. If None, the prior doesn't use that.
    """

    kinds: Tensor

    def __init__(
        self,
        vocab_size: int,
        *,
        config: dict[str, Any],
        prefix: list[int],
        suffix: list[int],
        token_ids: int,
        unknown: int,
        max_tokens: int,
        pooling: str | None = None,
    ) -> None:
        from transformers import AutoConfig, AutoModel

        super().__init__()
        # A config can name attention code to download, and a model folder must never run code.
        settings = {name: value for name, value in config.items() if "implementation" not in name}
        self.model = AutoModel.from_config(AutoConfig.for_model(**settings), dtype=torch.float32)
        self.prefix, self.suffix, self.token_ids, self.unknown = prefix, suffix, token_ids, unknown
        self.max_tokens, self.pooling = max_tokens, pooling
        self.register_buffer("kinds", torch.zeros(vocab_size, KINDS))
        self.requires_grad_(False)
        self._cache = StateCache()

    def forward(self, texts: Texts) -> Tensor:
        """-> [texts, tokens, dim], zero at padding"""
        return (texts if isinstance(texts, ContextualTexts) else self.read(texts)).words

    def read(self, texts: Texts) -> ContextualTexts:
        if texts.ids.shape[1] > self.max_tokens:
            raise InputError(f"the transformer reads at most {self.max_tokens} tokens. Lower max_tokens.")
        if any(weight.requires_grad for weight in self.model.parameters()):
            states = self._states(texts)
        else:
            self.model.eval()
            # Half precision doubles what the cache holds. A text's first use is rounded like its later ones.
            states = self._cached_states(texts).float()
        return ContextualTexts(texts.ids, texts.lengths, words=states[:, 1:], embedding=states[:, 0])

    def _states(self, texts: Texts) -> Tensor:
        """[texts, 1 + tokens, dim]: each text's embedding, and then its word vectors."""
        before, tokens, lengths = len(self.prefix), texts.ids.shape[1], texts.lengths
        own = torch.where(texts.ids > self.token_ids, self.unknown, texts.ids - 1)
        ids = F.pad(own, (before, len(self.suffix)))
        positions = torch.arange(ids.shape[1], device=ids.device)
        for place, special in enumerate(self.prefix):
            ids = ids.masked_fill(positions == place, special)
        for place, special in enumerate(self.suffix):
            ids = ids.masked_fill(positions == before + lengths[:, None] + place, special)
        mask = length_mask(lengths + before + len(self.suffix), ids.shape[1])
        ids = ids.masked_fill(~mask, self.model.config.pad_token_id or 0)
        layers = self.model(
            input_ids=ids, attention_mask=mask.long(), output_hidden_states=True
        ).hidden_states
        depths = [math.ceil((len(layers) - 1) * third / 3) for third in (1, 2, 3)]
        states = torch.stack([layers[depth][:, before : before + tokens].float() for depth in depths])
        words = LENGTH * F.normalize(F.normalize(states, dim=3).sum(dim=0), dim=2)
        words = torch.where(length_mask(lengths, tokens)[..., None], words, 0)
        embedding = pool_states(layers[-1].float(), mask, self.pooling or "mean")
        return torch.cat([LENGTH * F.normalize(embedding, dim=1)[:, None], words], dim=1)

    def _cached_states(self, texts: Texts) -> Tensor:
        ids = texts.ids.cpu().numpy() if texts.host_ids is None else texts.host_ids
        lengths = np.count_nonzero(ids, axis=1)
        keys = [row[:length].tobytes() for row, length in zip(ids, lengths, strict=True)]
        found = {key: states for key in keys if (states := self._cache.get(key)) is not None}
        if missing := {key: row for row, key in enumerate(keys) if key not in found}:
            rows = list(missing.values())
            new = Texts(
                torch.from_numpy(ids[rows, : max(1, lengths[rows].max())]), torch.tensor(lengths[rows])
            )
            # Not inference tensors, which a later training step couldn't use.
            with torch.inference_mode(False), torch.no_grad():
                states = self._states(new.to(texts.device, non_blocking=True)).half()
                for key, padded, length in zip(missing, states, lengths[rows], strict=True):
                    found[key] = padded[: 1 + length].clone()
                    self._cache.put(key, found[key])
        joined = nn.utils.rnn.pad_sequence([found[key].to(texts.device) for key in keys], batch_first=True)
        return F.pad(joined, (0, 0, 0, 1 + ids.shape[1] - joined.shape[1]))
