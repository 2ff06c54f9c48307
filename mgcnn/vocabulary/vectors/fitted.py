"""The fitted table: token vectors whose sum over a text points where a transformer's embedding of it does.

It is made in two steps, and both are cached. First the transformer reads each of its tokens alone, once a
machine. Then it reads a sample of the user's texts, and ridge regression moves the vectors to agree with it.
"""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy.sparse import csr_array, diags_array

from mgcnn.cache import cached_folder, digest
from mgcnn.progress import progress_bar
from mgcnn.vocabulary.centring import embedding_centre
from mgcnn.vocabulary.model_files import model_fingerprint
from mgcnn.vocabulary.pieces import RESERVED, learn_pieces, score_by_length, with_pieces
from mgcnn.vocabulary.quantised import QUANTISED_ENCODER, REVISION, QuantisedEncoder
from mgcnn.vocabulary.spelling import normalised_pieces
from mgcnn.vocabulary.tokenizer import WORD_START, Tokenizer, stands_alone
from mgcnn.vocabulary.transformer import DEFAULT_ENCODER, Encoder, Transformer, embedding_settings, unit_rows

if TYPE_CHECKING:  # the readers of vector files are slow to import, and a saved index needs none
    from mgcnn.vocabulary.vectors.sources import WordVectors

logger = logging.getLogger(__name__)

NO_TOKEN_LIMIT = 1 << 30  # a sum costs so little that no text need be cut
_CACHE_VERSION = 2
_SAMPLE_TEXTS = 4000  # the regression solves one equation for each
_SAMPLE_CHARACTERS = 250_000  # what MiniLM reads in about half a minute on one core
_LONGEST_SAMPLED = 600  # characters
_STARTING_RIDGE = 0.5  # for vectors that a model goes on to train


@dataclass
class FittedTable:
    tokenizer: Tokenizer  # ours, with the transformer's tokens as its pieces
    vectors: np.ndarray  # [vocab_size, width], float32. A vector's length is its token's weight.

    def counts(self, texts: Sequence[str]) -> csr_array:
        """[texts, vocab_size]"""
        tokens = self.tokenizer.encode(texts)
        ones = np.ones(len(tokens.ids), np.float32)
        return csr_array((ones, tokens.ids, tokens.offsets), shape=(len(texts), len(self.vectors)))

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """[texts, width], each of length 1, or 0 if none of its tokens has a vector."""
        return unit_rows(self.counts(texts) @ self.vectors)

    def pieces(self) -> list[str]:
        return self.tokenizer.scored_pieces()[0]

    def word_vectors(self) -> "WordVectors":
        """The table as a source of starting vectors."""
        from mgcnn.vocabulary.vectors.sources import WordVectors

        rows = RESERVED + np.flatnonzero(self.vectors[RESERVED:].any(axis=1))
        pieces = self.pieces()
        return WordVectors([pieces[row] for row in rows], self.vectors[rows], subwords=True, weighted=True)


class TableFitter:
    """`model`'s table as it starts, and as it is fitted. Only what isn't cached loads the model."""

    def __init__(self, model: str | Path, device: str) -> None:
        if model == QUANTISED_ENCODER:
            self._encoder: Callable[[], Encoder] = cache(QuantisedEncoder)
            self._key: tuple[object, ...] = (_CACHE_VERSION, REVISION)
        else:
            self._encoder = cache(partial(Transformer, model, device=device))
            self._key = (_CACHE_VERSION, model_fingerprint(model), asdict(embedding_settings(model)))
        base = cached_folder("token-table", self._key, lambda folder: _write_base(folder, self._encoder()))
        tokenizer = Tokenizer((base / "tokenizer.model").read_bytes(), NO_TOKEN_LIMIT)
        self.table = FittedTable(
            tokenizer, load_file(base / "table.safetensors")["vectors"].astype(np.float32)
        )

    def fit(self, texts: Sequence[str], ridge: float, effort: int = 1) -> FittedTable:
        """Move `table` to agree with the model on a sample of `texts`."""

        def write(folder: Path) -> None:
            embeddings = self._encoder().embed(sample, "Fitting word vectors")
            targets = unit_rows(embeddings - embedding_centre(self._encoder(), embeddings))
            rows, vectors = _fit(self.table, sample, targets, ridge)
            save_file({"rows": rows, "vectors": vectors.astype(np.float16)}, folder / "rows.safetensors")

        if sample := sample_texts(texts, effort):
            folder = cached_folder("fitted-table", (self._key, ridge, digest(sample)), write)
            fit = load_file(folder / "rows.safetensors")
            self.table.vectors[fit["rows"]] = fit["vectors"]
        return self.table


