"""Arrays as the kernels want them."""

import ctypes
import math
from collections.abc import Callable

import numpy as np

SIMD_WIDTH = 8
WIDE = 2 * SIMD_WIDTH  # one register of AVX-512, and one cache line
TILE = 8  # rows that `product` works on together
_CACHE_LINE = 64  # bytes
_BYTES = ctypes.c_char * 0


def round_up(count: int) -> int:
    """To whole SIMD vectors and tiles."""
    return (count + SIMD_WIDTH - 1) // SIMD_WIDTH * SIMD_WIDTH


def address(array: np.ndarray) -> int:
    """Of a contiguous array. NumPy's own way takes three times as long."""
    assert array.flags.c_contiguous
    return ctypes.addressof(_BYTES.from_buffer(array.data)) if array.flags.writeable else array.ctypes.data


def empty(*shape: int) -> np.ndarray:
    return _aligned(np.empty, shape)


def zeros(*shape: int) -> np.ndarray:
    return _aligned(np.zeros, shape)


def _aligned(allocate: Callable[..., np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """Floats that start at a cache line. Vectors that straddle two slow a product by a sixth."""
    memory = allocate(4 * math.prod(shape) + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, np.float32, memory, -address(memory) % _CACHE_LINE)


def pad_to_vectors(values: np.ndarray) -> np.ndarray:
    """A copy in fp32, with the last axis filled with zeros to whole SIMD vectors."""
    padded = zeros(*values.shape[:-1], round_up(values.shape[-1]))
    padded[..., : values.shape[-1]] = values
    return padded


def as_table(values: np.ndarray) -> np.ndarray:
    """`pad_to_vectors` for many rows that are only read. It may return `values` itself, unaligned."""
    return (
        pad_to_vectors(values) if values.shape[-1] % SIMD_WIDTH else np.ascontiguousarray(values, np.float32)
    )
