"""Hugging Face transformers: loading one, and embedding texts with it. torch is imported on first use."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from tqdm import tqdm

from mgcnn.errors import InputError
from mgcnn.files.display import printable

if TYPE_CHECKING:
    import torch

logger = logging.getLogger(__name__)

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_BATCH_TOKENS = {"cpu": 1024, "cuda": 32_768}  # a processor is fastest while a batch fits in its cache
_CHUNK_TEXTS = 8192  # bounds the memory that tokens take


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
        with _quiet(downloads=not local), torch.random.fork_rng(devices=[]):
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

    try:
        if folder.is_dir():
            return load(local=True)
        try:
            return load(local=True)
        except InputError:
            raise
        except (OSError, ValueError):  # not in the cache, or only in part
            logger.info("Downloading %s.", source)
        return load(local=False)
    except InputError:
        raise
    except Exception as error:  # transformers, the Hub client and safetensors share no base class
        reason = printable(" ".join(str(error).split())[:200].rstrip(".")) or type(error).__name__
        if folder.is_dir():
            raise InputError(
                f"{name} is not a Hugging Face model that can be loaded ({reason}). "
                f"Give {setting} a folder that save_pretrained wrote, with the model and its tokenizer."
            ) from error
        raise InputError(
            f"{name} is not a folder, and downloading it from Hugging Face failed ({reason}). Check the name "
            f"and the network, or run `hf download {name} --local-dir FOLDER` elsewhere, "
            f"and give {setting} that folder."
        ) from error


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


class Transformer:
    """A frozen encoder, on a GPU if there is one. A text's embedding is the mean of its tokens' states."""

    def __init__(
        self, name: str | Path = DEFAULT_ENCODER, *, device: str | None = None, max_tokens: int = 256
    ) -> None:
        import torch

        model, self.tokenizer = load_pretrained(name)
        if model.config.is_encoder_decoder:
            raise InputError(f"{name} has a decoder. Give --vectors an encoder, such as {DEFAULT_ENCODER}.")
        self.device = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        self.model = model.to(self.device)
        self.width = int(model.config.hidden_size)
        self.max_tokens = min(max_tokens, token_limit(model, self.tokenizer))
        self.texts_cut = 0  # at the token limit, over all calls

    def save(self, folder: Path) -> None:
        with _quiet(downloads=False):
            self.model.save_pretrained(folder)
            self.tokenizer.save_pretrained(folder)

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        """Each text's ids, with the model's special tokens, cut at `max_tokens`."""
        if not len(texts):
            return []
        valid = [text.encode(errors="replace").decode() for text in texts]  # JSON allows a lone surrogate
        encoded = self.tokenizer(valid, truncation=True, max_length=self.max_tokens)
        self.texts_cut += sum(bool(encoding.overflowing) for encoding in encoded.encodings or ())
        return encoded["input_ids"]

    def states(self, ids: Sequence[Sequence[int]]) -> Iterator[tuple[np.ndarray, torch.Tensor, torch.Tensor]]:
        """Batches of like lengths: their places in `ids`, states [texts, tokens, width] and mask."""
        import torch

        lengths = np.array([len(row) for row in ids], dtype=np.int64)
        order = np.argsort(-lengths, kind="stable")
        budget = _BATCH_TOKENS.get(self.device.type, _BATCH_TOKENS["cpu"])
        while len(order):
            longest = max(int(lengths[order[0]]), 1)
            rows, order = np.split(order, [max(budget // longest, 1)])
            real = np.arange(longest) < lengths[rows, None]
            padded = np.full(real.shape, self.tokenizer.pad_token_id or 0, dtype=np.int64)
            padded[real] = [token for row in rows for token in ids[row]]
            tokens, mask = (torch.from_numpy(array).to(self.device) for array in (padded, real))
            with torch.no_grad():
                states = self.model(input_ids=tokens, attention_mask=mask.long()).last_hidden_state
            yield rows, states, mask

    def mean_states(self, ids: Sequence[Sequence[int]], progress: tqdm | None = None) -> np.ndarray:
        """[texts, width], float32."""
        means = np.empty((len(ids), self.width), np.float32)
        for rows, states, mask in self.states(ids):
            sums = (states * mask[..., None]).sum(dim=1)
            means[rows] = (sums / mask.sum(dim=1, keepdim=True).clamp(min=1)).float().cpu().numpy()
            if progress is not None:
                progress.update(len(rows))
        return means

    def embed(self, texts: Sequence[str], description: str | None = None) -> np.ndarray:
        """[texts, width], each of length 1. With a `description`, long work shows a progress bar."""
        vectors = np.empty((len(texts), self.width), np.float32)
        with progress_bar(description, len(texts)) as progress:
            for start in range(0, len(texts), _CHUNK_TEXTS):
                ids = self.tokenize(texts[start : start + _CHUNK_TEXTS])
                vectors[start : start + len(ids)] = unit_rows(self.mean_states(ids, progress))
        return vectors


def progress_bar(description: str | None, total: int, unit: str = "texts") -> tqdm:
    """A bar on standard error that appears after two seconds, and not at all without a description."""
    return tqdm(
        desc=description, total=total, unit=f" {unit}", delay=2, mininterval=1, disable=description is None
    )


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """Each row at length 1. A row of zeros stays as it is."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return vectors / np.maximum(lengths, 1e-12)[:, None]
