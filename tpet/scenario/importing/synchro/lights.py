"""The lights of each phase: which turns it lets go, and which of those must give way."""

from collections.abc import Collection, Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

from tpet.scenario.importing.remarks import ImportNotes
from tpet.scenario.importing.synchro.junctions import UtdfTurn
from tpet.scenario.importing.synchro.timing import TimingPlan, UtdfPhase
from tpet.scenario.plans.plan import Pair

UNCONTROLLED = -1  # in place of a phase
YIELD_ISLAND, FREE_ISLAND, STOP_ISLAND = 1, 2, 3  # values of `Right Channeled`
# Who goes first among turns that may be green together. An arrow comes before any other turn.
PRECEDENCE = [("T", True), ("T", False), *((k, True) for k in "LRU"), *((k, False) for k in "RLU")]
STRENGTH = "rsygG"


class _Service(NamedTuple):
    phases: dict[UtdfPhase, bool]  # whether each protects it
    on_red: str  # its light in all others


class PhaseLights:
    """`turns` has the turn of each letter."""

    def __init__(
        self,
        plan: TimingPlan,
        turns: Sequence[UtdfTurn],
        foes: Collection[Pair],
        notes: ImportNotes,
    ) -> None:
        self._plan, self.turns, self._notes = plan, turns, notes
        self._services = [self._service(turn) for turn in turns]
        self._foes = [[b for b in range(len(turns)) if (a, b) in foes] for a in range(len(turns))]
        self._keep_turns_on_red_apart()
        self.on_red = "".join(service.on_red for service in self._services)
        self.of = {
            phase: "".join(self._letter(link, phase) for link in range(len(turns)))
            for phase in plan.phases.values()
        }

    def _listed(self, turn: UtdfTurn) -> dict[int, bool]:
        return {
            number: record == "phase"
            for record in ("permphase", "phase")
            for place in range(1, 5)
            if (number := turn.records.whole(f"{record}{place}", turn.name))
        }

    def _service(self, turn: UtdfTurn) -> _Service:
        listed, known = self._listed(turn), self._plan.phases
        island = turn.value("rightchanneled") if turn.kind == "R" else 0
        may_turn = turn.kind == "R" and turn.value("allowrtor", usual=1)
        on_red = "s" if may_turn or island in (YIELD_ISLAND, STOP_ISLAND) else "r"
        if UNCONTROLLED in listed or island == FREE_ISLAND:
            on_red = "g"
        if not listed.keys() & known.keys() and turn.host:
            listed = dict.fromkeys(self._listed(turn.host), False)
        if not listed.keys() & known.keys() and on_red != "g":
            beside = [t for t in self.turns if (t.start, t.node) == (turn.start, turn.node)]
            beside.sort(key=lambda other: other.kind != "T")
            timed = (found for found in map(self._listed, beside) if found.keys() & known.keys())
            listed = dict.fromkeys(next(timed, {}), False)
            on_red = on_red if listed else "g"
            how = "go with their approach's" if listed else "are never held, and give way"
            self._notes.assumed.add(f"Turns with no phase {how}", turn.label)
        return _Service({known[n]: listed[n] for n in listed if n in known}, on_red)

    def _keep_turns_on_red_apart(self) -> None:
        """Two that merge would wait for each other. One with a sharper turn beside it is held."""
        names = {turn.name for turn in self.turns}
        for link, turn in sorted(enumerate(self.turns), key=lambda e: f"{e[1].name}2" not in names):
            rivals = (self.turns[n] for n in self._foes[link] if self._services[n].on_red == "s")
            if self._services[link].on_red == "s" and any(r.start != turn.start for r in rivals):
                self._services[link] = self._services[link]._replace(on_red="r")
                self._notes.left_out.add("Turns on red that merge with another", turn.label)

    def _letter(self, link: int, phase: UtdfPhase) -> str:
        phases, on_red = self._services[link]
        if phase not in phases:
            return on_red
        turn = self.turns[link]
        rank = PRECEDENCE.index((turn.kind, phases[phase]))
        for foe in self._foes[link]:
            other = self.turns[foe]
            for together, protects in self._services[foe].phases.items():
                if other.start == turn.start or not phase.can_run_with(together):
                    continue
                rival = PRECEDENCE.index((other.kind, protects))
                if turn.kind == other.kind == "T":
                    remark = "The file lets two through movements cross, so one gives way, at"
                    self._notes.assumed.add(remark, str(turn.node))
                # Opposite left turns pass each other, however close the drawn junction makes them.
                is_tie = rival == rank and (turn.kind != "L" or other.end == turn.end)
                if rival < rank or (is_tie and other.name < turn.name):
                    return "g"
        return "G"

    def in_ring(self, phase: UtdfPhase) -> str:
        """Return a phase's lights without the turns on red that the other ring decides."""
        beside = [lights for other, lights in self.of.items() if other.can_run_with(phase)]
        return "".join(
            "r" if letter == "s" and set(letters) != {"s"} else letter
            for letter, letters in zip(self.of[phase], zip(*beside))
        )

    def together(self) -> list[str]:
        """Return the lights of each phase alone, and of each pair that may be green at once."""
        return [
            "".join(max(both, key=STRENGTH.index) for both in zip(self.of[one], self.of[other]))
            for one, other in combinations_with_replacement(self.of, 2)
            if one.can_run_with(other)
        ]

    def uncalled(self) -> set[UtdfPhase]:
        """Return the phases that some traffic needs and cannot call.

        In SUMO a lane calls only a phase in which it has priority.
        """
        calling = {
            (turn.start, turn.node, lane)
            for link, turn in enumerate(self.turns)
            for lane in turn.lanes
            if any(self.of[phase][link] == "G" for phase in self._services[link].phases)
        }
        return {
            next(iter(service.phases))
            for turn, service in zip(self.turns, self._services)
            if service.on_red == "r" and not any(phase.recall for phase in service.phases)
            if calling.isdisjoint((turn.start, turn.node, lane) for lane in turn.lanes)
        }
