"""Packing and running the paper's model."""

from typing import Any

import numpy as np

from mgcnn.kernels import layouts
from mgcnn.kernels.arrays import SIMD_WIDTH, TILE, empty, pad_to_vectors
from mgcnn.kernels.scoring.model import PackedModel
from mgcnn.kernels.scoring.perceptron import Perceptron
from mgcnn.kernels.scoring.weights import Weights, is_part, network_settings, require, settings


class PaperModel(PackedModel):
    """`GPCNN`, `DirectSim` or `IndirectSim`, either square pooling, and `MFCNN`."""

    def __init__(self, description: dict[str, Any], weights: Weights) -> None:
        network = network_settings(description)
        require(not any(map(network.get, ("channels", "prior", "copies_match", "typos_match"))))
        dim = network["text"]["dim"]
        if gaussian := is_part(network["match"], "DirectSim"):
            match = settings(network["match"], "DirectSim", beta=float)
            require(match["beta"] > 0)
            transform, beta_or_bias = np.empty((dim, 0)), float(match["beta"])
        else:
            settings(network["match"], "IndirectSim")
            transform = weights.take("match.transform", dim, dim)
            beta_or_bias = float(weights.take("match.bias"))
        grid = is_part(network["pooling"], "GridPooling")
        size = settings(network["pooling"], "GridPooling" if grid else "PhrasePooling", size=int)["size"]
        self._symmetric = network["symmetric"]
        require(not self._symmetric or (gaussian and (grid or size % 2 == 0)))
        self._match = layouts.MatchWeights(gaussian, pad_to_vectors(transform[None]), grid, size)
        self._mfcnn, self._head = _pack_head(network, weights, size)
        self._encoder = _pack_encoder(network["text"], weights)
        weights.require_all_taken()
        model = self._encoder, self._match, beta_or_bias, self._symmetric, self._mfcnn, self._head
        super().__init__("scoring.whole.papers", model, network["outputs"])

    def memory(self, pairs: int, texts: int, longest: int) -> tuple:
        blocks, dim = self._encoder.biases.shape
        size, count = self._match.size, pairs * (1 + self._symmetric)
        encoder = layouts.GpcnnMemory.allocate(self._encoder, longest)
        matrix = layouts.MatrixMemory.allocate((blocks + 1) * len(encoder.positions) + TILE, dim)
        # Only gradients need the sources, counts and cells.
        sources, cells = np.empty(0, np.int32), np.empty((size**2, 2), np.int32)
        matching = encoder, matrix, sources, np.empty(blocks + 2, np.int64), cells
        maps, padded, sums, layers = [empty(count, size, size, 1)], [], [], self._head.memory(count)
        for block in self._mfcnn:
            pooled, image, convolved = block.allocate(count, *maps[-1].shape[2:])
            maps.append(pooled)
            padded.append(image)
            sums.append(convolved)
        maps[-1] = layers[0][:count].reshape(maps[-1].shape)
        return maps[0].reshape(count, -1), matching, tuple(maps), tuple(padded), tuple(sums), layers


def _pack_encoder(text: dict[str, Any], weights: Weights) -> layouts.GpcnnWeights:
    encoder, dim = settings(text["encoder"], "GPCNN", blocks=int, width=int, alpha=int), text["dim"]
    width, alpha = encoder["width"], min(encoder["alpha"], layouts.LARGEST_ALPHA)
    names = (f"text.encoder.convolutions.{block}" for block in range(encoder["blocks"]))
    filters, biases = layouts.pack_filters([weights.linear(name, width * dim, dim) for name in names])
    vectors, _ = weights.embedding(text)
    return layouts.GpcnnWeights(vectors, vectors.project(filters[0, 0]), filters, biases, width, alpha)


def _pack_head(
    network: dict[str, Any], weights: Weights, side: int
) -> tuple[tuple[layouts.MfcnnBlock, ...], Perceptron]:
    """Channels go last, in whole SIMD vectors."""
    sizes = dict.fromkeys(("blocks", "channels", "pool", "hidden"), int)
    head = settings(network["head"], "MFCNN", **sizes, filters=list, dropout=float)
    require(
        head["blocks"] and head["filters"] and all(type(size) is int and size > 0 for size in head["filters"])
    )
    channels, hidden = head["channels"], head["hidden"]
    spare, blocks = (0, -channels % SIMD_WIDTH), []
    for block in range(head["blocks"]):
        size, name = head["filters"][min(block, len(head["filters"]) - 1)], f"head.convolutions.{block}"
        weight = weights.take(f"{name}.weight", channels, channels if block else 1, size, size)
        padded = np.pad(weight, [(0, 0), spare if block else (0, 0), (0, 0), (0, 0)])
        blocks.append(layouts.MfcnnBlock.pack(padded, weights.take(f"{name}.bias", channels), head["pool"]))
        side = (side + size - 1) // head["pool"]
        require(side > 0)
    inner, bias = weights.linear("head.inner", channels * side * side, hidden)
    by_cell = np.pad(inner.reshape(channels, -1, hidden).swapaxes(0, 1), [(0, 0), spare, (0, 0)])
    centred = by_cell.reshape(-1, hidden), bias - inner.sum(axis=0) / 2  # the head centres its input
    outer = weights.linear("head.outer", hidden, network["outputs"])
    return tuple(blocks), Perceptron.of(centred, outer, uses_tanh=True)
