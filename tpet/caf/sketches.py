"""How the lanes of a phase look at a decision, as a policy would read them."""

from typing import Any

from tpet.caf.critique import LaneSketch
from tpet.control.entities import SPAN_BITS, TURNS
from tpet.control.records import STOPPED_SPEED
from tpet.control.viewing import wanted_by
from tpet.episode.episode import Episode
from tpet.sim.compiled_view import CompiledTables

NEXT_VEHICLES = 5
SOON_SECONDS = 40
SKETCHED = {"lane": ("turn", "queue", "blocked", "vehicles"), "service": ("lane", "gives_way")}


class Sketcher:
    def __init__(self) -> None:
        self._tables = CompiledTables(wanted_by(SKETCHED))

    def sketch(self, episode: Episode, *phases: int) -> list[tuple[LaneSketch, ...]]:
        """The phases belong to one deciding signal."""
        control = episode.control
        signal = int(control.phase_signals[phases[0]])
        self._tables.counts[:] = 0
        rows = self._tables.add(control, episode.readings, episode.simulator.time, signal)
        services = rows["phase"]["services"][[p - control.first_phases[signal] for p in phases]]
        return [tuple(_lane(rows, s) for s in _span(rows["service"], each)) for each in services]


def _span(rows: Any, span: float) -> Any:
    first, count = divmod(int(span), 1 << SPAN_BITS)
    return rows[first : first + count]


def _lane(rows: dict[str, Any], service: Any) -> LaneSketch:
    lane = rows["lane"][int(service["lane"])]
    vehicles = _span(rows["vehicle"], lane["vehicles"])
    arrivals = vehicles["arrival"][vehicles["speed"] >= STOPPED_SPEED][:NEXT_VEHICLES].tolist()
    return LaneSketch(
        turn=TURNS[int(lane["turn"])],
        stopped=round(float(lane["queue"]), 1),
        longest_wait=float(vehicles["wait"].max(initial=0)),
        arrivals=tuple(sorted(round(each) for each in arrivals if each <= SOON_SECONDS)),
        gives_way=bool(service["gives_way"]),
        blocked=bool(lane["blocked"]),
    )
