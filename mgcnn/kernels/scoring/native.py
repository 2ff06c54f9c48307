"""Calling the scoring kernels without Numba, which takes longer to import than all else that scoring needs.

Numba compiles a kernel once, to an object file that later runs load by themselves. So these kernels allocate
nothing: their callers give them `scratch` memory.
"""

import math
import struct
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

_CACHE_LINE = 64

_functions: dict[tuple[str, str], Callable[[bytes], None]] = {}
_loading = threading.Lock()


def call(kernel: str, *arguments: Any) -> None:
    """Run `module.function` of this package on arrays, numbers and tuples of them. It releases the GIL."""
    codes: list[str] = []
    fields: list[float] = []
    _flatten(arguments, codes, fields)
    layout = "".join(codes)
    with _loading:
        if (kernel, layout) not in _functions:
            from mgcnn.kernels.scoring.loader import load_kernel

            _functions[kernel, layout] = load_kernel(kernel, layout, arguments)
    _functions[kernel, layout](struct.pack(layout, *fields))


def scratch(*shape: int) -> np.ndarray:
    """Floats of any value, which start at a cache line."""
    size = 4 * math.prod(shape)
    memory = np.empty(size + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, np.float32, memory, -memory.ctypes.data % _CACHE_LINE)


def _flatten(values: tuple, codes: list[str], fields: list[float]) -> None:
    """As Numba lays a tuple out in memory."""
    for value in values:
        if isinstance(value, np.ndarray):
            assert value.flags.c_contiguous
            codes.append(f"{5 + 2 * value.ndim}q")
            fields += 0, 0, value.size, value.itemsize, value.ctypes.data, *value.shape, *value.strides
        elif isinstance(value, tuple):
            _flatten(value, codes, fields)
        else:
            codes.append("d" if isinstance(value, float) else "q")
            fields.append(value)
