"""The tokenizer and the starting vectors for a training text."""

import json
import logging
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from mgcnn.cache import cached_folder
from mgcnn.errors import InputError
from mgcnn.vocabulary.embedding_settings import EmbeddingSettings, NotAnEncoderError
from mgcnn.vocabulary.pieces import (
    RESERVED,
    is_han,
    learn_pieces,
    score_by_length,
    scored_pieces,
    split_words,
    with_pieces,
)
from mgcnn.vocabulary.subwords import HubTokenizer
from mgcnn.vocabulary.tokenizer import WORD_START, Tokenizer
from mgcnn.vocabulary.transformer import DEFAULT_ENCODER, embedding_settings, load_pretrained, token_limit
from mgcnn.vocabulary.vectors.fitted import fitted_table
from mgcnn.vocabulary.vectors.sources import read_vectors, vectors_fingerprint
from mgcnn.vocabulary.vectors.starting import StartingVectors, unaccented

logger = logging.getLogger(__name__)

_CACHE_VERSION = 6
_SAMPLE_CHARACTERS = 4_000_000  # bounds the time and memory of learning pieces
_COMMONEST_WORDS = 50_000  # kept from a vector file even if the training text lacks them
_FITTING_EFFORT = 3  # a fit can wait longer for its vectors than a search


@dataclass
class Vocabulary:
    """Pieces are numbered from the commonest in the training text to the rarest."""

    tokenizer: Tokenizer
    table: np.ndarray | None  # [vocab_size, dim] starting vectors, if any were given
    learned: int  # ids below this are common enough to have their vectors trained
    counts: np.ndarray  # [vocab_size]: occurrences in the training text
    coverage: float | None  # the share of the training text's words that the given vectors cover
    fitted: bool = False  # the table is a fitted one, whose last dimension holds the tokens' weights
    # In place of a table: the settings of a `TransformerEmbedding`, and its weights if they are at hand.
    transformer: dict[str, Any] | None = None
    transformer_weights: dict[str, Any] | None = None


def build_vocabulary(
    texts: Callable[[], Iterable[str]],
    fingerprint: str,
    *,
    size: int,
    max_tokens: int,
    vectors: str | None,
    dim: int,
    borrow: bool = True,
    fitted: bool = False,
    device: str = "cpu",
) -> Vocabulary:
    """Learn about `size` pieces from `texts`. With `borrow`, the vectors' own words become pieces too.

    If `fitted`, `vectors` names a transformer, whose table is fitted to the texts on `device`.
    """

    def build(folder: Path) -> None:
        _write_vocabulary(folder, texts, size, vectors, dim, borrow, fitted, device)

    source = (vectors_fingerprint(vectors), dim, borrow, fitted) if vectors else None
    folder = cached_folder("vocabulary", (_CACHE_VERSION, fingerprint, size, source), build)
    with np.load(folder / "arrays.npz") as arrays:
        counts, table = arrays["counts"], arrays.get("table")
        coverage = float(arrays["coverage"]) if vectors else None
    if coverage is not None:
        logger.info("Vectors: %s covers %.1f%% of the training text's words.", vectors, 100 * coverage)
    occurring = RESERVED + int(np.count_nonzero(counts[RESERVED:]))
    tokenizer = Tokenizer((folder / "tokenizer.model").read_bytes(), max_tokens)
    return Vocabulary(tokenizer, table, min(occurring, max(size, RESERVED)), counts, coverage, fitted)


