"""How every kernel is compiled."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from numba import config, njit
from numba.extending import register_jitable

from mgcnn.kernels.arrays import round_up
from mgcnn.kernels.sources import source_digest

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


def kernel(function: Function) -> Function:
    """For Python to call. It is compiled at the first call, and the machine code is kept on disk."""
    # Numba's cache watches only the kernel's own file, not those of the routines it calls.
    function.__qualname__ += "_" + source_digest()
    with jit_enabled():
        try:
            compiled: Any = njit(function, cache=True, nogil=True, **OPTIONS)
        except RuntimeError:  # no folder is writable, as in a read-only container
            compiled = njit(function, nogil=True, **OPTIONS)
    return jit_enabled()(compiled) if config.DISABLE_JIT else compiled


def routine(function: Function) -> Function:
    """For compiled code to call."""
    return register_jitable(no_cfunc_wrapper=True, **OPTIONS)(function)


def inlined(function: Function) -> Function:
    """A routine that returns part of an array, which Numba otherwise allows only with its runtime."""
    with jit_enabled():
        return njit(function, inline="always")


routine(round_up)
