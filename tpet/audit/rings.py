"""Follow each phase of a dual ring. A phase is green while its own links show its lights."""

from tpet.audit.counting import find
from tpet.audit.findings import Breach
from tpet.audit.records import AuditedRingPhase, AuditedRings, Docket
from tpet.control.records import NONE
from tpet.sim.jit import inlined
from tpet.sim.journal import YELLOW

RING_PLACES = 4
AFTER_A_CHANGE = 5  # seconds for which the rings may both rest
PHASES_ON_A_SIDE = 2


@inlined
def subject(docket: Docket, number: int) -> int:
    return len(docket.links) + len(docket.phases) + number


@inlined
def is_among(rings: AuditedRings, phases: int, number: int) -> bool:
    return phases >> (number - rings.first_phase) & 1 == 1


@inlined
def first_wait(docket: Docket, first_mark: int, end_mark: int) -> int:
    began = NONE
    for mark in range(first_mark, end_mark):
        began = min(began, docket.links[docket.marks[mark].link].red_wait_began)
    return began


@inlined
def due_to_end(docket: Docket, rings: AuditedRings, phase: AuditedRingPhase) -> int:
    """Return when a green is past its maximum, with a wait or a recall against it."""
    called = first_wait(docket, phase.end_own, phase.end_mark)
    for number in range(rings.first_phase, rings.end_phase):
        other = docket.ring_phases[number]
        if other.recall and is_among(rings, phase.rivals, number):
            called = min(called, max(0, other.ended))
    # No controller can answer a vehicle in the second in which it stops.
    return max(phase.began + max(phase.max_green, phase.min_green, phase.walk), called + 1)


@inlined
def watch_ring_maximums(docket: Docket, rings: AuditedRings, now: int) -> None:
    """Call this before the changes of second `now` are taken in.

    A phase may overstay while the other ring clears, or runs a minimum green.
    """
    for number in range(rings.first_phase, rings.end_phase):
        phase = docket.ring_phases[number]
        if not (phase.green and rings.is_guarded and now > due_to_end(docket, rings, phase)):
            phase.overstayed = 0
            continue
        free_from = 0
        for other in docket.ring_phases[rings.first_phase : rings.end_phase]:
            cleared = other.ended + other.clearance + AFTER_A_CHANGE
            timed = other.began + max(other.min_green, other.walk)
            free_from = max(free_from, timed if other.green else cleared)
        phase.overran |= now > free_from + rings.unseen or phase.overstayed > PHASES_ON_A_SIDE


@inlined
def end_green(docket: Docket, number: int, now: int, last: bool) -> None:
    phase, alone = docket.ring_phases[number], (subject(docket, number), NONE)
    seconds = now - phase.began
    if phase.overran:
        find(docket, Breach.MAXIMUM_GREENS.value, now, alone, (seconds, phase.max_green))
    if seconds < phase.owed and phase.began > 0 and not last:
        kind = Breach.MINIMUM_GREENS if phase.owed == phase.min_green else Breach.WALK_TIMES
        find(docket, kind.value, now, alone, (seconds, phase.owed))
    phase.green, phase.ended, phase.yellow_ended = False, now, NONE


@inlined
def check_rivals(docket: Docket, rings: AuditedRings, number: int, now: int) -> None:
    """A phase that starts must find those of its ring, and those over the barrier, cleared."""
    phase, latest = docket.ring_phases[number], 0
    for other in docket.ring_phases[rings.first_phase : rings.end_phase]:
        latest = max(latest, other.ended)
    for rival in range(rings.first_phase, rings.end_phase):
        other, pair = docket.ring_phases[rival], (subject(docket, number), subject(docket, rival))
        gap = 0 if other.green else now - other.ended
        needed = max(other.clearance, min(other.yellow_ended, now) - other.ended + other.red)
        if is_among(rings, phase.rivals, rival) and (other.green or gap < needed):
            if other.side != phase.side:
                find(docket, Breach.BARRIER_CROSSINGS.value, now, pair, (0, 0))
            elif other.green:
                find(docket, Breach.CONFLICTING_GREENS.value, now, pair, (0, 0))
            else:
                find(docket, Breach.INTERGREENS.value, now, pair, (gap, needed))
        follows = not other.green and phase.ended < other.ended == latest
        if follows and is_among(rings, phase.forbidden, rival):
            find(docket, Breach.FORBIDDEN_CHANGES.value, now, pair, (0, 0))