def transformer_vocabulary(name: str, max_tokens: int, own_embeddings: bool = True) -> Vocabulary:
    """The tokenizer, settings and weights of a Hugging Face encoder, by its folder or its name."""
    model, theirs = load_pretrained(name)
    if model.config.is_encoder_decoder or not theirs.is_fast:
        raise InputError(
            f"{name} can't serve as the encoder. Give --vectors an encoder-only model with a tokenizer.json, "
            f"such as {DEFAULT_ENCODER}."
        )
    try:
        own = embedding_settings(name)
    except NotAnEncoderError:  # it has layers after the pooling, and its word vectors serve without them
        own = EmbeddingSettings()
    tokenizer = HubTokenizer(theirs.backend_tokenizer.to_str().encode())
    prefix, suffix = tokenizer.special_tokens()
    prefix += theirs(own.prompt.rstrip(), add_special_tokens=False)["input_ids"]
    limit = token_limit(model, theirs) - len(prefix) - len(suffix)
    tokenizer.max_tokens = min(max_tokens, limit)
    config = json.loads(model.config.to_json_string(use_diff=False))
    settings = {
        "config": {key: value for key, value in config.items() if not key.startswith("_")},
        "prefix": prefix,
        "suffix": suffix,
        "token_ids": tokenizer.token_ids,
        "unknown": max(tokenizer.unknown, 0),
        "max_tokens": limit,
        "pooling": own.pooling if own_embeddings else None,
    }
    counts = np.zeros(tokenizer.vocab_size, dtype=np.int64)
    return Vocabulary(
        tokenizer, None, 0, counts, None, transformer=settings, transformer_weights=model.state_dict()
    )


def _write_vocabulary(
    folder: Path,
    texts: Callable[[], Iterable[str]],
    size: int,
    vectors: str | None,
    dim: int,
    borrow: bool,
    fitted: bool,
    device: str,
) -> None:
    sample = _even_sample(texts())
    words = Counter(word for text in sample for word in split_words(text))
    starting = None
    # The vectors come first, so that a wrong name fails before the slow part.
    if vectors and fitted:
        fit = fitted_table(sample, vectors, _FITTING_EFFORT, device=device)
        starting = StartingVectors(fit.word_vectors(), dim)
    elif vectors:
        wanted = {*words, *map(unaccented, words)}
        starting = StartingVectors(read_vectors(vectors, first=_COMMONEST_WORDS, wanted=wanted), dim)
    model = learn_pieces(words, size)
    # A Chinese character is one piece however rare it is, so that it matches itself and nothing else.
    scores = {piece: score for piece, score in scored_pieces(model).items() if not is_han(piece)}
    scores |= {WORD_START + word: -10.0 for word in words if is_han(word)}
    if starting and borrow:
        scores = {piece: score_by_length(piece) for piece in [*starting.pieces, *scores]}

    counts = count_tokens(Tokenizer(with_pieces(model, scores.items())), texts())
    order = np.argsort(-counts[RESERVED:], kind="stable")
    counts[RESERVED:] = counts[RESERVED:][order]
    unordered = list(scores)
    pieces = [unordered[index] for index in order]
    (folder / "tokenizer.model").write_bytes(with_pieces(model, ((piece, scores[piece]) for piece in pieces)))
    if starting:
        table, coverage = starting.table(pieces), starting.coverage(words)
        np.savez(folder / "arrays.npz", counts=counts, table=table, coverage=coverage)
    else:
        np.savez(folder / "arrays.npz", counts=counts)


def _even_sample(texts: Iterable[str]) -> list[str]:
    """Every text, or every second, fourth, …: as many as fit in the sample."""
    sample: list[str] = []
    stride, characters = 1, 0
    for index, text in enumerate(texts):
        if index % stride == 0:
            sample.append(text)
            characters += len(text)
            if characters > _SAMPLE_CHARACTERS and len(sample) > 1:
                sample, stride = sample[::2], stride * 2
                characters = sum(map(len, sample))
    return sample


def count_tokens(tokenizer: Tokenizer, texts: Iterable[str]) -> np.ndarray:
    counts = np.zeros(tokenizer.vocab_size, dtype=np.int64)
    remaining = iter(texts)
    while chunk := list(islice(remaining, 4096)):
        counts += np.bincount(tokenizer.encode(chunk).ids, minlength=len(counts))
    return counts
