"""Calling the kernels without Numba, which takes longer to import than all else that scoring needs.

Numba compiles a kernel once, to an object file that later runs load by themselves.
"""

import struct
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

_functions: dict[tuple[str, str], Callable[[bytes], None]] = {}
_loading = threading.Lock()


def call(kernel: str, *arguments: Any) -> None:
    """Run a routine, named from `mgcnn.kernels` on, on arrays, numbers and tuples of them."""
    codes: list[str] = []
    fields: list[float] = []
    _flatten(arguments, codes, fields)
    layout = "".join(codes)
    with _loading:
        if (kernel, layout) not in _functions:
            from mgcnn.kernels.loader import load_kernel

            _functions[kernel, layout] = load_kernel(kernel, layout, arguments)
    _functions[kernel, layout](struct.pack(layout, *fields))


def _flatten(values: tuple, codes: list[str], fields: list[float]) -> None:
    """As Numba lays a tuple out in memory."""
    for value in values:
        if isinstance(value, np.ndarray):
            assert value.flags.c_contiguous
            codes.append(f"0{value.dtype.char}{5 + 2 * value.ndim}q")  # the type packs to nothing
            fields += 0, 0, value.size, value.itemsize, value.ctypes.data, *value.shape, *value.strides
        elif isinstance(value, tuple):
            _flatten(value, codes, fields)
        else:
            codes.append("d" if isinstance(value, float) else "q")
            fields.append(value)