def fitted_table(
    texts: Sequence[str] = (), model: str | Path = DEFAULT_ENCODER, effort: int = 1, *, device: str = "cpu"
) -> FittedTable:
    return TableFitter(model, device).fit(texts, _STARTING_RIDGE, effort)


def _write_base(folder: Path, transformer: Encoder) -> None:
    logger.info("Making word vectors from the transformer. This is done once on each machine.")
    pieces = normalised_pieces(transformer.spelled_tokens().items())
    # To our tokenizer a mark always starts a word, and a word's start alone means nothing.
    pieces = {
        piece: index for piece, index in pieces.items() if not stands_alone(piece[-1]) or len(piece) > 1
    }
    vectors = _read_alone(transformer, list(pieces.values())) * _weights(list(pieces))[:, None]
    scores = {piece: score_by_length(piece) for piece in pieces}
    model = with_pieces(learn_pieces(Counter(a=1), 0), [*scores.items(), (WORD_START, -10.0)])
    (folder / "tokenizer.model").write_bytes(model)
    table = np.pad(vectors.astype(np.float16), ((RESERVED, 1), (0, 0)))
    save_file({"vectors": table}, folder / "table.safetensors")


def _read_alone(transformer: Encoder, ids: list[int]) -> np.ndarray:
    """A direction for each token, from its own state and the first state of a text that holds only it."""
    before, after = transformer.frame()
    states = np.empty((2, len(ids), transformer.width), np.float32)
    with progress_bar("Reading the transformer's words", len(ids), "words") as progress:
        for rows, batch, _ in transformer.states([[*before, index, *after] for index in ids]):
            states[:, rows] = batch[:, [0, len(before)]].swapaxes(0, 1)
            progress.update(len(rows))
    states -= states.mean(axis=1, keepdims=True)
    return unit_rows(unit_rows(states[0]) + unit_rows(states[1]))


def _weights(pieces: list[str]) -> np.ndarray:
    """Smooth inverse frequency (Arora et al. 2017), with frequencies guessed from ranks by Zipf's law."""
    bodies = [piece.removeprefix(WORD_START) for piece in pieces]
    # WordPiece lists its alphabet before its commonest word, so single characters don't count as ranks.
    ranks = 2 + np.cumsum([len(body) > 1 for body in bodies])
    weights = 1e-3 / (1e-3 + 1 / (ranks * np.log(len(pieces) + 2)))
    telling = [
        len(body) == 1 and (body.isdigit() or (body.isalpha() and not body.isascii())) for body in bodies
    ]
    return np.where(telling, np.maximum(weights, 0.5), weights)


def sample_texts(texts: Sequence[str], effort: int = 1) -> list[str]:
    """As many distinct texts, or starts of long ones, as a transformer reads in `effort` short waits."""
    sample: set[str] = set()
    characters, texts = 0, sorted(texts)  # so that their order changes nothing
    for row in np.random.default_rng(0).permutation(len(texts)):
        if (text := texts[row].strip()[:_LONGEST_SAMPLED]) and text not in sample:
            sample.add(text)
            characters += len(text)
        if len(sample) == effort * _SAMPLE_TEXTS or characters >= effort * _SAMPLE_CHARACTERS:
            break
    return sorted(sample)


def _fit(
    table: FittedTable, texts: list[str], targets: np.ndarray, ridge: float
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the tokens in `texts`, and their new vectors.

    Weights aren't fitted apart. That brings sums nearer to the embeddings, but makes search much worse.
    """
    from scipy.linalg import solve

    counts = table.counts(texts)
    rows = np.unique(counts.indices)
    counts, vectors = counts[:, rows], table.vectors[rows]
    lengths = np.linalg.norm(counts @ vectors, axis=1)
    shares = diags_array(np.where(lengths > 0, 1 / np.maximum(lengths, 0.1), 0)) @ counts
    freedom = np.sqrt(np.linalg.norm(vectors, axis=1))  # common tokens move less
    design = shares @ diags_array(freedom)
    gram = design @ design.T.toarray()
    gram[np.diag_indices_from(gram)] += ridge
    dual = solve(gram, targets - shares @ vectors, assume_a="pos", overwrite_a=True)
    return rows, vectors + freedom[:, None] * (design.T @ dual)
