"""Passing arrays between PyTorch and the kernels, and the loops that many kernels share.

Positions count floats from an array's start, whatever its shape.
"""

import numpy as np
import torch
from torch import Tensor

from mgcnn.kernels.jit import kernel, routine
from mgcnn.kernels.simd import SIMD_WIDTH, address, load, multiply_add, splat, store, total


def plain(tensor: Tensor) -> np.ndarray:
    """Contiguous, and in fp32 if it holds floats. It may share the tensor's memory."""
    if tensor.dtype != torch.float32 and tensor.is_floating_point():
        tensor = tensor.float()
    return tensor.contiguous().numpy(force=True)


def empty(*shape: int) -> np.ndarray:
    return np.empty(shape, np.float32)


def zeros(*shape: int) -> np.ndarray:
    return np.zeros(shape, np.float32)


def whole_vectors(count: int) -> int:
    return count + -count % SIMD_WIDTH


def multiply(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """On PyTorch's threads. With `out`, autocast leaves it in fp32."""
    out = empty(len(left), right.shape[1])
    torch.mm(torch.from_numpy(left), torch.from_numpy(right), out=torch.from_numpy(out))
    return out


@routine
def add_scaled(out: np.ndarray, at: int, factor: float, source: np.ndarray, start: int, count: int) -> None:
    whole, scale = count & -SIMD_WIDTH, np.float32(factor)
    for lane in range(0, whole, SIMD_WIDTH):
        store(out, at + lane, multiply_add(splat(scale), load(source, start + lane), load(out, at + lane)))
    for lane in range(whole, count):
        address(out, at + lane)[0] += scale * address(source, start + lane)[0]


@routine
def copy_scaled(out: np.ndarray, at: int, factor: float, source: np.ndarray, start: int, count: int) -> None:
    scale, last = np.float32(factor), count - SIMD_WIDTH
    if last < 0:
        for lane in range(count):
            address(out, at + lane)[0] = scale * address(source, start + lane)[0]
    else:
        for lane in range(0, last, SIMD_WIDTH):
            store(out, at + lane, splat(scale) * load(source, start + lane))
        store(out, at + last, splat(scale) * load(source, start + last))


@routine
def fill(out: np.ndarray, at: int, value: float, count: int) -> None:
    part = address(out, at)
    for lane in range(count):
        part[lane] = value


@routine
def dot(a: np.ndarray, at: int, b: np.ndarray, start: int, count: int) -> float:
    """Of whole SIMD vectors."""
    even = odd = splat(0.0)
    for lane in range(0, count, SIMD_WIDTH):
        even, odd = odd, multiply_add(load(a, at + lane), load(b, start + lane), even)
    return total(even + odd)


@kernel
def add_rows(out: np.ndarray, places: np.ndarray, source: np.ndarray, rows: np.ndarray) -> None:
    """out[places] += source[rows], where places may repeat."""
    dim = out.shape[1]
    for i in range(len(places)):
        add_scaled(out, places[i] * dim, 1.0, source, rows[i] * dim, dim)
