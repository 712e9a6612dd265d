"""One policy inside the child, which it compiles, or else runs as plain Python."""

import ast
from array import array
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from tpet.control.entities import COLUMNS, MEMORY_SIZE, ROWS
from tpet.control.scoring import FILE_NAME, OwnFact, Scorer, policy_globals
from tpet.policy.compiler.module import Module
from tpet.policy.compiler.native import Machine
from tpet.policy.sandbox import wire


class LoadedPolicy:
    """A view is given twice over: as whole numbers, and as floats."""

    def __init__(self, source: str, reads: Any, own_facts: Any, builtins: list[str]) -> None:
        self._source, self._reads = source, reads
        self._own_facts = [OwnFact(*each) for each in own_facts]
        self._tree, self._names = ast.parse(source, FILE_NAME), policy_globals(builtins)
        exec(compile(self._tree, FILE_NAME, "exec"), self._names)

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self._names, self._reads, self._own_facts)

    @cached_property
    def _module(self) -> Module:
        return Module(self._source, self._tree, self._names, self._own_facts)

    def compile(self, machine: Machine) -> None:
        machine.load(self._module, remembers="memory" in self._reads["junction"])

    def interpret(self, whole: Any, floats: Any) -> bytes:
        answer, memories = array("d", [0.0]), _memories(whole, floats).tolist()
        for _, scores in self._decisions(whole, floats, memories):
            answer.extend(scores)
        return answer.tobytes() + array("d", memories).tobytes()

    def explain(self, whole: Any, floats: Any) -> Any:
        for signal, _ in self._decisions(whole, floats, _memories(whole, floats).tolist()):
            if signal == whole[wire.EXPLAINED]:
                return self._scorer.reasons(self._scorer.deciding)
        return None

    def _decisions(
        self, whole: Any, floats: Any, memories: list[float]
    ) -> Iterator[tuple[int, list[float]]]:
        counts = dict(zip(ROWS, whole[wire.COUNTS : wire.SCORES]))

        def column(entity: str, name: str) -> Any:
            start = whole[COLUMNS[entity, name]]
            return floats[start : start + counts[entity]].tolist()

        signals = map(int, column("junction", "signal"))
        for signal, junction in zip(signals, self._scorer.junctions(column, counts)):
            own = slice(signal * MEMORY_SIZE, (signal + 1) * MEMORY_SIZE)
            memory = memories[own]
            scores = self._scorer.scores(junction, memory)
            memories[own] = memory
            yield signal, scores


def _memories(whole: Any, floats: Any) -> Any:
    return floats[whole[wire.MEMORY_PLACE] :][: whole[wire.MEMORY_LENGTH]]


def describe(error: BaseException) -> bytes:
    trace, line = error.__traceback__, getattr(error, "lineno", None)
    while trace:
        if trace.tb_frame.f_code.co_filename == FILE_NAME:
            line = trace.tb_lineno
        trace = trace.tb_next
    cause = str(error) or ("it used too much memory" if isinstance(error, MemoryError) else "")
    reason = f"{f'line {line}: ' if line else ''}{type(error).__name__}: {cause}"
    return reason.encode(errors="replace")[: wire.MAX_REASON_BYTES]
