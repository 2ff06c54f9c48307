"""How every kernel is compiled."""

from collections.abc import Callable
from typing import TypeVar

from numba import njit

Function = TypeVar("Function", bound=Callable)


def kernel(function: Function) -> Function:
    """Compile at the first call, and keep the machine code on disk."""
    try:
        return njit(function, cache=True, nogil=True, error_model="numpy")
    except RuntimeError:  # no folder is writable, as in a read-only container
        return njit(function, nogil=True, error_model="numpy")
