"""Packing and running the paper's model."""

from typing import Any

import numpy as np

from mgcnn.kernels import layouts, native
from mgcnn.kernels.arrays import SIMD_WIDTH, TILE, empty, pad_to_vectors, zeros
from mgcnn.kernels.scoring.perceptron import Perceptron
from mgcnn.kernels.scoring.weights import (
    Weights,
    is_part,
    network_settings,
    require,
    settings,
)


class PaperModel:
    """`GPCNN`, `DirectSim` or `IndirectSim`, either square pooling, and `MFCNN`."""

    def __init__(self, description: dict[str, Any], weights: Weights) -> None:
        network = network_settings(description)
        require(not any(map(network.get, ("channels", "prior", "copies_match", "typos_match"))))
        self.outputs, dim = network["outputs"], network["text"]["dim"]
        if gaussian := is_part(network["match"], "DirectSim"):
            match = settings(network["match"], "DirectSim", beta=float)
            require(match["beta"] > 0)
            transform, self._beta_or_bias = np.empty((dim, 0)), float(match["beta"])
        else:
            settings(network["match"], "IndirectSim")
            transform = weights.take("match.transform", dim, dim)
            self._beta_or_bias = float(weights.take("match.bias"))
        grid = is_part(network["pooling"], "GridPooling")
        size = settings(network["pooling"], "GridPooling" if grid else "PhrasePooling", size=int)["size"]
        self._symmetric = network["symmetric"]
        require(not self._symmetric or (gaussian and (grid or size % 2 == 0)))
        self._match = layouts.MatchWeights(gaussian, pad_to_vectors(transform[None]), grid, size)
        self._mfcnn, self._head = _pack_head(network, weights, size)
        self._encoder = _pack_encoder(network["text"], weights)
        weights.require_all_taken()

    def logits(self, texts: layouts.PackedTexts, pairs: np.ndarray) -> np.ndarray:
        """[pairs, outputs], for `pairs` [pairs, 2] of the texts' numbers."""
        size, memory = self._match.size, self._memory(texts.longest())
        pooled = empty(len(pairs), size * size)
        native.call("forward.paper.pool_matches", pooled, self._encoder, self._match, texts, pairs, memory)
        if self._match.gaussian:
            pooled = np.exp(pooled / self._beta_or_bias)
        else:
            pooled = 0.5 + 0.5 * np.tanh((pooled + self._beta_or_bias) / 2)

        maps = pooled.reshape(-1, size, size, 1)
        if self._symmetric:  # the other order has the same cells in other places
            swapped = maps.swapaxes(1, 2) if self._match.grid else pooled.reshape(-1, 2)[:, ::-1]
            maps = np.concatenate([maps, swapped.reshape(maps.shape)])
        for block in self._mfcnn:
            maps = _apply_block(block, maps)
        features = self._head.inputs(len(maps))
        features[: len(maps)] = maps.reshape(len(maps), -1)
        logits = self._head.apply(features, len(maps))[:, : self.outputs]
        return (logits[: len(pairs)] + logits[len(pairs) :]) / 2 if self._symmetric else logits

    def _memory(self, longest: int) -> tuple:
        """The encoder's, the matrix's, and the sources, counts and cells, which only gradients need."""
        blocks, dim = self._encoder.biases.shape
        encoder = layouts.GpcnnMemory.allocate(self._encoder, longest)
        matrix = layouts.MatrixMemory.allocate((blocks + 1) * len(encoder.positions) + TILE, dim)
        sources, cells = np.empty(len(matrix.a), np.int32), np.empty((self._match.size**2, 2), np.int32)
        return encoder, matrix, sources, np.empty(blocks + 2, np.int64), cells


def _apply_block(block: layouts.MfcnnBlock, maps: np.ndarray) -> np.ndarray:
    (count, side, _, channels), (size, _, lanes) = maps.shape, block.filters.shape
    pooled, cells = (side + size - 1) // block.pool, (side + 2 * (size - 1)) ** 2 + TILE + 1
    out, padded = empty(count, pooled, pooled, lanes), zeros(cells * channels + SIMD_WIDTH)
    native.call("forward.mfcnn.apply", out, block, maps, padded, empty(cells * lanes))
    return out


def _pack_encoder(text: dict[str, Any], weights: Weights) -> layouts.GpcnnWeights:
    encoder, dim = settings(text["encoder"], "GPCNN", blocks=int, width=int, alpha=int), text["dim"]
    width, alpha = encoder["width"], min(encoder["alpha"], layouts.LARGEST_ALPHA)
    names = (f"text.encoder.convolutions.{block}" for block in range(encoder["blocks"]))
    filters, biases = layouts.pack_filters([weights.linear(name, width * dim, dim) for name in names])
    vectors, _ = weights.embedding(text)
    return layouts.GpcnnWeights(vectors, vectors.project(filters[0, 0]), filters, biases, width, alpha)


def _pack_head(
    network: dict[str, Any], weights: Weights, side: int
) -> tuple[list[layouts.MfcnnBlock], Perceptron]:
    """Channels go last, in whole SIMD vectors."""
    sizes = dict.fromkeys(("blocks", "channels", "pool", "hidden"), int)
    head = settings(network["head"], "MFCNN", **sizes, filters=list, dropout=float)
    require(head["filters"] and all(type(size) is int and size > 0 for size in head["filters"]))
    channels, hidden = head["channels"], head["hidden"]
    spare, blocks = (0, -channels % SIMD_WIDTH), []
    for block in range(head["blocks"]):
        size, name = head["filters"][min(block, len(head["filters"]) - 1)], f"head.convolutions.{block}"
        weight = weights.take(f"{name}.weight", channels, channels if block else 1, size, size)
        padded = np.pad(weight, [(0, 0), spare if block else (0, 0), (0, 0), (0, 0)])
        by_row = pad_to_vectors(padded.transpose(2, 3, 1, 0).reshape(size, -1, channels))
        bias = pad_to_vectors(weights.take(f"{name}.bias", channels))
        blocks.append(layouts.MfcnnBlock(by_row, bias, head["pool"]))
        side = (side + size - 1) // head["pool"]
        require(side > 0)
    inner, bias = weights.linear("head.inner", channels * side * side, hidden)
    by_cell = np.pad(inner.reshape(channels, -1, hidden).swapaxes(0, 1), [(0, 0), spare, (0, 0)])
    centred = by_cell.reshape(-1, hidden), bias - inner.sum(axis=0) / 2  # the head centres its input
    outer = weights.linear("head.outer", hidden, network["outputs"])
    return blocks, Perceptron(centred, outer, uses_tanh=True)
