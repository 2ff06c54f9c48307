"""Calling the kernels without Numba, which takes longer to import than all else that scoring needs.

Numba compiles a kernel once, to an object file that later runs load by themselves.
"""

import struct
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from mgcnn.kernels.arrays import address

_functions: dict[tuple[str, str], Callable[[bytes], None]] = {}
_loading = threading.Lock()
_ARRAYS = [struct.Struct(f"16x{3 + 2 * dimensions}q") for dimensions in range(5)]


def call(kernel: str, *arguments: Any) -> None:
    """Run a routine, named from `mgcnn.kernels` on, on arrays, numbers and tuples of them."""
    bind(kernel, *arguments)()


def bind(kernel: str, *arguments: Any) -> Callable[[], None]:
    """That call, ready to be made again and again, on whatever its arrays then hold."""
    layout, block = _pack(arguments)
    if (kernel, layout) not in _functions:
        with _loading:
            from mgcnn.kernels.loader import load_kernel

            if (kernel, layout) not in _functions:
                _functions[kernel, layout] = load_kernel(kernel, layout, arguments)
    function = _functions[kernel, layout]
    return lambda _kept_alive=arguments: function(block)  # type: ignore[misc]


def _pack(values: tuple) -> tuple[str, bytes]:
    """Their types, and their bytes as Numba lays a tuple out in memory."""
    layout, block = "", b""
    for value in values:
        if isinstance(value, np.ndarray):
            data = _ARRAYS[value.ndim].pack(
                value.size, value.itemsize, address(value), *value.shape, *value.strides
            )
            kind = f"{value.dtype.char}{value.ndim}"
        elif isinstance(value, tuple):
            kind, data = _pack(value)
        else:
            data = struct.pack(kind := "d" if isinstance(value, float) else "q", value)
        layout, block = layout + kind, block + data
    return layout, block
