"""Arrays as the kernels want them."""

import ctypes
import math

import numpy as np

SIMD_WIDTH = 8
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
    """Uninitialised floats that start at a cache line."""
    memory = np.empty(4 * math.prod(shape) + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, np.float32, memory, -address(memory) % _CACHE_LINE)


def zeros(*shape: int) -> np.ndarray:
    return np.zeros(shape, np.float32)


def pad_to_vectors(values: np.ndarray) -> np.ndarray:
    """In fp32, with the last axis filled with zeros to whole SIMD vectors."""
    width = values.shape[-1]
    if width % SIMD_WIDTH == 0:
        return np.ascontiguousarray(values, np.float32)
    padded = zeros(*values.shape[:-1], round_up(width))
    padded[..., :width] = values
    return padded
