"""How plain Python becomes machine code: records as arrays, and functions cached on disk."""

import dataclasses
import hashlib
import inspect
import logging
import operator
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable

from tpet.control.records import Index

Function = TypeVar("Function", bound=Callable[..., Any])

# Without reference counting, passing a tuple of arrays is free. Kernels allocate nothing.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}
_FIELD_TYPES: dict[object, type] = {
    float: np.float64,
    int: np.int32,
    Index: np.uint32,
    bool: np.bool_,
}


@cache
def dtype_of(record: Any) -> np.dtype[np.void]:
    fields = [(field.name, _FIELD_TYPES[field.type]) for field in dataclasses.fields(record)]
    return np.dtype(fields, align=True)


def as_array(record: Any, items: Sequence[Any]) -> Any:
    """Pack dataclass instances into an array whose rows have the same named fields."""
    if record in _FIELD_TYPES:
        return np.array(items, dtype=_FIELD_TYPES[record])
    dtype = dtype_of(record)
    return np.array(list(map(operator.attrgetter(*dtype.names or ()), items)), dtype=dtype)


def zeros(record: Any, count: int) -> Any:
    return np.zeros(count, dtype_of(record))


def inlined(function: Function) -> Function:
    """Let compiled code call a function."""
    register_jitable(forceinline=True, **_OPTIONS)(function)
    return function


def inline_module(module: ModuleType) -> None:
    for _, function in inspect.getmembers(module, inspect.isfunction):
        if function.__module__ == module.__name__:
            inlined(function)


@cache
def _source_digest() -> str:
    package, digest = Path(__file__).parents[1], hashlib.sha256()
    control = ("facts", "guard", "layout", "measures", "records", "vocabulary")
    paths = [package / f"control/{name}.py" for name in control]
    for path in [*paths, *sorted(package.glob("sim/builtin/*.py")), Path(__file__)]:
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


def compiled(function: Function) -> Function:
    """Compile a function that Python calls, on first use, and keep it on disk.

    Every call must pass the same types as the first: working them out again for each call would
    cost more than most of these functions do.
    """
    # Numba's cache watches only the function's own file, so its name stands for the others.
    function.__qualname__ += f"_{_source_digest()}"
    dispatcher = numba.njit(cache=True, nogil=True, **_OPTIONS)(function)
    entry_point = None

    def call(*arguments: Any) -> Any:
        nonlocal entry_point
        if entry_point is None:
            entry_point = dispatcher.compile(tuple(map(numba.typeof, arguments)))
        return entry_point(*arguments)

    return cast(Function, call)


class _CompileNotice(event.Listener):  # type: ignore[misc]
    given = False

    def on_start(self, compiling: Any) -> None:
        if not self.given and compiling.data["dispatcher"].__module__.startswith("tpet."):
            self.given = True
            logging.getLogger(__name__).info("Compiling the simulator. This happens only once.")

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
