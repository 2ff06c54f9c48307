"""Small matrix products and activations on flat fp32 buffers."""

from typing import Any

import numpy as np

from mgcnn.kernels.arrays import TILE, WIDE
from mgcnn.kernels.jit import routine
from mgcnn.kernels.loader import host_cpu
from mgcnn.kernels.simd import (
    SIMD_WIDTH,
    load,
    load_columns,
    load_wide,
    maximum,
    minimum,
    multiply_add,
    splat,
    spread,
    spread_wide,
    store,
)

_HAS_WIDE_REGISTERS = "+avx512f" in host_cpu()[1]


@routine
def product(
    out: np.ndarray,
    left: np.ndarray,
    rows: int,
    stride: int,
    right: np.ndarray,
    shape: tuple,
    bias: np.ndarray,
    jump: int,
) -> None:
    """out[rows, columns] = left @ right + bias, where `right` has the `shape` [runs, depth, columns].

    Row i of the left matrix is `runs` runs of `depth` floats, `jump` apart, from `left[i * stride]` on. Rows
    may overlap, so a convolution needs no copy. Both buffers must have room for whole tiles of rows.
    `bias` is one row for all, or a matrix, which may be `out`.
    """
    runs, depth, columns = shape

    def four_rows(load: Any, row: int, column: int) -> tuple:
        step = columns * (bias.ndim - 1)
        at = row * step + column
        return load(bias, at), load(bias, at + step), load(bias, at + 2 * step), load(bias, at + 3 * step)

    def strip(load: Any, spread: Any, start: int, end: int, column: int, across: int, down: int) -> None:
        """Two sets of four sums stay in registers. The second lies `across` or `down` from the first."""
        for row in range(start, end, TILE // 2 + down):
            s0, s1, s2, s3 = four_rows(load, row, column)
            t0, t1, t2, t3 = four_rows(load, row + down, column + across)
            for run in range(runs):
                for k in range(depth):
                    at, place = row * stride + run * jump + k, (run * depth + k) * columns + column
                    first, second = load(right, place), load(right, place + across)
                    s0 = multiply_add(spread(left, at), first, s0)
                    t0 = multiply_add(spread(left, at + down * stride), second, t0)
                    s1 = multiply_add(spread(left, at + stride), first, s1)
                    t1 = multiply_add(spread(left, at + (down + 1) * stride), second, t1)
                    s2 = multiply_add(spread(left, at + 2 * stride), first, s2)
                    t2 = multiply_add(spread(left, at + (down + 2) * stride), second, t2)
                    s3 = multiply_add(spread(left, at + 3 * stride), first, s3)
                    t3 = multiply_add(spread(left, at + (down + 3) * stride), second, t3)
            for line, (s, t) in enumerate(((s0, t0), (s1, t1), (s2, t2), (s3, t3))):
                store(out, (row + line) * columns + column, s)
                store(out, (row + line + down) * columns + column + across, t)

    # With AVX-512, whole tiles go 16 columns at a time. Every sum is added up in the same order.
    wide_rows = (rows + TILE // 2 - 1) // TILE * TILE if _HAS_WIDE_REGISTERS else 0
    for column in range(0, columns - SIMD_WIDTH, WIDE):
        strip(load_wide, spread_wide, 0, wide_rows, column, 0, TILE // 2)
        strip(load, spread, wide_rows, rows, column, SIMD_WIDTH, 0)
    if columns % WIDE:
        strip(load, spread, 0, rows, columns - SIMD_WIDTH, 0, TILE // 2)


@routine
def transpose(
    out: np.ndarray, out_stride: int, source: np.ndarray, stride: int, rows: int, columns: int
) -> None:
    """In whole tiles, for which both buffers must have room."""
    for row in range(0, rows, SIMD_WIDTH):
        for column in range(0, columns, SIMD_WIDTH):
            for line, values in enumerate(load_columns(source, row * stride + column, stride)):
                store(out, (column + line) * out_stride + row, values)


@routine
def tanh(values: np.ndarray, count: int) -> None:
    """In place, on whole SIMD vectors: Lambert's continued fraction, cut where it is as good as fp32."""
    for at in range(0, count, SIMD_WIDTH):
        x = minimum(maximum(load(values, at), splat(-9.0)), splat(9.0))
        square = x * x
        odd = even = splat(0.0)
        for coefficient in _NUMERATOR:
            odd = multiply_add(odd, square, splat(coefficient))
        for coefficient in _DENOMINATOR:
            even = multiply_add(even, square, splat(coefficient))
        store(values, at, x * odd / even)


def _lambert(terms: int) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """tanh(x) / x = 1 / (1 + x² / (3 + x² / (5 + …))) as two polynomials in x², highest power first."""
    top, bottom = np.poly1d([0.0]), np.poly1d([1.0])
    for term in range(terms, 0, -1):
        top, bottom = bottom, (2 * term - 1) * bottom + np.poly1d([1.0, 0.0]) * top
    return tuple(top.coeffs / bottom(0)), tuple(bottom.coeffs / bottom(0))


_NUMERATOR, _DENOMINATOR = _lambert(14)
