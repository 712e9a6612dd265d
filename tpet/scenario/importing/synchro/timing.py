"""A controller's timing plan: its phases, in rings and between barriers, on the system's clock.

Times are in tenths of a second, as Synchro keeps them.
"""

from collections import defaultdict
from dataclasses import dataclass

from tpet.errors import InputError
from tpet.scenario.importing.remarks import ImportNotes
from tpet.scenario.importing.synchro.records import NodeRecords, UtdfFile

SECOND = 10
PRETIMED, COORDINATED = 0, 3  # values of `Control Type`. Those between are actuated and run free.
NO_RECALL, MIN_RECALL, WALK_RECALL, MAX_RECALL, REST_IN_WALK = range(5)
LAST_GREEN, FIRST_YELLOW, FIRST_RED, FIRST_GREEN, FIRST_FLASH = range(5)  # of `Referenced To`
USUAL_CALLS = 0.7  # random calls in a cycle, on average, at which most cycles have one
LONGEST_CYCLE = 3600 * SECOND


@dataclass(eq=False)
class UtdfPhase:
    number: int
    barrier: int
    ring: int
    position: int
    min_green: int
    max_green: int
    yellow: int
    red: int
    extension: int
    walk: int
    flashing: int  # the pedestrian clearance
    recall: int
    start: int = 0  # from the start of the plan's first side

    @property
    def split(self) -> int:
        return self.max_green + self.yellow + self.red

    def can_run_with(self, other: "UtdfPhase") -> bool:
        return self is other or (self.barrier == other.barrier and self.ring != other.ring)


Side = list[list[UtdfPhase]]  # what lies between two barriers: the phases of each ring, in order


def side_length(side: Side) -> int:
    return max(sum(phase.split for phase in ring) for ring in side)


