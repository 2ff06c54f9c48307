"""From tokens to logits in one call, since for one pair each call from Python costs as much as the model."""

import math

import numpy as np

from mgcnn.kernels.constants import COPY_LOGIT, FEATURE_SCALE, LONGEST_IDIOM, NEUTRAL_COSINE, TINY_SQUARE
from mgcnn.kernels.forward import alignment, association, mfcnn, paper
from mgcnn.kernels.forward.words import text_ids
from mgcnn.kernels.jit import routine
from mgcnn.kernels.layouts import PackedTexts
from mgcnn.kernels.linear import product, tanh
from mgcnn.kernels.rows import clear
from mgcnn.kernels.scoring.perceptron import Perceptron
from mgcnn.kernels.simd import SIMD_WIDTH, load, maximum, splat, store
from mgcnn.vocabulary.typos import COLUMNS, EXACT, FRAGMENT, INITIAL, LETTERS

_TEXTS_AT_ONCE = 32  # so that their pools stay in the cache


@routine
def recommended(
    logits: np.ndarray, model: tuple, texts: PackedTexts, pairs: np.ndarray, memory: tuple
) -> None:
    weights, channel, head, symmetric, prior, letters, typo_bonus, copies_match = model
    sides, wholes, aligning, associating, layers, counts = memory
    alignment.compare(sides, wholes, weights, texts, pairs, aligning)
    if channel[2]:
        _associate(sides, channel, texts, pairs, associating)
    for pair in range(len(pairs) * symmetric):
        for k in range(sides.shape[2]):
            a, b = sides[pair, 0, k], sides[pair, 1, k]
            sides[pair, 0, k], sides[pair, 1, k] = (a + b) / 2, abs(a - b)
    _perceptron(head, (sides, layers[0], layers[1]), len(pairs))
    for pair in range(len(pairs)):
        added = prior * (wholes[pair, 0] - NEUTRAL_COSINE)
        if len(letters):
            first, second = text_ids(texts, pairs[pair, 0]), text_ids(texts, pairs[pair, 1])
            added += typo_bonus * _is_typo(first, second, letters, counts)
        for k in range(logits.shape[1]):
            logits[pair, k] = logit = layers[1][pair, k] + added
            if copies_match:
                gap = COPY_LOGIT - logit
                softplus = max(gap, 0) + math.log1p(math.exp(-abs(gap)))
                logits[pair, k] = COPY_LOGIT - (1 - wholes[pair, 1]) * softplus


@routine
def _associate(
    sides: np.ndarray, channel: tuple, texts: PackedTexts, pairs: np.ndarray, memory: tuple
) -> None:
    """Each side's last feature: the cosine of its cue with the other's response."""
    detected, layers, size = channel
    for start in range(0, len(texts.spans), _TEXTS_AT_ONCE):
        some = PackedTexts(texts.ids, texts.spans[start : start + _TEXTS_AT_ONCE])
        association.pool_texts(memory[0], detected, some)
        _perceptron(layers, (memory[0], memory[1], memory[2][start:]), len(some.spans))
    for pair in range(len(pairs)):
        for side in range(2):
            cues, responses = memory[2][pairs[pair, side]], memory[2][pairs[pair, 1 - side], size:]
            both, first, second = 0.0, TINY_SQUARE, TINY_SQUARE
            for k in range(size):
                both += cues[k] * responses[k]
                first += cues[k] ** 2
                second += responses[k] ** 2
            sides[pair, side, -1] = FEATURE_SCALE * both / math.sqrt(first * second)


@routine
def _is_typo(a: np.ndarray, b: np.ndarray, letters: np.ndarray, counts: np.ndarray) -> bool:
    """As `mgcnn.nn.typos.differ_by_a_typo` defines it."""
    clear(counts, 0, COLUMNS)
    for sign, ids in ((1, a), (-1, b)):
        for token in ids:
            for k in range(COLUMNS):
                counts[k] += np.float32(sign) * letters[token, k]
    net = gross = 0.0
    for k in range(LETTERS):
        net, gross = net + counts[k], gross + abs(counts[k])
    same_rest = counts[EXACT] == 0 and (net == 0 or counts[INITIAL] == 0)
    misspelled = counts[FRAGMENT] != 0 or (abs(net) == 1 and len(a) == len(b))
    return gross + abs(net) <= 2 and same_rest and misspelled


@routine
def papers(logits: np.ndarray, model: tuple, texts: PackedTexts, pairs: np.ndarray, memory: tuple) -> None:
    encoder, match, beta_or_bias, symmetric, blocks, head = model
    pooled, matching, maps, padded, sums, layers = memory
    count, size = len(pairs), match.size
    paper.pool_matches(pooled, encoder, match, texts, pairs, matching)
    setting, one = np.float32(beta_or_bias), np.float32(1)
    for pair in range(count):
        for cell in range(size * size):
            raw = pooled[pair, cell]
            pooled[pair, cell] = (
                math.exp(raw / setting) if match.gaussian else one / (one + math.exp(-raw - setting))
            )
        for cell in range(size * size * symmetric):  # the other order has the same cells in other places
            pooled[count + pair, cell] = pooled[
                pair, cell % size * size + cell // size if match.grid else cell ^ 1
            ]
    for block in range(len(blocks)):
        mfcnn.apply(maps[block + 1], blocks[block], maps[block], padded[block], sums[block], maps[0][:0])
    _perceptron(head, layers, len(pooled))
    for pair in range(count):
        for k in range(logits.shape[1]):
            logits[pair, k] = (layers[2][pair, k] + layers[2][pair + count * symmetric, k]) / 2


@routine
def _perceptron(model: Perceptron, memory: tuple, rows: int) -> None:
    (inputs, hidden, out), (inner, inner_bias), (outer, outer_bias) = memory, model.inner, model.outer
    product(hidden, inputs, rows, inner.shape[1], inner, inner.shape, inner_bias, 0)
    if model.uses_tanh:
        tanh(hidden, rows * hidden.shape[1])
    else:
        for at in range(0, rows * hidden.shape[1], SIMD_WIDTH):
            store(hidden, at, maximum(splat(0.0), load(hidden, at)))
    product(out, hidden, rows, hidden.shape[1], outer, outer.shape, outer_bias, 0)


@routine
def mark_idioms(marked: np.ndarray, idioms: tuple, texts: PackedTexts) -> None:
    """A token in an idiom gets the number of its cell in `Idioms.tokens`, counted on from the vocabulary."""
    keys, can_end = idioms
    for text in range(len(texts.spans)):
        for end in range(texts.spans[text, 0], texts.spans[text, 1]):
            marked[end] = key = np.int64(texts.ids[end])
            for back in range(1, min(LONGEST_IDIOM, end - texts.spans[text, 0] + 1) * can_end[key]):
                key += texts.ids[end - back] * len(can_end) ** back
                idiom, end_of_range = 0, len(keys)
                while end_of_range - idiom > 1:  # np.searchsorted needs Numba's runtime
                    middle = (idiom + end_of_range) // 2
                    idiom, end_of_range = (middle, end_of_range) if keys[middle] <= key else (idiom, middle)
                if keys[idiom] == key:
                    for step in range(back + 1):
                        cell = len(can_end) + LONGEST_IDIOM * (idiom + 1) - 1 - step
                        marked[end - step] = max(marked[end - step], cell)
