"""A timing plan as a program of SUMO's dual-ring (NEMA) controller.

That has two rings and two sides, with room for two phases of a ring on each side. It acts once a
second, and skips a phase whose minimum green no longer fits, so its times must be whole seconds.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from xml.etree.ElementTree import Element

from tpet.errors import InputError
from tpet.scenario.importing.remarks import ImportNotes
from tpet.scenario.importing.roads import add
from tpet.scenario.importing.synchro.lights import PhaseLights
from tpet.scenario.importing.synchro.timing import (
    COORDINATED,
    FIRST_GREEN,
    LAST_GREEN,
    MAX_RECALL,
    MIN_RECALL,
    SECOND,
    Side,
    TimingPlan,
    UtdfPhase,
    side_length,
)

NUMBERS = range(1, 9)


def nema_program(
    plan: TimingPlan, lights: PhaseLights, zones: tuple[float, float], notes: ImportNotes
) -> Element:
    """`zones` are the metres in which the controller sees through traffic, and left turns."""
    coordinated = plan.control == COORDINATED
    unused = [p for p in plan.phases.values() if not p.recall and lights.of[p] == lights.on_red]
    sides = _two_sides(plan, unused)
    timed = _in_whole_seconds(sides, plan.cycle if coordinated else None)
    lasts = [[ring[-1] for ring in (side * 2)[:2]] for side in sides]
    recalls = {phase: phase.recall for phase in timed}
    for phase in sorted(lights.uncalled() & timed.keys(), key=lambda phase: phase.number):
        recalls[phase] = MIN_RECALL
        remark = "Phases that only a turn that gives way would call are on minimum recall"
        notes.assumed.add(remark, f"{plan.id} phase {phase.number}")
    # SUMO's coordinated phases must end at the barrier. One that does not is held by a recall.
    leading = [p for p in plan.reference if coordinated and p not in lasts[0]]
    for phase in leading:
        recalls[phase] = MAX_RECALL
        notes.assumed.add("A phase that follows a coordinated one is never skipped, at", plan.id)
    recalls |= {phase: recalls[phase] or MIN_RECALL for phase in lasts[0] if coordinated}
    names = _names(timed, plan.id, notes)

    def listed(phases: Iterable[UtdfPhase | None]) -> str:
        return ",".join(str(names[phase]) if phase else "0" for phase in phases)

    cycle = sum(side_length([[timed[phase] for phase in side[0]]]) for side in sides)
    if coordinated and cycle != plan.cycle:
        notes.assumed.add("The cycle is rounded to whole seconds at", plan.id)
    offset = _offset(plan, timed, lasts[0]) % cycle if coordinated else 0
    logic = Element("tlLogic", id=plan.id, type="NEMA", programID="0", offset=str(offset // SECOND))
    for phase in sorted(timed, key=names.__getitem__):
        whole = timed[phase]
        times = {"duration": whole.max_green, "minDur": whole.min_green, "maxDur": whole.max_green}
        times |= {"vehext": whole.extension, "yellow": whole.yellow, "red": whole.red}
        given = {"name": names[phase], "state": lights.in_ring(phase)}
        add(logic, "phase", given | {key: time / SECOND for key, time in times.items()})
    rings = zip(*((side * 2)[:2] for side in sides))  # a side's only ring stands for both
    parameters = {
        **{
            f"ring{number}": listed(p for part in ring for p in [None, *part][-2:])
            for number, ring in enumerate(rings, 1)
        },
        "barrier2Phases": listed(lasts[0]),
        "barrierPhases": listed(lasts[1]),
        "minRecall": listed(phase for phase in timed if recalls[phase] == MIN_RECALL),
        "maxRecall": listed(phase for phase in timed if recalls[phase] == MAX_RECALL),
        "coordinate-mode": str(coordinated).lower(),
        "total-cycle-length": cycle // SECOND,
        "fixForceOff": str(coordinated and (plan.uses_spare_time or bool(leading))).lower(),
        "controllerType": "TS2",
        "detector-length": zones[0],
        "detector-length-leftTurnLane": zones[1],
    }
    for key, value in parameters.items():
        add(logic, "param", {"key": key, "value": value})
    return logic


def _two_sides(plan: TimingPlan, unused: Sequence[UtdfPhase]) -> list[Side]:
    """Leave out the phases that nothing would call. Those of a lone ring may be grouped anew."""
    kept = (
        [[p for p in ring if p not in unused or p in plan.reference] for ring in side]
        for side in plan.sides
    )
    sides = [rings for side in kept if (rings := list(filter(None, side)))]
    if all(len(side) == 1 for side in sides):
        order = [phase for side in sides for phase in side[0]]
        first = order.index(plan.reference[0]) - (len(order) > 2)
        order = order[first:] + order[:first]
        half = (len(order) + 1) // 2
        sides = [[order[:half]], [order[half:]]]
    elif all(len(side) == 1 for side in sides[1:]):
        sides[1:] = [[[phase for side in sides[1:] for phase in side[0]]]]
    fits = all(len(side) <= 2 and all(0 < len(ring) <= 2 for ring in side) for side in sides)
    if len(sides) != 2 or not fits:
        raise InputError("SUMO's dual ring has no room for its rings and barriers")
    return sides


def _rounded(time: int) -> int:
    return (time + SECOND // 2) // SECOND * SECOND


def _raised(time: int) -> int:
    return -(-time // SECOND) * SECOND


def _in_whole_seconds(sides: list[Side], cycle: int | None) -> dict[UtdfPhase, UtdfPhase]:
    """No minimum green, yellow or red gets shorter. In a cycle, the longer greens pay for that."""
    timed = {
        phase: replace(
            phase,
            min_green=_raised(phase.min_green),
            max_green=_raised(phase.min_green if cycle else phase.max_green),
            yellow=_raised(phase.yellow),
            red=_raised(phase.red),
        )
        for side in sides
        for ring in side
        for phase in ring
    }
    lengths = [side_length([[timed[phase] for phase in ring] for ring in side]) for side in sides]
    if cycle:
        if sum(lengths) > _rounded(cycle):
            raise InputError("its minimum greens do not fit its cycle in whole seconds")
        first = min(max(_rounded(side_length(sides[0])), lengths[0]), _rounded(cycle) - lengths[1])
        lengths = [first, _rounded(cycle) - first]
    for side, begin, length in zip(sides, (0, lengths[0]), lengths):
        for ring in side:
            first_phase, last_phase = timed[ring[0]], timed[ring[-1]]
            if cycle and len(ring) == 2:
                split = min(_rounded(ring[0].split), length - last_phase.split)
                first_phase.max_green += max(0, split - first_phase.split)
            last_phase.max_green += length - side_length([[timed[phase] for phase in ring]])
            first_phase.start, last_phase.start = begin, begin + length - last_phase.split
    return timed


def _offset(plan: TimingPlan, timed: dict[UtdfPhase, UtdfPhase], lasts: list[UtdfPhase]) -> int:
    """Return when the first of SUMO's coordinated phases starts, if the file's point is kept."""

    def point(phases: Sequence[UtdfPhase]) -> int:
        if plan.reference_point in (LAST_GREEN, FIRST_GREEN):
            return (min if plan.reference_point else max)(phase.start for phase in phases)
        return min(phase.start + phase.max_green for phase in phases)

    zero = plan.zero + point(plan.reference) - point([timed[phase] for phase in plan.reference])
    return _rounded(zero + min(timed[phase].start for phase in lasts))


def _names(phases: Iterable[UtdfPhase], signal: str, notes: ImportNotes) -> dict[UtdfPhase, int]:
    names = {phase: phase.number for phase in phases}
    free = (number for number in NUMBERS if number not in names.values())
    for phase in [phase for phase in names if phase.number not in NUMBERS]:
        names[phase] = next(free)
        change = f"{signal} phase {phase.number} to {names[phase]}"
        notes.assumed.add("Phases above 8 have new numbers", change)
    return names
