"""The processor's vector registers, as a numba type.

Left to itself, the compiler unrolls a loop so far that a row of 100 numbers falls mostly to the
scalar remainder. With these, a kernel says what goes in which register.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 8 if "+avx512f" in codegen.get_host_cpu_features() else 4

_DOUBLE, _INT32, _INT64 = ir.DoubleType(), ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(_DOUBLE, WIDTH)
_FLAGS = ("reassoc", "contract")


class Lanes(types.Type):  # type: ignore[misc]
    pass


LANES = Lanes("Lanes")
register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _call(builder: Any, name: str, result: Any, *args: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args, **options)


def _repeated(builder: Any, value: Any) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, WIDTH), None)
    first = builder.insert_element(empty, value, _INT32(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_INT32, WIDTH), None))


def _first(builder: Any, count: Any) -> Any:
    positions = ir.Constant(ir.VectorType(_INT64, WIDTH), list(range(WIDTH)))
    return builder.icmp_signed("<", positions, _repeated(builder, count))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Of the first argument's entry at the second, counted as if the array were flat."""
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), _VECTOR.as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def load(typing: Any, array: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=8)

    return LANES(array, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def load_first(typing: Any, array: Any, at: Any, count: Any) -> Any:
    """Zeros follow the first `count` numbers, and the memory there is not touched."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, mask = _address(context, builder, signature, args), _first(builder, args[2])
        name = f"llvm.masked.load.v{WIDTH}f64.p0"
        return _call(builder, name, _VECTOR, address, _INT32(8), mask, _VECTOR(None))

    return LANES(array, types.int64, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def store(typing: Any, array: Any, at: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=8)

    return types.void(array, types.int64, LANES), generate


@intrinsic  # type: ignore[untyped-decorator]
def store_first(typing: Any, array: Any, at: Any, count: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address, mask = _address(context, builder, signature, args), _first(builder, args[2])
        name = f"llvm.masked.store.v{WIDTH}f64.p0"
        _call(builder, name, ir.VoidType(), args[3], address, _INT32(8), mask)

    return types.void(array, types.int64, types.int64, LANES), generate


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing: Any, array: Any, at: Any) -> Any:
    """Start reading into the second-level cache. An address outside the array does no harm."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, *map(_INT32, (0, 2, 1)))

    return types.void(array, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def spread(typing: Any, value: Any) -> Any:
    return LANES(types.float64), lambda context, builder, _, args: _repeated(builder, args[0])


@intrinsic  # type: ignore[untyped-decorator]
def total(typing: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        name = f"llvm.vector.reduce.fadd.v{WIDTH}f64"
        return _call(builder, name, _DOUBLE, _DOUBLE(-0.0), args[0], fastmath=_FLAGS)

    return types.float64(LANES), generate


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(*args, flags=_FLAGS)

    lanewise = intrinsic(lambda typing, a, b: (LANES(LANES, LANES), generate))
    overload(operation)(lambda a, b: (lambda a, b: lanewise(a, b)) if a == b == LANES else None)


_define(operator.add, "fadd")
_define(operator.mul, "fmul")
