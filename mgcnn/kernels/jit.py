"""How every kernel is compiled."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from numba import config, njit
from numba.extending import register_jitable

from mgcnn.kernels.arrays import round_up

Function = TypeVar("Function", bound=Callable)

# With its runtime, Numba counts references to the arrays at every call, which outweighs a short loop.
OPTIONS = {"error_model": "numpy", "_nrt": False}


@contextmanager
def jit_enabled() -> Iterator[None]:
    """Set NUMBA_DISABLE_JIT aside. It is for debugging a user's own code, and SIMD has no form in Python."""
    disabled, config.DISABLE_JIT = config.DISABLE_JIT, False
    try:
        yield
    finally:
        config.DISABLE_JIT = disabled


def routine(function: Function) -> Function:
    """For `native.call`, or other routines, to call."""
    return register_jitable(no_cfunc_wrapper=True, **OPTIONS)(function)


def inlined(function: Function) -> Function:
    """A routine that returns part of an array, which Numba otherwise allows only with its runtime."""
    with jit_enabled():
        return njit(function, inline="always")


routine(round_up)
