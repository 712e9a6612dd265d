"""How plain Python becomes machine code: records as arrays, and functions cached on disk."""

import dataclasses
import inspect
import logging
import operator
import os
import sys
import threading
import time
from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from functools import cache
from types import ModuleType
from typing import Annotated, Any, TypeVar, cast, get_origin

import numba
import numpy as np
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

from tpet.control.records import Index
from tpet.control.vocabulary import Value
from tpet.sim.jit_cache import cache_folder, source_digest
from tpet.sim.jit_inlining import InliningCompiler

Function = TypeVar("Function", bound=Callable[..., Any])
Bits = Annotated[int, "bits"]  # a field of 64 bits, where an int has 32

# Without reference counting, passing a tuple of arrays is free. Kernels allocate nothing.
# Nothing calls them from C, and a wrapper for that would be one more copy to compile.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_FIELD_TYPES: dict[object, type] = {
    float: np.float64,
    Value: np.float64,
    int: np.int32,
    Index: np.uint32,
    Bits: np.int64,
    bool: np.bool_,
}
_dispatchers: dict[object, Any] = {}  # an entry point lasts only as long as its dispatcher
_machine_code: dict[object, tuple[int, Any]] = {}
_compiling = threading.local()  # the `seconds` that this thread has spent on it


@cache
def dtype_of(record: Any) -> np.dtype[np.void]:
    fields = dataclasses.fields(get_origin(record) or record)
    return np.dtype([(field.name, _FIELD_TYPES[field.type]) for field in fields], align=True)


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
    register_jitable(forceinline=True, pipeline_class=InliningCompiler, **_OPTIONS)(function)
    return function


def inline_module(module: ModuleType, apart: Container[object] = ()) -> None:
    """The functions `apart` are large and seldom run, and would slow a loop that held them."""
    for _, function in inspect.getmembers(module, inspect.isfunction):
        if function.__module__ == module.__name__:
            (register_jitable(**_OPTIONS) if function in apart else inlined)(function)


def compiled(function: Function) -> Function:
    """Compile a function that Python calls, on first use, and keep it on disk.

    Every call must pass the same types as the first: working them out again for each call would
    cost more than most of these functions do.
    """
    # Numba's cache watches only the function's own file, so its name stands for the others.
    function.__qualname__ += f"_{source_digest(function.__module__)}"
    entry_point = None

    def call(*arguments: Any) -> Any:
        nonlocal entry_point
        if entry_point is None:
            entry_point = _load(function, arguments)
        return entry_point(*arguments)

    call.__wrapped__ = function  # type: ignore[attr-defined]
    return cast(Function, call)


def machine_code(function: Any, arguments: Sequence[Any]) -> tuple[int, Any]:
    """Return the address of a compiled function, and the type of its result."""
    if function not in _machine_code:
        with global_compiler_lock:
            if function.__wrapped__ not in _dispatchers:
                _load(function.__wrapped__, arguments)
            made, *_ = _dispatchers[function.__wrapped__].overloads.values()
            address = made.library.get_pointer_to_function(made.fndesc.llvm_func_name)
        _machine_code[function] = address, made.signature.return_type
    return _machine_code[function]


def _load(function: Callable[..., Any], arguments: Sequence[Any]) -> Any:
    began = working_clock()
    entry_point = _entry_point(function, tuple(map(numba.typeof, arguments)))
    _compiling.seconds = time.perf_counter() - began
    return entry_point


def working_clock() -> float:
    """A clock, in seconds, that stands still while this thread compiles or loads a function."""
    return time.perf_counter() - getattr(_compiling, "seconds", 0.0)


def _entry_point(function: Callable[..., Any], types: tuple[Any, ...]) -> Any:
    with global_compiler_lock:
        dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
        if folder := cache_folder():
            # Numba takes the folder from its setting for the whole process, at this one moment.
            usual = numba.config.CACHE_DIR
            numba.config.CACHE_DIR = str(folder)
            with suppress(RuntimeError):  # a full disk, on which it finds no place
                dispatcher.enable_caching()
            numba.config.CACHE_DIR = usual
        dispatcher = _dispatchers.setdefault(function, dispatcher)
        with suppress(OSError):
            return dispatcher.compile(types)
        return dispatcher.compile(types)  # it was compiled, and only could not be saved


class _CompileNotice(event.Listener):  # type: ignore[misc]
    given = False

    def on_start(self, compiling: Any) -> None:
        if not self.given and compiling.data["dispatcher"].__module__.startswith("tpet."):
            self.given = True
            logging.getLogger(__name__).info(
                "Compiling the simulator. This happens only once."
                if cache_folder()
                else "Compiling the simulator. To keep the result, set NUMBA_CACHE_DIR to a "
                "folder that only you can write."
            )

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
if sys.platform != "win32":
    # A fork while another thread compiles would leave the child a lock that nobody releases.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )
