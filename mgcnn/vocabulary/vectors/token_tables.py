"""The token table of a Hugging Face model, read without loading the model."""

import json
import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import ml_dtypes  # noqa: F401 (gives NumPy the bfloat16 that safetensors asks it for)
import numpy as np
from safetensors import safe_open
from tokenizers import Tokenizer, models

from mgcnn.errors import explained
from mgcnn.vocabulary.model_files import model_folder
from mgcnn.vocabulary.spelling import spell_tokens

_SUBFOLDERS = ("", "0_StaticEmbedding/", "0_Transformer/")  # sentence-transformers may nest its first module
_WEIGHT_FILES = ("model.safetensors", "model.safetensors.index.json")
_TOKENIZER_FILES = ("tokenizer.json", "vocab.txt")
_TABLE_NAME = re.compile(
    r"embeddings|embedding\.weight"  # model2vec, and sentence-transformers' static models
    r"|(.*\.)?(word_embeddings?|tok_embeddings|embed_tokens|embed_in|wte|shared)\.weight"
)


def read_token_table(model: str | Path) -> dict[str, np.ndarray]:
    """Each token's vector, for a name on the Hub or a folder. Tokens are spelled as SentencePiece would."""
    cure = "Give --vectors another model or a file."
    with explained(lambda error: f"can't read the token table of {model} ({error}). {cure}"):
        files = _locate(partial(_fetch, model))
        if not files:
            raise ValueError("it has no model.safetensors with a tokenizer.json or vocab.txt")
        table = _read_table(files[0])
        return {token: table[row] for token, row in _read_tokens(files[1]).items()}


def _locate(fetch: Callable[[str], Path | None]) -> tuple[Path, Path] | None:
    """The file that holds the table, and the tokenizer's file."""
    for subfolder in _SUBFOLDERS:
        tokenizer = next(filter(None, (fetch(subfolder + name) for name in _TOKENIZER_FILES)), None)
        weights = tokenizer and next(filter(None, (fetch(subfolder + name) for name in _WEIGHT_FILES)), None)
        if weights and weights.suffix == ".json":  # of a model in shards, only one is needed
            shards = json.loads(weights.read_bytes())["weight_map"]
            weights = fetch(subfolder + shards[_table_name(shards)])
        if tokenizer and weights:
            return weights, tokenizer
    return None


def _fetch(model: str | Path, name: str) -> Path | None:
    """One of the model's files, or None if it has no such file."""
    path = model_folder(model, name) / name
    return path if path.is_file() else None


def _table_name(names: Iterable[str]) -> str:
    for name in sorted(names, key=len):
        if _TABLE_NAME.fullmatch(name):
            return name
    raise ValueError("none of its tensors is named like one")


def _read_table(path: Path) -> np.ndarray:
    with safe_open(path, framework="numpy") as file:
        names = file.keys()
        name = _table_name(names)
        table = file.get_tensor(name).astype(np.float32)
        # model2vec may share a row among tokens, and keep each token's length apart.
        if "mapping" in names:
            table = table[file.get_tensor("mapping")]
        if "weights" in names:
            table = table * file.get_tensor("weights")[:, None]
    if table.ndim != 2 or not np.isfinite(table).all():
        raise ValueError(f"{name} is not a matrix of finite numbers")
    return table


def _read_tokens(path: Path) -> dict[str, int]:
    """Each ordinary token's row, in the tokenizer's order."""
    is_list = path.suffix == ".txt"
    tokenizer = (
        Tokenizer(models.WordPiece.from_file(str(path))) if is_list else Tokenizer.from_file(str(path))
    )
    special = {token.content for token in tokenizer.get_added_tokens_decoder().values() if token.special}
    return spell_tokens(tokenizer.get_vocab(with_added_tokens=False), special)