class TimingPlan:
    """Its first side holds the phases that its offset refers to."""

    def __init__(self, file: UtdfFile, node: int, notes: ImportNotes) -> None:
        self.id, self._notes = str(node), notes
        plan, records = file.records("timeplans", node), file.records("phases", node)
        self.control = plan.whole("controltype")
        self.cycle = _tenths(plan, "cyclelength", "data")
        found = (self._phase(records, column, file.settings) for column in _phase_columns(records))
        self.phases = {phase.number: phase for phase in found if phase}
        if not self.phases:
            raise InputError("no phase has a time")
        named = divmod(plan.whole("referencephase") or 206, 100)
        self.reference = [self.phases[n] for n in named if n in self.phases]
        self.reference = self.reference or [next(iter(self.phases.values()))]
        self.reference = [p for p in self.reference if p.can_run_with(self.reference[0])]
        self.sides = self._sides()
        self._fill_cycle()
        self.reference_point = plan.whole("referencedto")
        self.uses_spare_time = any(records.whole("inhibitmax", f"d{n}") for n in self.phases)
        self.zero = self._zero(plan, records)  # when its first side starts, on the system's clock

    @property
    def keeps_cycle(self) -> bool:
        return self.control in (PRETIMED, COORDINATED)

    def _phase(self, records: NodeRecords, column: str, usual: NodeRecords) -> UtdfPhase | None:
        number = int(column[1:])
        yellow = _tenths(records, "yellow", column, usual.amount("yellowtime", usual=3.5))
        red = _tenths(records, "allred", column, usual.amount("allredtime", usual=1))
        green = _tenths(records, "maxgreen", column)
        if not green and self.cycle and records.text("end", column):
            split = _tenths(records, "end", column) - _tenths(records, "start", column)
            green = split % self.cycle - yellow - red
        if green <= 0:
            return None
        if not (records.text("yellow", column) and records.text("allred", column)):
            self._notes.assumed.add("A missing yellow or all-red is the usual one at", self.id)
        least, recall = _tenths(records, "mingreen", column, 5), records.whole("recall", column)
        flashing = _tenths(records, "dontwalk", column)
        walk = flashing and _tenths(records, "walk", column)
        calls = records.amount("pedcalls", column) * self.cycle / SECOND / 3600
        if flashing and (recall in (WALK_RECALL, REST_IN_WALK) or calls >= USUAL_CALLS):
            least, recall = max(least, walk + flashing), recall or MIN_RECALL
            remark = "Phases that serve pedestrians in most cycles do so in all, by a minimum green"
            self._notes.assumed.add(remark, f"{self.id} phase {number}")
        elif flashing:
            self._notes.left_out.add("Walk times that are seldom or never called, at", self.id)
        side, place = divmod((number - 1) % 4, 2)
        usual_place = f"{side + 1 + (number - 1) // 8 * 2}{(number - 1) // 4 % 2 + 1}{place + 1}"
        brp = records.whole("brp", column) or int(usual_place)
        if not self.keeps_cycle:
            green = max(green, least)
        return UtdfPhase(
            number=number,
            barrier=brp // 100,
            ring=brp // 10 % 10,
            position=brp % 10,
            min_green=max(SECOND, min(least, green)),
            max_green=green,
            yellow=yellow,
            red=red,
            extension=_tenths(records, "vehext", column, 3),
            walk=walk,
            flashing=flashing,
            recall=recall if recall in (NO_RECALL, MAX_RECALL) else MIN_RECALL,
        )

    def _sides(self) -> list[Side]:
        sides: dict[int, dict[int, list[UtdfPhase]]] = defaultdict(lambda: defaultdict(list))
        for phase in sorted(self.phases.values(), key=lambda p: (p.barrier, p.ring, p.position)):
            sides[phase.barrier][phase.ring].append(phase)
        ordered = [list(rings.values()) for rings in sides.values()]
        first = list(sides).index(self.reference[0].barrier)
        return ordered[first:] + ordered[:first]

    def _fill_cycle(self) -> None:
        """Make each ring reach the barrier, and the splits add up to the cycle."""
        lengths = list(map(side_length, self.sides))
        if max(self.cycle, sum(lengths)) > LONGEST_CYCLE:
            raise InputError("its cycle is longer than an hour")
        spare = self.cycle - sum(lengths) if self.keeps_cycle and self.cycle else 0
        lasts = [next((p for p in r if p in self.reference), r[-1]) for r in self.sides[0]]
        if any(last.max_green + spare < min(last.min_green, SECOND * 5) for last in lasts):
            self._notes.assumed.add("The splits overrun the cycle, and set its length, at", self.id)
            spare = 0
        elif abs(spare) >= SECOND:
            remark = "The splits do not add up to the cycle, so the main street's are changed, at"
            self._notes.assumed.add(remark, self.id)
        for last in lasts:
            last.max_green += spare
            last.min_green = min(last.min_green, last.max_green)
        self.cycle = 0
        for side in self.sides:
            length = side_length(side)
            for ring in side:
                ring[-1].max_green += length - side_length([ring])
                for place, phase in enumerate(ring):
                    phase.start = self.cycle + side_length([ring[:place]])
            self.cycle += length

    def _zero(self, plan: NodeRecords, records: NodeRecords) -> int:
        starts = [phase.start for phase in self.reference]
        yellows = [phase.start + phase.max_green for phase in self.reference]
        point = {
            FIRST_YELLOW: min(yellows),
            FIRST_RED: min(at + phase.yellow for at, phase in zip(yellows, self.reference)),
            FIRST_GREEN: min(starts),
            FIRST_FLASH: min(at - phase.flashing for at, phase in zip(yellows, self.reference)),
        }.get(self.reference_point, max(starts))
        zero = round(plan.number("offset") * SECOND) - point
        first = self.reference[0]
        if self.keeps_cycle and records.text("start", f"d{first.number}"):
            by_start = _tenths(records, "start", f"d{first.number}") - first.start
            if not plan.text("offset") or self.reference_point >= FIRST_FLASH:
                zero = by_start  # which does not depend on whether the phase rests in WALK
            elif SECOND < (zero - by_start) % self.cycle < self.cycle - SECOND:
                remark = "The phases' start times disagree with the offset, which is used, at"
                self._notes.assumed.add(remark, self.id)
        return zero % self.cycle


def _tenths(records: NodeRecords, record: str, column: str, usual: float = 0) -> int:
    return round(records.amount(record, column, usual) * SECOND)


def _phase_columns(records: NodeRecords) -> list[str]:
    columns = records.columns("maxgreen") | records.columns("end")
    return [f"d{number}" for number in range(1, 100) if f"d{number}" in columns]


def shared_controllers(file: UtdfFile) -> dict[int, int]:
    """Return the controller of each node that is run by another's."""
    timed = file.nodes_in("phases")
    return {
        node: signal
        for signal in timed
        for place in range(8)
        if (node := file.records("timeplans", signal).whole(f"node{place}")) and node not in timed
    }