@inlined
def place_in(phase: AuditedRingPhase, ring: int) -> int:
    return phase.second_place if ring else phase.first_place


@inlined
def check_ring_order(docket: Docket, rings: AuditedRings, number: int, ring: int) -> None:
    phase, before, ended = docket.ring_phases[number], NONE, 0
    for each in range(rings.first_phase, rings.end_phase):
        other = docket.ring_phases[each]
        if place_in(other, ring) >= 0 and other.ended > ended:
            before, ended = each, other.ended
    if before == NONE or place_in(phase, ring) < 0:
        return
    origin = place_in(docket.ring_phases[before], ring)
    for other in docket.ring_phases[rings.first_phase : rings.end_phase]:
        steps = (place_in(other, ring) - origin) % RING_PLACES
        is_passed = 0 < steps < (place_in(phase, ring) - origin) % RING_PLACES
        if not is_passed or place_in(other, ring) < 0 or other.green or other.ended == ended:
            continue
        if rings.keeps_order or first_wait(docket, other.first_mark, other.end_own) < ended:
            pair = subject(docket, number), subject(docket, before)
            find(docket, Breach.SKIPPED_PHASES.value, phase.began, pair, (0, 0))
            return


@inlined
def check_recall(docket: Docket, rings: AuditedRings, number: int, now: int) -> None:
    phase = docket.ring_phases[number]
    red = now - max(0, phase.ended)
    if rings.is_guarded and phase.recall and red > rings.max_red:
        alone = subject(docket, number), NONE
        find(docket, Breach.MISSED_RECALLS.value, now, alone, (red, rings.max_red))


@inlined
def cross_barrier(docket: Docket, rings: AuditedRings, side: int, now: int) -> None:
    """Each phase on recall must have run on the side that is left, unless that began unseen."""
    for number in range(rings.first_phase, rings.end_phase):
        phase = docket.ring_phases[number]
        is_left = rings.is_guarded and phase.side == rings.side and rings.crossed > 0
        if is_left and phase.recall and phase.began < rings.crossed:
            find(docket, Breach.MISSED_RECALLS.value, now, (subject(docket, number), NONE), (0, 0))
    rings.side, rings.crossed = side, now


@inlined
def follow_rings(docket: Docket, rings: AuditedRings, now: int, last: bool) -> None:
    """Call this once the lights of second `now` are taken in, and before its waits are."""
    starting = 0
    for number in range(rings.first_phase, rings.end_phase):
        phase, green, yellow, has_walker = docket.ring_phases[number], not last, False, False
        for mark in docket.marks[phase.first_mark : phase.end_own]:
            link = docket.links[mark.link]
            green &= link.aspect >= mark.aspect
            yellow |= link.aspect == YELLOW
            has_walker |= link.is_crossing and link.red_wait_began != NONE
        if not phase.green and (green or last):
            check_recall(docket, rings, number, now)
        if phase.green and not green:
            end_green(docket, number, now, last)
        if phase.yellow_ended == NONE and not (yellow or last):
            phase.yellow_ended, seconds = now, now - phase.ended
            if seconds < phase.yellow:
                alone = subject(docket, number), NONE
                find(docket, Breach.YELLOW_TIMES.value, now, alone, (seconds, phase.yellow))
        if green and not phase.green:
            starting |= 1 << (number - rings.first_phase)
            phase.green, phase.began, phase.overran, phase.overstayed = True, now, False, -1
            phase.owed = max(phase.min_green, phase.walk if has_walker else 0)
    for number in range(rings.first_phase, rings.end_phase):
        docket.ring_phases[number].overstayed += starting != 0
        if is_among(rings, starting, number):
            check_rivals(docket, rings, number, now)
            for ring in range(2 * (rings.keeps_order or rings.in_sequence)):
                check_ring_order(docket, rings, number, ring)
            if docket.ring_phases[number].side != rings.side:
                cross_barrier(docket, rings, docket.ring_phases[number].side, now)
