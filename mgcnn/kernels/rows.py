"""Loops over one row of floats."""

import numpy as np

from mgcnn.kernels.jit import routine
from mgcnn.kernels.simd import SIMD_WIDTH, address, load, multiply_add, splat, store, total


@routine
def clear(values: np.ndarray, start: int, end: int) -> None:
    """In whole SIMD vectors."""
    for at in range(start, end, SIMD_WIDTH):
        store(values, at, splat(0.0))


@routine
def copy(out: np.ndarray, at: int, source: np.ndarray, start: int, count: int) -> None:
    last = count - SIMD_WIDTH
    if last < 0:
        for lane in range(count):
            address(out, at + lane)[0] = address(source, start + lane)[0]
    else:
        for lane in range(0, last, SIMD_WIDTH):
            store(out, at + lane, load(source, start + lane))
        store(out, at + last, load(source, start + last))


@routine
def add(out: np.ndarray, at: int, source: np.ndarray, start: int, count: int) -> None:
    whole = count & -SIMD_WIDTH
    for lane in range(0, whole, SIMD_WIDTH):
        store(out, at + lane, load(out, at + lane) + load(source, start + lane))
    for lane in range(whole, count):
        address(out, at + lane)[0] += address(source, start + lane)[0]


@routine
def dot(a: np.ndarray, at: int, b: np.ndarray, start: int, count: int) -> float:
    """Of whole SIMD vectors."""
    sums = splat(0.0)
    for lane in range(0, count, SIMD_WIDTH):
        sums = multiply_add(load(a, at + lane), load(b, start + lane), sums)
    return total(sums)
