"""The paper's model."""

from typing import Any, NamedTuple

import numpy as np

from mgcnn.kernels.arrays import SIMD_WIDTH, TILE, pad_to_vectors
from mgcnn.kernels.scoring import native
from mgcnn.kernels.scoring.packing.perceptron import Perceptron
from mgcnn.kernels.scoring.packing.texts import Texts
from mgcnn.kernels.scoring.packing.weights import (
    Weights,
    Words,
    count,
    is_part,
    network_settings,
    number,
    require,
    settings,
    share,
)


class Encoder(NamedTuple):
    words: Words
    first_block: np.ndarray  # [vocabulary, width, padded dim]: each token's product with each tap, last first
    filters: np.ndarray  # [blocks, 1, dim, width * padded dim]
    biases: np.ndarray  # [blocks, padded dim]
    alpha: int


class Match(NamedTuple):
    gaussian: bool  # DIRECTSIM, or else INDIRECTSIM
    transform: np.ndarray  # [1, dim, padded dim]
    grid: bool  # grid pooling, or else phrase-focused
    size: int


class Convolutions(NamedTuple):
    filters: np.ndarray  # every block's [size, size * channels in, padded channels], end to end
    sizes: np.ndarray  # [blocks]
    biases: np.ndarray  # [blocks, padded channels]
    pool: int


class Workspace(NamedTuple):
    a: np.ndarray  # the first text's phrases, after any transform
    b: np.ndarray  # the second's, transposed
    half_squares: np.ndarray  # [2, phrases]: minus half of each phrase's squared norm, or zeros
    phrases: np.ndarray  # a text's while it is encoded
    kept: np.ndarray  # what k-max pooling keeps
    by_tap: np.ndarray  # its products with each tap
    positions: np.ndarray  # 0, 1, 2, …
    matrix: np.ndarray
    transposed: np.ndarray
    lines: np.ndarray  # ranks, or each column's largest cells
    zeros: np.ndarray


