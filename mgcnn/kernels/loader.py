"""Keeping a kernel's object code on disk, and loading it."""

import ctypes
import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
from llvmlite import binding as llvm

from mgcnn.cache import cache_root, digest

_ENTRY = "entry"
# Numba's calling convention: a status from the addresses of the result, of an exception and of the arguments.
_Entry = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)


def _host_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        *host_cpu(), opt=3, jit=True
    )


def host_cpu() -> tuple[str, str]:
    try:
        return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM can't list them on every system
        return llvm.get_host_cpu_name(), ""


@cache
def source_digest() -> str:
    files = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()


def load_kernel(kernel: str, layout: str, arguments: tuple) -> Callable[[bytes], None]:
    key = digest(source_digest(), layout, llvmlite.__version__, *host_cpu())
    name = f"{kernel}-{llvm.get_process_triple()}-{key}.o"
    code = _read(name)
    if code is None:
        from mgcnn.kernels.compiler import compile_entry, object_code

        entry = compile_entry(kernel, arguments)
        if (code := object_code(entry, _ENTRY, _host_machine())) is None:
            return lambda block: entry.ctypes(block)  # `entry` keeps the code alive
        _write(name, code)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _host_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    function = _Entry(engine.get_function_address(_ENTRY))
    engine.detach()  # its code lives as long as the process

    def run(block: bytes) -> None:
        unused = ctypes.byref(ctypes.c_void_p())
        if function(unused, unused, block):
            raise RuntimeError(f"the kernel {kernel} failed")

    return run


def _folders() -> list[Path]:
    """Beside the package comes before the user's cache, so that whoever installs it can compile for all."""
    chosen = [Path(folder) / "mgcnn" for folder in [os.environ.get("NUMBA_CACHE_DIR")] if folder]
    folders = [*chosen, Path(__file__).with_name("__pycache__")]
    with suppress(RuntimeError):  # a user with no home
        folders.append(cache_root() / "kernels")
    return folders


def _read(name: str) -> bytes | None:
    for folder in _folders():
        with suppress(OSError):
            checksum, _, code = (folder / name).read_bytes().partition(b"\n")
            if hashlib.sha256(code).hexdigest().encode() == checksum:
                return code
    return None


def _write(name: str, code: bytes) -> None:
    """In every folder, since the package's may be a temporary one."""
    for folder in _folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            # A file that is cut short, or that two processes write at once, fails its checksum.
            (folder / name).write_bytes(hashlib.sha256(code).hexdigest().encode() + b"\n" + code)
