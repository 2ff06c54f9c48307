"""Each operator against worked examples, and against slow loops on seeded random lengths."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from mgcnn import nn
from mgcnn.nn.alignment import best_matches
from mgcnn.nn.dropout import dropout
from mgcnn.nn.encoders.gpcnn import dynamic_k, k_max
from mgcnn.nn.exact import LONGEST_RUN, shared_runs
from mgcnn.nn.network import TextEncoder
from support import formulas
from support.models import random_texts, shaken

pytestmark = pytest.mark.usefixtures("either_path")

WIDE = [[3, 14, 1, 9, 20], [12, 5, 17, 2, 8], [7, 19, 4, 11, 6], [16, 10, 13, 18, 15]]
SMALL = [[1, 4], [3, 2]]


def array(tensor):
    return tensor.detach().double().numpy()


def text_encoder(encoder, dim=6):
    torch.manual_seed(0)
    return shaken(TextEncoder(vocab_size=290, tuned_rows=284, dim=dim, encoder=encoder))


def as_matrix(cells):
    return nn.MatchMatrix(cells, torch.eye(cells.shape[2]).repeat(len(cells), 1, 1), lambda raw: raw)


def pool(pooling, cells, row_mask, column_mask):
    return pooling(as_matrix(cells), SimpleNamespace(mask=row_mask), SimpleNamespace(mask=column_mask))


def cells_with_holes(seed):
    """Negative cells, with padding that would win every maximum."""
    generator = torch.Generator().manual_seed(seed)
    masks = [
        torch.rand(12, size, generator=generator) < torch.linspace(0, 1, 12)[:, None] for size in (23, 17)
    ]
    for mask in masks:
        mask[:, -1] = True
    real = masks[0][:, :, None] & masks[1][:, None]
    return torch.where(real, -torch.rand(real.shape, generator=generator), 9.0), *masks


@pytest.mark.parametrize(("blocks", "length", "expected"), [(4, 20, [15, 10, 5, 1]), (3, 7, [5, 4, 1])])
def test_dynamic_k(blocks, length, expected):
    assert [
        int(dynamic_k(torch.tensor(length), block, blocks, 4)) for block in range(1, blocks + 1)
    ] == expected


@pytest.mark.parametrize(
    ("values", "expected"), [([1, 9, 3, 7], [9, 7]), ([5, 2, 8, 6], [8, 6]), ([5, 9, 5, 1], [5, 9])]
)
def test_k_max_keeps_the_order_and_the_earlier_of_equals(values, expected):
    sequence = torch.tensor([*values, 99.0])[None, :, None]
    assert k_max(sequence, torch.tensor([4]), torch.tensor([2]), 3).flatten().tolist() == [*expected, 0]


@pytest.mark.parametrize(("blocks", "expected"), [(2, [15, 27, 59]), (4, [31, 45, 87])])
def test_number_of_g_phrases(blocks, expected):
    phrases = text_encoder(nn.GPCNN(blocks))(random_texts([1, 7, 20]))
    assert phrases.mask.sum(dim=1).tolist() == expected


@pytest.mark.parametrize(
    ("blocks", "width", "alpha"), [(1, 5, 4), (2, 5, 4), (3, 3, 2), (4, 5, 4), (3, 1, 4)]
)
def test_gpcnn_follows_its_formulas(blocks, width, alpha):
    lengths = [1, 2, *np.random.default_rng(blocks).integers(3, 30, 6).tolist()]
    encoder, texts = text_encoder(nn.GPCNN(blocks, width, alpha)), random_texts(lengths)
    # No token twice: rounding would decide between equal windows.
    texts.ids = (torch.randperm(289)[: texts.ids.numel()] + 1).view_as(texts.ids) * (texts.ids > 0)
    layers = [(array(layer.weight), array(layer.bias)) for layer in encoder.encoder.convolutions]
    phrases = encoder(texts)
    for row, length in enumerate(lengths):
        expected = formulas.g_phrases(array(encoder.embedding(texts.ids[row, :length])), layers, alpha)
        assert_allclose(array(phrases.vectors[row, phrases.mask[row]]), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("match", "formula"),
    [
        (nn.DirectSim, lambda m, x, y: np.exp(-((x - y) ** 2).sum() / (2 * 2))),
        (nn.IndirectSim, lambda m, x, y: formulas.sigmoid(x @ array(m.transform) @ y + array(m.bias))),
        (nn.Concat, lambda m, x, y: formulas.sigmoid(array(m.weight).ravel() @ [*x, *y] + array(m.bias))),
        (nn.Cosine, lambda m, x, y: x @ y / np.linalg.norm(x) / np.linalg.norm(y)),
    ],
)
def test_match_features_follow_their_formulas(match, formula):
    torch.manual_seed(0)
    match, a, b = match(), torch.randn(1, 7, 4), torch.randn(1, 5, 4)
    match.build(4)
    matrix = shaken(match)(a, b)
    expected = formulas.every_pair(lambda x, y: formula(match, x, y), array(a[0]), array(b[0]))
    assert_allclose(array(matrix.squash(matrix.raw())[0]), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("pooling", "cells", "expected"),
    [
        (nn.GridPooling, WIDE, [[3, 14, 20], [12, 17, 8], [16, 19, 18]]),
        (nn.GridPooling, SMALL, [[1, 4, 1], [3, 2, 3], [1, 4, 1]]),
        (nn.PhrasePooling, WIDE, [[20, 16, 17], [19, 19, 17], [18, 18, 14]]),
        (nn.PhrasePooling, SMALL, [[4, 3, 3], [4, 1, 1], [2, 2, 4]]),
    ],
)
def test_pooling_examples(pooling, cells, expected):
    cells = torch.tensor([cells], dtype=torch.float32)
    masks = (torch.ones(1, size, dtype=torch.bool) for size in cells.shape[1:])
    assert pool(pooling(3), cells, *masks)[0].tolist() == expected


@pytest.mark.parametrize("size", [1, 3, 8, 20])
@pytest.mark.parametrize(
    ("pooling", "formula"), [(nn.GridPooling, formulas.grid_pool), (nn.PhrasePooling, formulas.phrase_pool)]
)
def test_pooling_follows_its_formula_and_ignores_padding(pooling, formula, size):
    cells, rows, columns = cells_with_holes(size)
    for pair, pooled in enumerate(pool(pooling(size), cells, rows, columns)):
        assert_allclose(array(pooled), formula(array(cells[pair, rows[pair]][:, columns[pair]]), size))


def test_best_matches_ignore_padding():
    cells, rows, columns = cells_with_holes(0)
    for pair, (of_rows, of_columns) in enumerate(
        zip(*best_matches(as_matrix(cells), rows, columns), strict=True)
    ):
        real = array(cells[pair, rows[pair]][:, columns[pair]])
        assert_allclose(array(of_rows[rows[pair]]), real.max(axis=1))
        assert_allclose(array(of_columns[columns[pair]]), real.max(axis=0))


def test_mfcnn_follows_its_formula():
    torch.manual_seed(0)
    head, pooled = nn.MFCNN(blocks=3, channels=2), torch.rand(1, 7, 7)
    head.build((7, 7), 0, 1)
    maps = array(pooled)
    for block in head.convolutions:
        maps = formulas.mfcnn_block(maps, array(block.weight), array(block.bias), head.pool)
    assert_allclose(array(head.feature_maps(pooled)[0]), maps, atol=1e-5)


def test_shared_runs_follow_their_definition():
    a, b = random_texts([1, 30, 9, 40], seed=1), random_texts([40, 30, 1, 25], seed=2)
    encode = text_encoder(nn.PhraseSums())
    b.ids[1, 3:9] = a.ids[1, 20:26]
    for own, other, shared in zip((a, b), (b, a), shared_runs(encode(a), encode(b)), strict=True):
        assert shared[1, :, -1].sum() >= 3
        for pair, end, length in np.ndindex(4, own.ids.shape[1], LONGEST_RUN):
            tokens = [text.ids[pair, : text.lengths[pair]].tolist() for text in (own, other)]
            assert shared[pair, end, length] == formulas.shared_run(*tokens, end, length + 1)


def test_phrase_sums_add_up_the_tokens_that_their_spans_name():
    encoder = text_encoder(nn.PhraseSums(longest=5))
    phrases = encoder(random_texts([7, 9]))
    weighted = phrases.words[0] * encoder.encoder.weights(phrases.words[0])[:, None]
    for level, position in np.ndindex(4, 7):
        start, end = encoder.encoder.span(level, position, 7)
        assert end - start == level + 2 or start == 0 or end == 7
        torch.testing.assert_close(
            phrases.vectors[0, 9 * (level + 1) + position], weighted[start:end].sum(dim=0)
        )


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_dropout_drops_its_share_and_keeps_the_mean(share, either_path):
    torch.manual_seed(0)
    values = torch.ones(25_001, 4)[:, :3]
    dropped = dropout(values, share, True)
    assert_allclose((dropped == 0).float().mean(dim=0), share, atol=0.01)
    assert_allclose(dropped.unique(), [0, 1 / (1 - share)], rtol=1e-6)
    assert torch.equal(dropout(values, share, False), values)


def test_the_tcn_cannot_see_the_future():
    encoder, words = text_encoder(nn.TCN(), dim=16).encoder, torch.randn(1, 12, 16, requires_grad=True)
    [(states, _)], _ = encoder(words, torch.tensor([12]))
    for position in range(12):
        (gradient,) = torch.autograd.grad(states[0, position].sum(), words, retain_graph=True)
        assert (gradient[0].abs().sum(dim=1) > 0).tolist() == [seen <= position for seen in range(12)]


def test_recurrent_sentence_vectors_are_the_last_true_states():
    texts = random_texts([4, 9])
    lstm, bilstm = text_encoder(nn.LSTM()), text_encoder(nn.BiLSTM())
    words = lstm.embedding(texts.ids[:1, :4])
    torch.testing.assert_close(lstm(texts).chunk[0], lstm.encoder.lstm(words)[0][0, -1])
    words, parts = bilstm.embedding(texts.ids[:1, :4]), bilstm.encoder
    last = torch.cat([parts.forwards(words)[0][0, -1], parts.backwards(words.flip(1))[0][0, -1]])
    torch.testing.assert_close(bilstm(texts).chunk[0], parts.project(last))
