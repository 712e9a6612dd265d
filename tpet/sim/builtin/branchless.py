"""Choices that take no jump. A jump that the processor guesses wrong costs more than a division."""

from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, type_callable

from tpet.sim.jit import inlined

Number = TypeVar("Number", int, float)


def either(condition: bool, if_so: Number, if_not: Number) -> Number:
    """Both values have one type, and both are worked out."""
    return if_so if condition else if_not


@type_callable(either)
def _type_either(context: Any) -> Any:
    return lambda condition, if_so, if_not: types.unliteral(if_so)


@lower_builtin(either, types.Boolean, types.Number, types.Number)
def _lower_either(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    if_not = context.cast(builder, values[2], signature.args[2], signature.return_type)
    chosen = builder.select(values[0], values[1], if_not)
    # LLVM would otherwise turn it back into a jump.
    chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
    return chosen


def lowest_bit(bits: int) -> int:
    """Return the place of the lowest bit that is set. There must be one."""
    return (bits & -bits).bit_length() - 1


@type_callable(lowest_bit)
def _type_lowest_bit(context: Any) -> Any:
    return lambda bits: bits


@lower_builtin(lowest_bit, types.int64)
def _lower_lowest_bit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.cttz(values[0], ir.IntType(1)(1))


@inlined
def as_index(number: int) -> int:
    """Compiled code need not test an unsigned place for counting from the end."""
    return np.uint32(number)  # type: ignore[return-value]


@inlined
def lesser(a: float, b: float) -> float:
    return either(a < b, a, b)


@inlined
def greater(a: float, b: float) -> float:
    return either(a > b, a, b)
