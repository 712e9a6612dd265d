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
    if not (sides := _two_sides(plan.sides, plan) or _two_sides(_needed(plan, lights), plan)):
        raise InputError("SUMO's dual ring has no room for its rings and barriers")
    lasts = [[ring[-1] for ring in (side * 2)[:2]] for side in sides]
    # SUMO's coordinated phases must end at the barrier. One that does not is held by a recall.
    leading = [p for p in plan.reference if coordinated and p not in lasts[0]]
    phases = [phase for side in sides for ring in side for phase in ring]
    for number in (number for number, phase in plan.phases.items() if phase not in phases):
        notes.left_out.add("Phases that let no vehicle go", f"{plan.id} phase {number}")
    recalls = {phase: MAX_RECALL if phase in leading else phase.recall for phase in phases}
    if leading:
        notes.assumed.add("A phase that follows a coordinated one is never skipped, at", plan.id)
    for phase in filter(lights.uncalled().__contains__, phases):
        recalls[phase] = recalls[phase] or MIN_RECALL
        remark = "Phases that only a turn that gives way would call are on minimum recall"
        notes.assumed.add(remark, f"{plan.id} phase {phase.number}")
    if not coordinated and not any(recalls.values()):  # SUMO would then cut minimum greens
        notes.assumed.add("With no recall in the file, the main street has one, at", plan.id)
    if coordinated or not any(recalls.values()):
        recalls |= {phase: recalls[phase] or MIN_RECALL for phase in lasts[0]}
    timed = _in_whole_seconds(sides, recalls, plan.cycle if coordinated else None)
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
    for phase in (phase for phase in timed if phase.flashing):  # TPET's own, which SUMO ignores
        parameters[f"walk:{names[phase]}"] = phase.walk / SECOND
        parameters[f"pedClearance:{names[phase]}"] = phase.flashing / SECOND
    for key, value in parameters.items():
        add(logic, "param", {"key": key, "value": value})
    return logic


def _needed(plan: TimingPlan, lights: PhaseLights) -> list[Side]:
    """Leave out the phases that let no vehicle go, unless a recall holds the traffic for them."""
    used = [p for p in plan.phases.values() if lights.of[p] != lights.on_red or p in plan.reference]
    sides = []
    for side in plan.sides:
        rings = [ring for ring in side if any(phase in used for phase in ring)] or side
        kept = ([phase for phase in ring if phase in used or phase.recall] for ring in rings)
        sides.append(list(filter(None, kept)))
    return list(filter(None, sides))


def _two_sides(sides: list[Side], plan: TimingPlan) -> list[Side] | None:
    """The phases of a lone ring may be grouped anew, since its barriers hold nothing back."""
    if all(len(side) == 1 for side in sides):
        order = [phase for side in sides for phase in side[0]]
        first = order.index(plan.reference[0]) - (len(order) > 2)
        order = order[first:] + order[:first]
        half = (len(order) + 1) // 2
        sides = [[order[:half]], [order[half:]]]
    elif all(len(side) == 1 for side in sides[1:]):
        sides = [sides[0], [[phase for side in sides[1:] for phase in side[0]]]]
    fits = all(len(side) <= 2 and all(0 < len(ring) <= 2 for ring in side) for side in sides)
    return sides if fits and len(sides) == 2 else None


def _rounded(time: int) -> int:
    return (time + SECOND // 2) // SECOND * SECOND


def _raised(time: int) -> int:
    return -(-time // SECOND) * SECOND


def _in_whole_seconds(
    sides: list[Side], recalls: dict[UtdfPhase, int], cycle: int | None
) -> dict[UtdfPhase, UtdfPhase]:
    """No minimum green, yellow or red gets shorter. In a cycle, the longer greens pay for that."""
    timed = {
        phase: replace(
            phase,
            min_green=_raised(phase.min_green),
            max_green=_raised(phase.min_green if cycle else phase.max_green),
            yellow=_raised(phase.yellow),
            red=_raised(phase.red),
            recall=recall,
        )
        for phase, recall in recalls.items()
    }
    for side in sides:
        _meet_at_barrier([[timed[phase] for phase in ring] for ring in side], is_free=not cycle)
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


def _meet_at_barrier(side: Side, *, is_free: bool) -> None:
    """SUMO ends both rings' greens together, and crosses after the longer clearance."""
    clearance = max(ring[-1].yellow + ring[-1].red for ring in side)
    for ring, other in zip(side, side[::-1]):
        ring[-1].red = clearance - ring[-1].yellow
        if is_free and ring is not other and ring[-1].recall and other[-1].recall:
            # At its maximum, a resting phase ends the other ring's too, whatever its minimum.
            needed = side_length([other[:-1]]) + other[-1].min_green
            ring[-1].max_green = max(ring[-1].max_green, needed)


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
