"""From a kernel to machine code that needs nothing of Numba's."""

import importlib
import re
from typing import Any

import numba
import numpy as np
from llvmlite import binding as llvm
from numba import types
from numba.extending import intrinsic

from mgcnn.kernels.jit import OPTIONS, jit_enabled

_C_LIBRARY = re.compile(r"llvm\..*|(exp|log|log1p|sqrt)f?|mem(set|cpy|move)")


@jit_enabled()
def compile_entry(kernel: str, arguments: tuple) -> Any:
    """A C function that calls `kernel` with the arguments that it finds at an address."""
    module, name = kernel.rsplit(".", 1)
    function = getattr(importlib.import_module(f"mgcnn.kernels.{module}"), name)
    kind = _numba_type(arguments)

    @intrinsic
    def read(_: Any, block: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            return builder.load(builder.bitcast(values[0], context.get_value_type(kind).as_pointer()))

        return kind(block), generate

    return numba.cfunc(types.void(types.voidptr), **OPTIONS)(lambda block: function(*read(block)))


def object_code(entry: Any, name: str, machine: Any) -> bytes | None:
    """With `entry` as its only function, under that `name`.

    None if this platform's Numba made code that calls its runtime, or a library such as Intel's SVML.
    """
    module = llvm.parse_assembly(entry.inspect_llvm())
    module.get_function(entry.native_name.removeprefix("cfunc.")).name = name
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name != name and not value.name.startswith("llvm."):
            value.linkage = "internal"
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=2))
    passes.getModulePassManager().run(module, passes)
    needed = [value.name for value in (*module.functions, *module.global_variables) if value.is_declaration]
    return machine.emit_object(module) if all(map(_C_LIBRARY.fullmatch, needed)) else None


def _numba_type(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return types.Array(numba.from_dtype(value.dtype), value.ndim, "C")
    if isinstance(value, tuple):
        return types.BaseTuple.from_types(
            list(map(_numba_type, value)), type(value) if hasattr(value, "_fields") else tuple
        )
    return types.float64 if isinstance(value, float) else types.int64
