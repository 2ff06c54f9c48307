"""Hugging Face transformers: loading one, and embedding texts with it. torch is imported on first use."""

from __future__ import annotations

import logging
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mgcnn.devices import usable_device
from mgcnn.errors import InputError, explained
from mgcnn.progress import progress_bar
from mgcnn.vocabulary.embedding_settings import EmbeddingSettings, NotAnEncoderError, model_type
from mgcnn.vocabulary.model_files import brief, download_failure, model_folder
from mgcnn.vocabulary.spelling import spell_tokens

if TYPE_CHECKING:
    import torch

logger = logging.getLogger(__name__)

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_BATCH_TOKENS = {"cpu": 1024, "cuda": 32_768}  # a processor is fastest while a batch fits in its cache
_CHUNK_TEXTS = 8192  # bounds the memory that tokens take
Batch = tuple[np.ndarray, np.ndarray, np.ndarray]  # its texts' places, their tokens or states, and the mask


def load_pretrained(
    name: str | Path, auto_class: str = "AutoModel", *, setting: str = "--vectors"
) -> tuple[Any, Any]:
    """A model, in float32 and evaluation mode, and its tokenizer, from a folder or a name on the Hub.

    `auto_class` names a class of `transformers`, such as AutoModelForSequenceClassification.
    A model that was downloaded once needs no network. Errors tell the user to change `setting`.
    """
    import torch
    import transformers

    folder = Path(name).expanduser()
    source = str(folder) if folder.is_dir() else str(name)

    def load(local: bool) -> tuple[Any, Any]:
        options = {"local_files_only": local, "trust_remote_code": False}
        with _quiet(downloads=not local and sys.stderr.isatty()), torch.random.fork_rng(devices=[]):
            model, report = getattr(transformers, auto_class).from_pretrained(
                source, dtype=torch.float32, output_loading_info=True, **options
            )
            tokenizer = transformers.AutoTokenizer.from_pretrained(source, **options)
        # Given no tokenizer's files, transformers makes one that knows no word.
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise OSError("it has no tokenizer")
        # It also fills missing weights with random ones. An encoder's pooler is never used.
        missing = [key for key in report["missing_keys"] if auto_class != "AutoModel" or "pooler" not in key]
        if missing:
            kind = "an encoder" if auto_class == "AutoModel" else "a cross-encoder that was trained on pairs"
            raise InputError(f"{name} has no trained weights for {min(missing)}. Give {setting} {kind}.")
        return model.eval(), tokenizer

    def cause(error: Exception) -> str:
        if not folder.is_dir():
            return download_failure(name, error, setting)
        return (
            f"{name} is not a Hugging Face model that can be loaded ({brief(error)}). "
            f"Give {setting} a folder that save_pretrained wrote, with the model and its tokenizer."
        )

    with explained(cause):
        try:
            return load(local=True)
        except (OSError, ValueError) as error:  # not in the cache, or only in part
            if folder.is_dir() or isinstance(error, InputError):
                raise
            logger.info("Downloading %s.", source)
        return load(local=False)


@contextmanager
def _quiet(downloads: bool) -> Iterator[None]:
    from transformers.utils import logging as messages

    verbosity, had_bars = messages.get_verbosity(), messages.is_progress_bar_enabled()
    messages.set_verbosity_error()
    if not downloads:
        messages.disable_progress_bar()
    try:
        yield
    finally:
        messages.set_verbosity(verbosity)
        if had_bars:
            messages.enable_progress_bar()


def token_limit(model: Any, tokenizer: Any) -> int:
    """The most tokens that the model reads, its special ones included."""
    # RoBERTa and its kin number their positions from just after the padding token's id.
    skipped = 1 + getattr(getattr(model.base_model, "embeddings", None), "padding_idx", -1)
    return int(
        min(tokenizer.model_max_length, getattr(model.config, "max_position_embeddings", 512) - skipped)
    )


def embedding_settings(name: str | Path) -> EmbeddingSettings:
    """What the model's folder says. Raises NotAnEncoderError if it can't be followed."""
    folder = model_folder(name)
    try:
        return EmbeddingSettings.read(folder)
    except NotAnEncoderError as error:
        raise _refusal(name, str(error)) from None
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{name} has damaged settings ({brief(error)}). Download it again.") from error


def _refusal(name: str | Path, reason: str) -> NotAnEncoderError:
    return NotAnEncoderError(
        f"{name} can't embed texts here: {reason}. Give --vectors a transformer encoder with one pooling "
        f"and no later layer, such as {DEFAULT_ENCODER}."
    )


