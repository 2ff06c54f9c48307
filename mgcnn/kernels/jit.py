"""How every kernel is compiled."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from numba import njit

from mgcnn.kernels.sources import source_digest

Function = TypeVar("Function", bound=Callable)

# With its runtime, Numba counts references to the arrays at every call, which outweighs a short loop.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False}


def kernel(function: Function) -> Function:
    """Compile at the first call, and keep the machine code on disk. The caller gives it all its memory."""
    # Numba watches only the kernel's own file, not those of the kernels it calls. It files code by this name.
    function.__qualname__ += "_" + source_digest(Path(function.__code__.co_filename).parent)
    try:
        return njit(function, cache=True, **_OPTIONS)
    except RuntimeError:  # no folder is writable, as in a read-only container
        return njit(function, **_OPTIONS)


def routine(function: Function) -> Function:
    """A kernel that only compiled code calls. Without a wrapper for Python, it compiles much sooner."""
    return njit(function, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)