class PaperModel:
    """`GPCNN`, `DirectSim` or `IndirectSim`, either square pooling, and `MFCNN`."""

    def __init__(self, description: dict[str, Any], weights: Weights) -> None:
        network = network_settings(description)
        require(not any(map(network.get, ("channels", "symmetric", "prior", "copies_match"))))
        self.outputs, dim = network["outputs"], network["text"]["dim"]
        if gaussian := is_part(network["match"], "DirectSim"):
            beta = settings(network["match"], "DirectSim", beta=lambda beta: number(beta) and beta > 0)[
                "beta"
            ]
            transform, self._beta_or_bias = np.empty((dim, 0)), float(beta)
        else:
            settings(network["match"], "IndirectSim")
            transform = weights.take("match.transform", dim, dim)
            self._beta_or_bias = float(weights.take("match.bias"))
        grid = is_part(network["pooling"], "GridPooling")
        size = settings(network["pooling"], "GridPooling" if grid else "PhrasePooling", size=count)["size"]
        self._match = Match(gaussian, pad_to_vectors(transform[None]), grid, size)
        self._convolutions, self._head = _pack_head(network, weights, size)
        self._encoder = _pack_encoder(network["text"], weights)
        weights.require_all_taken()

    def logits(self, texts: Texts, pairs: np.ndarray) -> np.ndarray:
        """[pairs, outputs], for `pairs` [pairs, 2] of the texts' numbers."""
        size, memory = self._match.size, self._workspace(texts.longest())
        pooled = native.scratch(len(pairs), size * size)
        native.call("paper.pool_matches", pooled, self._encoder, self._match, texts, pairs, memory)
        if self._match.gaussian:
            pooled = np.exp(pooled / self._beta_or_bias)
        else:
            pooled = 0.5 + 0.5 * np.tanh((pooled + self._beta_or_bias) / 2)

        widest = size + TILE + 2 * int(self._convolutions.sizes.sum())
        buffers = (native.scratch(widest * widest * self._convolutions.biases.shape[1]) for _ in range(3))
        features = self._head.inputs(len(pairs))
        native.call("mfcnn.feature_maps", features, self._convolutions, pooled, size, *buffers)
        return self._head.apply(features, len(pairs))[:, : self.outputs]

    def _workspace(self, longest: int) -> Workspace:
        blocks, (_, width, dim) = len(self._encoder.filters), self._encoder.first_block.shape
        level = longest + blocks * width + TILE  # each block adds fewer than `width` positions
        phrases = ((blocks + 1) * level // TILE + 2) * TILE
        cells = self._match.size**2
        return Workspace(
            a=native.scratch(phrases * dim),
            b=native.scratch(phrases * dim),
            half_squares=native.scratch(2, phrases),
            phrases=native.scratch(phrases * dim),
            kept=native.scratch(level * dim),
            by_tap=native.scratch(level, width, dim),
            positions=np.arange(level, dtype=np.int32),
            matrix=native.scratch(phrases * phrases),
            transposed=native.scratch(phrases * phrases),
            lines=native.scratch(SIMD_WIDTH * (cells + phrases + level)),
            zeros=np.zeros(max(width * dim, phrases), np.float32),
        )


def _pack_encoder(text: dict[str, Any], weights: Weights) -> Encoder:
    encoder, dim = settings(text["encoder"], "GPCNN", blocks=count, width=count, alpha=count), text["dim"]
    blocks, width = encoder["blocks"], encoder["width"]
    layers = [
        weights.linear(f"text.encoder.convolutions.{block}", width * dim, dim) for block in range(blocks)
    ]
    by_tap = np.stack([weight.reshape(width, dim, dim)[::-1].swapaxes(0, 1) for weight, _ in layers])
    filters = pad_to_vectors(by_tap).reshape(blocks, 1, dim, -1)
    words, _ = weights.embedding(text)
    first_block = words.project(filters[0, 0]).reshape(len(words.start), width, -1)
    biases = pad_to_vectors(np.stack([bias for _, bias in layers]))
    return Encoder(words, first_block, filters, biases, min(encoder["alpha"], 1 << 40))


def _pack_head(network: dict[str, Any], weights: Weights, side: int) -> tuple[Convolutions, Perceptron]:
    """Channels go last, in whole SIMD vectors."""
    head = settings(
        network["head"],
        "MFCNN",
        **dict.fromkeys(("blocks", "channels", "pool", "hidden"), count),
        filters=lambda sizes: isinstance(sizes, list) and len(sizes) > 0 and all(map(count, sizes)),
        dropout=share,
    )
    channels, hidden = head["channels"], head["hidden"]
    spare, filters, biases = (0, -channels % SIMD_WIDTH), [], []
    for block in range(head["blocks"]):
        size, name = head["filters"][min(block, len(head["filters"]) - 1)], f"head.convolutions.{block}"
        weight = weights.take(f"{name}.weight", channels, channels if block else 1, size, size)
        filters.append(
            np.pad(weight.transpose(2, 3, 1, 0), [(0, 0), (0, 0), spare if block else (0, 0), spare])
        )
        biases.append(weights.take(f"{name}.bias", channels))
        side = (side + size - 1) // head["pool"]
        require(side > 0)
    inner, bias = weights.linear("head.inner", channels * side * side, hidden)
    by_cell = np.pad(inner.reshape(channels, -1, hidden).swapaxes(0, 1), [(0, 0), spare, (0, 0)])
    centred = by_cell.reshape(-1, hidden), bias - inner.sum(axis=0) / 2  # the head centres its input
    convolutions = Convolutions(
        np.concatenate([block.ravel() for block in filters]),
        np.array([len(block) for block in filters], np.int64),
        pad_to_vectors(np.stack(biases)),
        head["pool"],
    )
    outer = weights.linear("head.outer", hidden, network["outputs"])
    return convolutions, Perceptron.pack(centred, outer, uses_tanh=True)
