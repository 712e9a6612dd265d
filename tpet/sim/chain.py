"""Run compiled functions one after another, with no Python between them.

A call is a compiled function with its arguments. A chain reaches each function by its address, so
none is compiled a second time, and the loop need not know their types.
"""

from collections.abc import Callable, Sequence
from functools import cache
from types import FunctionType
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from tpet.sim.jit import compiled, machine_code

Call = tuple[Any, ...]  # a compiled function, and then its arguments
NOW = object()  # as the last argument of a call, it stands for the second of each round
WORDS = 512  # of a call: the address that runs it, its function's, and then the arguments
_WORD, _STATUS = ir.IntType(64), ir.IntType(32)
_C_FUNCTION = ir.FunctionType(_STATUS, [_WORD] * 3)


@intrinsic
def call_c(_: Any, address: Any, first: Any, second: Any, third: Any) -> Any:
    """In compiled code: call the C function at an address with three whole numbers."""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.call(builder.inttoptr(values[0], _C_FUNCTION.as_pointer()), values[1:])

    return types.int32(*[types.int64] * 4), write


@intrinsic
def _store(_: Any, place: Any, target: Any, result: Any, arguments: Any, timed: Any) -> Any:
    """Write a call at an address. `result` and `timed` count only for their types."""
    kinds = [*arguments, *timed]

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        layout = ir.LiteralStructType([_WORD, _WORD, values[3].type])
        assert context.get_abi_sizeof(layout) <= 8 * WORDS
        runner = ir.Function(builder.module, _C_FUNCTION, "run_call")
        runner.linkage = "internal"
        inside, (own_place, now, _) = ir.IRBuilder(runner.append_basic_block()), runner.args

        def part(code: Any, start: Any, number: int) -> Any:
            whole = code.inttoptr(start, layout.as_pointer())
            return code.gep(whole, [_STATUS(0), _STATUS(number)])

        form = context.call_conv.get_function_type(result, kinds).as_pointer()
        function = inside.inttoptr(inside.load(part(inside, own_place, 1)), form)
        held = inside.load(part(inside, own_place, 2))
        given = [inside.extract_value(held, n) for n in range(len(arguments))] + [now] * len(timed)
        status, answer = context.call_conv.call_function(inside, function, result, kinds, given)
        stops = inside.zext(answer, _STATUS) if result == types.boolean else _STATUS(0)
        inside.ret(inside.select(status.is_error, _STATUS(-1), stops))
        for number, value in enumerate([builder.ptrtoint(runner, _WORD), values[1], values[3]]):
            builder.store(value, part(builder, values[0], number))
        return context.get_dummy_value()

    return types.none(types.int64, types.int64, result, arguments, timed), write


def _bind(words: Any, row: int, target: int, result: Any, arguments: Any, timed: Any) -> None:
    _store(words[row].ctypes.data, target, result, arguments, timed)


@cache
def _binder(function: Callable[..., Any]) -> Any:
    """Each function has a copy of `_bind` to itself, for its own types and its own cache file."""
    own = FunctionType(_bind.__code__, globals())
    own.__qualname__ += f"_{function.__wrapped__.__qualname__}"  # type: ignore[attr-defined]
    return compiled(own)


@compiled
def _repeat(words: Any, now: int, interval: int, rounds: int) -> tuple[int, int]:
    for done in range(rounds):
        for row in range(len(words)):
            call = words[row]
            status = call_c(call[0], call.ctypes.data, now + done * interval, 0)
            if status:
                return done, status
    return rounds, 0


def make_call(call: Call, now: int) -> Any:
    """Make one call from Python."""
    return call[0](*call[1:-1], now if call[-1] is NOW else call[-1])


class Chain:
    """Each function returns None, or else whether the run must stop there.

    As in any call of a compiled function, the arguments must always have the same types.
    """

    def __init__(self, calls: Sequence[Call]) -> None:
        self._calls = calls  # which keeps their arrays alive
        self._words = np.empty((len(calls), WORDS), np.int64)
        for row, (function, *given) in enumerate(calls):
            arguments, timed = (given[:-1], (0,)) if given[-1] is NOW else (given, ())
            address, returns = machine_code(function, (*arguments, *timed))
            assert returns is types.none or returns is types.boolean
            result = None if returns is types.none else False
            _binder(function)(self._words, row, address, result, tuple(arguments), timed)

    def repeat(self, now: int, interval: int, rounds: int) -> int:
        """Run them all, once in each interval from now. Return how many rounds were whole."""
        done, status = _repeat(self._words, now, interval, rounds)
        if status < 0:
            raise RuntimeError("A compiled call raised an error.")
        return done
