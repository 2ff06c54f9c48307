"""Eight floats at a time, or sixteen, as a Numba type.

Numba's own vectoriser won't keep a tile of sums in registers, which is what makes a small matrix product
fast. LLVM maps these vectors onto whatever the CPU has. Nothing here checks bounds.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from mgcnn.kernels.arrays import SIMD_WIDTH as SIMD_WIDTH
from mgcnn.kernels.arrays import WIDE

_VECTOR = ir.VectorType(ir.FloatType(), SIMD_WIDTH)
_LANES = ir.VectorType(ir.IntType(32), SIMD_WIDTH)


class _VectorType(types.Type):
    def __init__(self, lanes: int) -> None:
        super().__init__(name=f"Lanes{lanes}")
        self.in_llvm = ir.VectorType(ir.FloatType(), lanes)


_vector = _VectorType(SIMD_WIDTH)
_wide = _VectorType(WIDE)  # only for loads, stores and arithmetic


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, kind.in_llvm)


def _is_floats(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float32 and array.layout == "C"


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(data, [arguments[1]], inbounds=True)


def _broadcast(builder: Any, value: Any, kind: Any = _VECTOR) -> Any:
    first = builder.insert_element(ir.Constant(kind, None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(ir.IntType(32), kind.count), None))


def _call(builder: Any, name: str, result: Any, arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _load(builder: Any, place: Any, kind: Any = _VECTOR) -> Any:
    return builder.load(builder.bitcast(place, kind.as_pointer()), align=4)


def _spread(builder: Any, place: Any, kind: Any = _VECTOR) -> Any:
    return _broadcast(builder, builder.load(place), kind)


def _prefetch(builder: Any, place: Any) -> None:
    for_reading, keep, as_data = map(ir.IntType(32), (0, 3, 1))
    arguments = [builder.bitcast(place, cgutils.voidptr_t), for_reading, keep, as_data]
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), arguments)


def _at_position(result: Any, emit: Callable[[Any, Any], Any]) -> Any:
    """An operation that takes an array and a flat position in it."""

    @intrinsic
    def operation(_: Any, array: Any, at: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return emit(builder, _address(context, builder, signature, arguments))

        return (result(array, types.intp), generate) if _is_floats(array) else None

    return operation


address = _at_position(types.CPointer(types.float32), lambda _, place: place)
load = _at_position(_vector, _load)  # the eight floats from there on
spread = _at_position(_vector, _spread)  # one, to all
load_wide = _at_position(_wide, partial(_load, kind=_wide.in_llvm))
spread_wide = _at_position(_wide, partial(_spread, kind=_wide.in_llvm))
prefetch = _at_position(types.void, _prefetch)  # starts to fetch that cache line


@intrinsic
def load_columns(_: Any, array: Any, at: Any, stride: Any) -> Any:
    """Those of the eight rows that start at flat position `at`, and lie `stride` apart."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place, lanes, step = _address(context, builder, signature, arguments), range(SIMD_WIDTH), arguments[2]
        rows = [_load(builder, builder.gep(place, [builder.mul(step, step.type(row))])) for row in lanes]
        for bit in (4, 2, 1):  # swap blocks of this size across the diagonal
            for row in (row for row in lanes if not row & bit):
                upper = [lane - bit + SIMD_WIDTH if lane & bit else lane for lane in lanes]
                masks = (ir.Constant(_LANES, [lane + shift for lane in upper]) for shift in (0, bit))
                both = rows[row], rows[row + bit]
                rows[row], rows[row + bit] = (builder.shuffle_vector(*both, mask) for mask in masks)
        return context.make_tuple(builder, signature.return_type, rows)

    columns = types.UniTuple(_vector, SIMD_WIDTH)
    return (columns(array, types.intp, types.intp), generate) if _is_floats(array) else None


@intrinsic
def store(_: Any, array: Any, at: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        builder.store(arguments[2], builder.bitcast(address, value.in_llvm.as_pointer()), align=4)

    return (types.void(array, types.intp, value), generate) if _is_floats(array) else None


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """A number, in every lane."""
    return _vector(types.float32), lambda _c, builder, _s, arguments: _broadcast(builder, arguments[0])


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _call(builder, f"llvm.fmuladd.v{a.in_llvm.count}f32", a.in_llvm, arguments)

    return a(a, a, a), generate


@intrinsic
def add_pair_products(_: Any, a: Any, b: Any, sums: Any) -> Any:
    """Reads each lane of `a` and `b` as two int16, and of `sums` as an int32."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        short, wide = (ir.VectorType(ir.IntType(bits), 2 * SIMD_WIDTH) for bits in (16, 32))
        products = builder.mul(*(builder.sext(builder.bitcast(each, short), wide) for each in arguments[:2]))
        masks = (ir.Constant(_LANES, list(range(first, 2 * SIMD_WIDTH, 2))) for first in (0, 1))
        pairs = builder.add(*(builder.shuffle_vector(products, products, mask) for mask in masks))
        return builder.bitcast(builder.add(pairs, builder.bitcast(arguments[2], _LANES)), _VECTOR)

    return _vector(_vector, _vector, _vector), generate


@intrinsic
def as_floats(_: Any, sums: Any) -> Any:
    """Of lanes that hold int32."""
    return _vector(_vector), lambda _c, builder, _s, lanes: builder.sitofp(
        builder.bitcast(lanes[0], _LANES), _VECTOR
    )


@intrinsic
def if_greater(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments[:2]), *arguments[2:])

    return _vector(_vector, _vector, _vector, _vector), generate


def _reduction(combine: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def operation(_: Any, value: Any) -> Any:
        def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            (vector,) = arguments
            for distance in (4, 2, 1):
                partners = ir.Constant(_LANES, [lane ^ distance for lane in range(SIMD_WIDTH)])
                vector = combine(builder, vector, builder.shuffle_vector(vector, vector, partners))
            return builder.extract_element(vector, ir.IntType(32)(0))

        return types.float32(_vector), generate

    return operation


def _larger(builder: Any, a: Any, b: Any) -> Any:
    larger = builder.select(builder.fcmp_ordered(">", a, b), a, b)
    # Or else LLVM turns a running maximum in memory into a masked store, which is very slow on AMD.
    return _call(builder, f"llvm.arithmetic.fence.v{SIMD_WIDTH}f32", _VECTOR, [larger])


total = _reduction(lambda builder, a, b: builder.fadd(a, b))  # of the lanes
highest = _reduction(_larger)


def _binary(emit: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def operation(_: Any, a: Any, b: Any) -> Any:
        return a(a, a), lambda _c, builder, _s, arguments: emit(builder, *arguments)

    return operation


def _indicator(comparison: str) -> Any:
    one, zero = ir.Constant(_VECTOR, [1.0] * SIMD_WIDTH), ir.Constant(_VECTOR, None)
    return _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), one, zero))


maximum = _binary(_larger)
minimum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
greater = _indicator(">")  # 1.0 or 0.0 in each lane
equal = _indicator("==")


def _define_operator(symbol: Any, instruction: str) -> None:
    operation = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b))

    @overload(symbol)
    def implementation(a, b):  # type: ignore[no-untyped-def]  # Numba compares these parameters with the lambda's
        return (lambda a, b: operation(a, b)) if a == b and isinstance(a, _VectorType) else None


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
