"""How every kernel is compiled."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeVar

from numba import njit

Function = TypeVar("Function", bound=Callable)


def kernel(function: Function) -> Function:
    """Compile at the first call, and keep the machine code on disk."""
    # Numba watches only the kernel's own file, not those of the kernels it calls. It files code by this name.
    function.__qualname__ += "_" + _source_digest(Path(function.__code__.co_filename).parent)
    try:
        return njit(function, cache=True, nogil=True, error_model="numpy")
    except RuntimeError:  # no folder is writable, as in a read-only container
        return njit(function, nogil=True, error_model="numpy")


@cache
def _source_digest(folder: Path) -> str:
    """Of all that a kernel in `folder` may call: the files there, and the shared ones."""
    files = sorted({*folder.glob("*.py"), *Path(__file__).parent.glob("*.py")})
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:12]
