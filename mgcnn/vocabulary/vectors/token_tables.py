"""The token table of a Hugging Face model, read straight from its safetensors and its tokenizer's file."""

import json
import logging
import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from mgcnn.errors import InputError

logger = logging.getLogger(__name__)

_SUBFOLDERS = ("", "0_StaticEmbedding/", "0_Transformer/")  # sentence-transformers may nest its first module
_WEIGHT_FILES = ("model.safetensors", "model.safetensors.index.json")
_TOKENIZER_FILES = ("tokenizer.json", "vocab.txt")
_TABLE_NAME = re.compile(
    r"embeddings|embedding\.weight"  # model2vec, and sentence-transformers' static models
    r"|(.*\.)?(word_embeddings?|tok_embeddings|embed_tokens|embed_in|wte|shared)\.weight"
)
_SPECIAL = re.compile(r"\[(PAD|UNK|CLS|SEP|MASK|unused\d+)\]|</?s>|<(pad|unk|mask|unused\d+|0x[0-9A-F]{2})>")

# Byte-level BPE spells a printable byte as itself, and the others as the characters from U+0100 on.
_PRINTABLE_BYTES = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_HIDDEN_BYTES = dict(enumerate((byte for byte in range(256) if byte not in _PRINTABLE_BYTES), 0x100))

# Gives the path of one of the model's files, or None if it has no such file.
_Fetch = Callable[[str], Path | None]


def read_token_table(model: str | Path) -> dict[str, np.ndarray]:
    """Each token's vector, for a name on the Hub or a folder. Tokens are spelled as SentencePiece would."""
    try:
        if isinstance(model, Path):
            files = _locate(partial(_from_folder, model))
        else:
            files = _locate(partial(_from_cache, model)) or _download(model)
        if files is None:
            raise InputError(
                f"{model} has no model.safetensors with a tokenizer.json or vocab.txt. "
                "Give --vectors a model that has them, or a word-vector file."
            )
        weights, tokenizer = files
        table = _read_table(weights)
        return {token: table[row] for token, row in _read_tokens(tokenizer).items()}
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, SafetensorError) as error:
        raise InputError(
            f"can't read the token table of {model} ({error}). Give --vectors another model or a file."
        ) from error


def _locate(fetch: _Fetch) -> tuple[Path, Path] | None:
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


def _from_folder(folder: Path, name: str) -> Path | None:
    return folder / name if (folder / name).is_file() else None


def _from_cache(model: str, name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(model, name)
    return Path(found) if isinstance(found, str) else None


def _download(model: str) -> tuple[Path, Path] | None:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError

    def fetch(name: str) -> Path | None:
        try:
            return Path(hf_hub_download(model, name))
        except RemoteEntryNotFoundError:
            return None
        except Exception as error:  # the client's failures share no base class
            raise InputError(
                f"{model} is not a local path, and downloading it from Hugging Face failed "
                f"({type(error).__name__}). Check the name and the network, or give --vectors a local "
                "model folder or word-vector file."
            ) from error

    logger.info("Downloading the token table of %s.", model)
    return _locate(fetch)


def _table_name(names: Iterable[str]) -> str:
    for name in sorted(names, key=len):
        if _TABLE_NAME.fullmatch(name):
            return name
    raise ValueError("none of its tensors is named like one")


def _read_table(path: Path) -> np.ndarray:
    with safe_open(path, framework="numpy") as file:
        names = file.keys()
        name = _table_name(names)
        is_bfloat16 = file.get_slice(name).get_dtype() == "BF16"
        table = _read_bfloat16(path, name) if is_bfloat16 else file.get_tensor(name).astype(np.float32)
        # model2vec may share a row among tokens, and keep each token's length apart.
        if "mapping" in names:
            table = table[file.get_tensor("mapping")]
        if "weights" in names:
            table = table * file.get_tensor("weights")[:, None]
    if table.ndim != 2 or not np.isfinite(table).all():
        raise ValueError(f"{name} is not a matrix of finite numbers")
    return table


def _read_bfloat16(path: Path, name: str) -> np.ndarray:
    """NumPy lacks the type, which is the upper half of a float32."""
    with path.open("rb") as file:
        entry = json.loads(file.read(int.from_bytes(file.read(8), "little")))[name]
        start, end = entry["data_offsets"]
        halves = np.fromfile(file, dtype="<u2", count=(end - start) // 2, offset=start)
    return (halves.astype(np.uint32) << 16).view(np.float32).reshape(entry["shape"])


def _read_tokens(path: Path) -> dict[str, int]:
    """Each ordinary token's row, in the tokenizer's order."""
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".txt":
        rows = {token: row for row, token in enumerate(text.split("\n"))}
        tokenizer: dict[str, Any] = {"model": {"vocab": rows, "continuing_subword_prefix": "##"}}
    else:
        tokenizer = json.loads(text)
    model = tokenizer["model"]
    rows = model["vocab"]
    if isinstance(rows, list):  # Unigram lists its tokens with their scores
        rows = {token: row for row, (token, _) in enumerate(rows)}
    special = {token["content"] for token in tokenizer.get("added_tokens") or () if token.get("special")}
    rows = {
        token: rows[token]
        for token in sorted(rows, key=rows.__getitem__)
        if token and token not in special and not _SPECIAL.fullmatch(token)
    }
    if model.get("end_of_word_suffix"):
        raise ValueError("its tokens mark where words end, not where they start")
    if prefix := model.get("continuing_subword_prefix"):
        return _respell_wordpiece(rows, prefix)
    if '"ByteLevel"' in json.dumps([tokenizer.get("pre_tokenizer"), tokenizer.get("decoder")]):
        return _respell_bytes(rows)
    if model.get("type") == "WordLevel":
        return {"▁" + token: row for token, row in rows.items()}
    return rows


def _respell_wordpiece(rows: dict[str, int], prefix: str) -> dict[str, int]:
    respelled: dict[str, int] = {}
    for token, row in rows.items():
        if token.startswith(prefix) and token != prefix:
            respelled.setdefault(token.removeprefix(prefix), row)
        else:
            respelled["▁" + token] = row
            # BERT cuts these off as words, so "," is the row that it trained for "yes,", and "##," is unused.
            if len(token) == 1 and _stands_alone(token):
                respelled[token] = row
    return respelled


def _stands_alone(character: str) -> bool:
    if character.isascii():
        return not character.isalnum()
    return unicodedata.category(character)[0] == "P" or unicodedata.name(character, "").startswith("CJK")


def _respell_bytes(rows: dict[str, int]) -> dict[str, int]:
    respelled = {}
    for token, row in rows.items():
        try:
            text = token.translate(_HIDDEN_BYTES).encode("latin-1").decode()
        except UnicodeError:  # only part of a character
            continue
        if text.isprintable():
            respelled[text.replace(" ", "▁")] = row
    return respelled
