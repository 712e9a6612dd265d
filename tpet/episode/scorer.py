"""Ask a policy's confined child for the scores of one decision."""

import copy
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tpet.control.entities import MEMORY_SIZE
from tpet.control.viewing import wanted_by
from tpet.episode.packing import FIRST_SCORE, JUNCTIONS, PHASES, columns_of, pack, unpack
from tpet.errors import PolicyError
from tpet.policy.check import Policy
from tpet.policy.sandbox.parent import thread_sandbox
from tpet.policy.sandbox.wire import BODY, FIRST_FLOAT, LENGTH, SCORES
from tpet.sim.chain import Call, make_call
from tpet.sim.compiled_control import Control
from tpet.sim.compiled_view import CompiledTables


class Seen(NamedTuple):
    """Some decisions: the view's tables, and the facts that their rows refer to."""

    tables: CompiledTables
    phase_facts: NDArray[np.float64]
    junction_facts: NDArray[np.float64]


class ConfinedScorer:
    """Sends what a policy reads to its confined child, one message a decision."""

    def __init__(self, policy: Policy, signals: int, *, on_trial: bool = False) -> None:
        """A policy that is `on_trial` is refused if it might not last through a long episode."""
        self._policy, self._on_trial, self._columns = policy, on_trial, columns_of(policy.reads)
        self._tables = CompiledTables(wanted_by(policy.reads))
        self._memory = np.zeros(signals * MEMORY_SIZE if policy.remembers else 0)
        self._request = np.zeros(BODY + FIRST_FLOAT)
        self.sandbox = thread_sandbox()
        self.sandbox.load(policy)

    def __deepcopy__(self, _: object) -> Self:
        twin = copy.copy(self)
        twin._memory = self._memory.copy()
        return twin

    @property
    def can_be_chained(self) -> bool:
        return self.sandbox.policy is self._policy and self.sandbox.is_compiled

    def calls(self, control: Control, readings: Any, scores: Any) -> list[Call]:
        """Return `decide` as calls, for when the sandbox is `lending`. If one stops, `decide`."""
        describing = self._tables.describing(control, readings)
        seen = Seen(self._tables, control.phase_facts, control.junction_facts)
        reply = np.empty(FIRST_SCORE + len(scores) + len(self._memory))
        exchanging = self.sandbox.line.exchanging(self._request, reply)
        return [describing, self._packing(seen), exchanging, self._unpacking(seen, reply, scores)]

    def decide(self, control: Control, readings: Any, now: int) -> NDArray[np.float64]:
        """Return a score for every phase of the network."""
        make_call(self._tables.describing(control, readings), now)
        scores = np.empty(len(control.legal))
        self._ask(Seen(self._tables, control.phase_facts, control.junction_facts), scores)
        return scores

    def scores(self, seen: Seen) -> NDArray[np.float64]:
        """Return a score for each phase of each junction, in their order."""
        return self._ask(seen, np.empty(len(seen.phase_facts)))

    def _ask(self, seen: Seen, scores: Any) -> NDArray[np.float64]:
        while make_call(self._packing(seen), 0):
            self._request = np.zeros(BODY + self._request.view(np.int64)[LENGTH] // 4)
        if self.sandbox.policy is not self._policy:  # another scorer on this thread has used it
            self.sandbox.load(self._policy)
        count = int(self._request.view(np.int64)[BODY + SCORES])
        reply = np.empty(FIRST_SCORE + count + len(self._memory))
        if count:
            size = len(reply) - FIRST_SCORE
            answer = self.sandbox.score(self.message(), count, size, self._on_trial)
            reply[FIRST_SCORE:] = np.frombuffer(answer)
        if make_call(self._unpacking(seen, reply, scores), 0):
            raise PolicyError("score must return a number, not NaN")
        return reply[FIRST_SCORE : FIRST_SCORE + count]

    def _packing(self, seen: Seen) -> Call:
        matrices = (*seen.tables.matrices, seen.phase_facts, seen.junction_facts)
        given = matrices, seen.tables.counts, self._columns, self._memory
        return pack, *given, self._request, self._request.view(np.int64)

    def _unpacking(self, seen: Seen, reply: Any, scores: Any) -> Call:
        junctions, phases = seen.tables.matrices[JUNCTIONS], seen.tables.matrices[PHASES]
        return unpack, reply, seen.tables.counts, junctions, phases, self._memory, scores

    def message(self) -> bytes:
        """Return the last decision's, with the memory as it was before."""
        return self._request[BODY : BODY + self._request.view(np.int64)[LENGTH] // 8].tobytes()