class Encoder(ABC):
    """A frozen transformer, on whatever runs it."""

    width: int
    max_tokens: int

    @abstractmethod
    def spelled_tokens(self) -> dict[str, int]: ...

    @abstractmethod
    def frame(self) -> tuple[list[int], list[int]]:
        """The special tokens before a text, and those after it."""

    @abstractmethod
    def tokenize(self, texts: list[str]) -> list[list[int]]:
        """Each text's ids, after those of any prompt, and without the frame."""

    @abstractmethod
    def states(self, ids: Sequence[Sequence[int]]) -> Iterator[Batch]:
        """Batches of states [texts, tokens, width]."""

    @abstractmethod
    def pooled(self, ids: Sequence[Sequence[int]]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Batches: their places in `ids`, and their embeddings, of any length."""

    def windows(self, texts: Sequence[str]) -> list[list[list[int]]]:
        """Each text's framed ids, in as many parts as `max_tokens` calls for."""
        (before, after), prompt = self.frame(), len(self.tokenize([""])[0])
        size = max(self.max_tokens - len(before) - prompt - len(after), 1)
        # JSON allows a lone surrogate, and the tokenizer doesn't.
        return [
            [
                [*before, *ids[:prompt], *ids[start : start + size], *after]
                for start in range(prompt, max(len(ids), prompt + 1), size)
            ]
            for ids in self.tokenize([text.encode(errors="replace").decode() for text in texts])
        ]

    def embed(self, texts: Sequence[str], description: str | None = None) -> np.ndarray:
        """[texts, width], each of length 1. With a `description`, long work shows a progress bar."""
        vectors = np.zeros((len(texts), self.width), np.float32)
        with progress_bar(description, len(texts)) as progress:
            for start in range(0, len(texts), _CHUNK_TEXTS):
                windows = self.windows(texts[start : start + _CHUNK_TEXTS])
                ids = [window for parts in windows for window in parts]
                owners = start + np.repeat(np.arange(len(windows)), [*map(len, windows)])
                is_first, lengths = np.diff(owners, prepend=-1) > 0, np.array([*map(len, ids)])
                for rows, pooled in self.pooled(ids):
                    np.add.at(vectors, owners[rows], unit_rows(pooled) * lengths[rows, None])
                    progress.update(int(is_first[rows].sum()))
        return unit_rows(vectors)


def padded_batches(ids: Sequence[Sequence[int]], budget: int, padding: int) -> Iterator[Batch]:
    """Texts of like lengths, about `budget` tokens at a time."""
    lengths = np.array([len(row) for row in ids], dtype=np.int64)
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        longest = max(int(lengths[order[0]]), 1)
        rows, order = np.split(order, [max(budget // longest, 1)])
        mask = np.arange(longest) < lengths[rows, None]
        tokens = np.full(mask.shape, padding, dtype=np.int64)
        tokens[mask] = [token for row in rows for token in ids[row]]
        yield rows, tokens, mask


class Transformer(Encoder):
    """A frozen encoder, which embeds texts with the pooling, prompt and length that its folder gives."""

    def __init__(self, name: str | Path = DEFAULT_ENCODER, *, device: str = "cpu") -> None:
        from transformers import CONFIG_MAPPING

        self.device, self.settings = usable_device(device), embedding_settings(name)
        if (kind := model_type(model_folder(name))) and kind not in CONFIG_MAPPING:
            raise _refusal(name, f"transformers doesn't know its type, {kind!r}")
        model, self.tokenizer = load_pretrained(name)
        if model.config.is_encoder_decoder:
            raise _refusal(name, "it has a decoder")
        self.model = model.to(self.device)
        self.width = int(model.config.hidden_size)
        limit = token_limit(model, self.tokenizer)
        self.max_tokens = min(self.settings.max_tokens or limit, limit)

    def save(self, folder: Path) -> None:
        with _quiet(downloads=False):
            self.model.save_pretrained(folder)
            self.tokenizer.save_pretrained(folder)
        self.settings.write(folder)

    def spelled_tokens(self) -> dict[str, int]:
        return spell_tokens(self.tokenizer.get_vocab(), set(self.tokenizer.all_special_tokens))

    def frame(self) -> tuple[list[int], list[int]]:
        template = self.tokenizer("a", return_special_tokens_mask=True)
        ids, special = template["input_ids"], template["special_tokens_mask"]
        return ids[: special.index(0)], ids[len(special) - special[::-1].index(0) :]

    def tokenize(self, texts: list[str]) -> list[list[int]]:
        texts = [self.settings.prompt + text for text in texts]
        if self.settings.lower_case:
            texts = [text.lower() for text in texts]
        return self.tokenizer(texts, add_special_tokens=False, verbose=False)["input_ids"]

    def states(self, ids: Sequence[Sequence[int]]) -> Iterator[Batch]:
        return ((rows, states.cpu().numpy(), mask.cpu().numpy()) for rows, states, mask in self._run(ids))

    def pooled(self, ids: Sequence[Sequence[int]]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return ((rows, self._pool(states, mask).cpu().numpy()) for rows, states, mask in self._run(ids))

    def _run(self, ids: Sequence[Sequence[int]]) -> Iterator[tuple[np.ndarray, torch.Tensor, torch.Tensor]]:
        import torch

        budget = _BATCH_TOKENS.get(self.device.type, _BATCH_TOKENS["cpu"])
        for rows, *arrays in padded_batches(ids, budget, self.tokenizer.pad_token_id or 0):
            tokens, mask = (torch.from_numpy(array).to(self.device) for array in arrays)
            with torch.no_grad():
                states = self.model(input_ids=tokens, attention_mask=mask.long()).last_hidden_state
            yield rows, states, mask

    def _pool(self, states: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        if self.settings.prompt and not self.settings.pool_prompt:
            [[prompt]] = self.windows([""])
            mask = mask & (mask.cumsum(dim=1) > len(prompt) - (prompt[-1] in self.tokenizer.all_special_ids))
        return pool_states(states, mask, self.settings.pooling)


def pool_states(states: torch.Tensor, mask: torch.Tensor, pooling: str) -> torch.Tensor:
    """[texts, width], of any length, from states [texts, tokens, width] and a boolean mask of real tokens."""
    if pooling == "cls":
        return states[:, 0]
    if pooling == "max":
        return states.masked_fill(~mask[..., None], -1e4).amax(dim=1)
    places = mask.cumsum(dim=1) * mask
    weights = {"mean": mask, "weightedmean": places, "lasttoken": places == places.amax(dim=1, keepdim=True)}
    return (states * weights[pooling][..., None]).sum(dim=1)


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """Each row at length 1. A row of zeros stays as it is."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return vectors / np.maximum(lengths, 1e-12)[:, None]
