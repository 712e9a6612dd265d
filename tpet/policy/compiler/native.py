"""Machine code for a policy: made by LLVM, kept by its structure, and run on each message."""

import ctypes
import mmap
from collections.abc import Hashable
from functools import partial
from typing import Any, NamedTuple

import llvmlite.binding as llvm

from tpet.policy.compiler import machine
from tpet.policy.compiler.driver import SERVER
from tpet.policy.compiler.kinds import NUMBERS, Record, Unsupported, ValueKind
from tpet.policy.compiler.module import Defined, Module
from tpet.policy.compiler.program import ENTRY, Target, Translation
from tpet.policy.compiler.scopes import Function
from tpet.policy.sandbox.c_library import ALARM, READ, WRITE

KEPT_UNITS = 48
OPTIMISATION = 2
PHASE, JUNCTION = Record("phase"), Record("junction")
_ADDRESS = ctypes.c_void_p
_WORD = ctypes.c_int64
_SERVE = ctypes.PYFUNCTYPE(_WORD, *[_ADDRESS] * 4, _ADDRESS, _WORD, _ADDRESS, _WORD, _WORD)


class Unit(NamedTuple):
    address: int
    result: ValueKind | None
    alive: list[Any]  # its engine, and the units that it calls


def _machine_code(text: str, symbol: str) -> tuple[int, Any]:
    target = llvm.Target.from_default_triple().create_target_machine(
        cpu=_CPU, features=_FEATURES, opt=OPTIMISATION, jit=True
    )
    context = llvm.create_context()
    module = llvm.parse_assembly(text, context)
    module.triple, module.data_layout = target.triple, str(target.target_data)
    options = llvm.create_pipeline_tuning_options(speed_level=OPTIMISATION)
    options.loop_vectorization = options.slp_vectorization = options.loop_unrolling = False
    builder = llvm.create_pass_builder(target, options)
    with builder, builder.getModulePassManager() as passes:
        passes.add_merge_functions_pass()  # the forms of one function often come out the same
        passes.run(module, builder)
    engine = llvm.create_mcjit_compiler(module, target)
    engine.finalize_object()
    return engine.get_function_address(symbol), (engine, context)


llvm.initialize_native_target()
llvm.initialize_native_asmprinter()
# With AVX-512, LLVM chooses between two floats through a mask register, which is slower.
_CPU = llvm.get_host_cpu_name()
_FEATURES = llvm.get_host_cpu_features().flatten().replace("+avx512", "-avx512")


class Machine:
    """Make it before the process is confined, while LLVM can still read about the processor."""

    def __init__(self) -> None:
        self._arena = mmap.mmap(-1, machine.ARENA_BYTES, access=mmap.ACCESS_COPY)
        self._state = machine.State(arena=address_of(self._arena))
        address, self._server = _machine_code(SERVER, "serve")  # which must be kept alive
        self._serve = partial(_SERVE(address), ctypes.addressof(self._state), READ, WRITE, ALARM)
        self._units: dict[Hashable, Unit] = {}  # the last used is last
        self.compilations = 0

    def load(self, module: Module, remembers: bool) -> None:
        state = self._state
        score = self._entry(module, "score", (PHASE, JUNCTION))
        remember = self._entry(module, "remember", (JUNCTION,)) if remembers else None
        self._running = score, remember  # which keeps their code alive
        state.score, state.remember = score.address, remember and remember.address
        state.constants[: len(module.numbers)] = module.numbers

    def serve(self, inbox: memoryview, outbox: memoryview, had: int) -> int:
        """Answer requests to run the policy last loaded. Return the bytes read of any other."""
        boxes = address_of(inbox), len(inbox), address_of(outbox), len(outbox)
        return max(0, int(self._serve(*boxes, had)))

    def _entry(self, module: Module, name: str, kinds: tuple[ValueKind, ...]) -> Unit:
        called: list[Unit] = []

        def separate(function: Defined) -> Target | None:
            if module.shapes.get(function.name) != function:
                return None
            program, key = Translation(module), module.signature(function.name)
            root = Function(module.nodes[function.source])
            unit = self._unit(key, program, root, (PHASE, JUNCTION), [])
            if unit.result not in NUMBERS:
                return None
            called.append(unit)
            return Target(f"inttoptr (i64 {unit.address} to ptr)", unit.result)

        program, key = Translation(module, separate), (name, module.signature(name))
        return self._unit(key, program, program.prelude(f"call_{name}"), kinds, called)

    def _unit(
        self, key: Hashable, program: Translation, root: Function, kinds: Any, called: list[Unit]
    ) -> Unit:
        unit = self._units.pop(key, None)
        if unit is None:
            try:
                text, result = program.write(root, kinds)
            except RecursionError:
                raise Unsupported("it is nested too deeply to compile; flatten it") from None
            address, engine = _machine_code(text, ENTRY[1:])
            unit = Unit(address, result, [engine, called])
            self.compilations += 1
        self._units[key] = unit
        if len(self._units) > KEPT_UNITS:
            del self._units[next(iter(self._units))]
        return unit


def address_of(buffer: Any) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(buffer))
