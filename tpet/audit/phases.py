"""Follow a signal from phase to phase, where the user has set rules for its phases.

A phase is showing while every link has the aspect that the phase's row of the plan gives it.
"""

from tpet.audit.counting import find
from tpet.audit.findings import Breach
from tpet.audit.records import AuditedSignal, Docket
from tpet.control.records import NONE
from tpet.sim.jit import inlined
from tpet.sim.journal import GIVE_WAY


@inlined
def phase_shown(docket: Docket, signal: AuditedSignal) -> int:
    for number in range(signal.first_phase, signal.end_phase):
        offset = docket.phases[number].first_aspect - signal.first_link
        for link in range(signal.first_link, signal.end_link):
            if docket.links[link].aspect != docket.phase_aspects[offset + link]:
                break
        else:
            return number
    return NONE


@inlined
def watch_maximum(docket: Docket, signal: AuditedSignal, now: int) -> None:
    """Call this before the changes of second `now` are taken in."""
    if signal.showing != NONE:
        phase = docket.phases[signal.showing]
        if now - signal.began > phase.max_green + 2 * phase.in_passing:
            for link in range(signal.first_link, signal.end_link):
                # No controller can answer a vehicle in the second in which it stops.
                signal.overran |= docket.links[link].red_wait_began < now - 1


@inlined
def passes_a_wait(docket: Docket, signal: AuditedSignal, before: int) -> bool:
    """Whether someone still waits for a phase between that one and the one on show."""
    count = signal.end_phase - signal.first_phase
    for link in range(signal.first_link, signal.end_link):
        if docket.links[link].red_wait_began >= signal.left:
            continue
        best = passed = 0
        for number in range(signal.first_phase, signal.end_phase):
            aspect = docket.phase_aspects[
                docket.phases[number].first_aspect - signal.first_link + link
            ]
            best = max(best, aspect)
            if 0 < (number - before) % count < (signal.showing - before) % count:
                passed = max(passed, aspect)
        if passed == best >= GIVE_WAY:
            return True
    return False


@inlined
def check_order(docket: Docket, signal: AuditedSignal, is_passing: bool) -> None:
    """The phase on show must be allowed after one of those that may have run last."""
    phase, links = docket.phases[signal.showing], len(docket.links)
    breach, before = -1, NONE
    for number in range(signal.first_phase, signal.end_phase):
        ban = docket.bans[phase.first_ban + number - signal.first_phase]
        if ban == NONE and signal.in_sequence and passes_a_wait(docket, signal, number):
            ban = Breach.SKIPPED_PHASES.value
        if docket.phases[number].may_be_last and ban > breach:
            breach, before = ban, number
    if is_passing:
        phase.may_be_last = breach == NONE
        return
    if breach != NONE:
        find(docket, breach, signal.began, (links + signal.showing, links + before), (0, 0))
    for number in range(signal.first_phase, signal.end_phase):
        docket.phases[number].may_be_last = number == signal.showing


@inlined
def follow_phases(docket: Docket, signal: AuditedSignal, now: int, last: bool) -> None:
    """Judge the phase that was showing, if it has ended or this is the episode's `last` moment."""
    shown = NONE if last else phase_shown(docket, signal)
    if shown == signal.showing:
        return
    if signal.showing != NONE:
        phase, seconds = docket.phases[signal.showing], now - signal.began
        alone = len(docket.links) + signal.showing, NONE
        if signal.overran:
            find(docket, Breach.MAXIMUM_GREENS.value, now, alone, (seconds, phase.max_green))
        if seconds < phase.min_green and signal.began > 0 and not (last or phase.in_passing):
            find(docket, Breach.MINIMUM_GREENS.value, now, alone, (seconds, phase.min_green))
        check_order(docket, signal, is_passing=seconds <= phase.in_passing)
        if seconds > phase.in_passing:
            signal.left = now
    signal.showing, signal.began, signal.overran = shown, now, False
