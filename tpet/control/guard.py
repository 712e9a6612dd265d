"""The timing guard. It alone sets the lights, whatever a policy asks for.

Each second, call `show_lights`, let the traffic move, then call `watch_reds`. At a decision,
first call `open_decision` and `choose_phases`.
"""

from collections.abc import Sequence

from tpet.control.records import NONE, Change, Guard, LinkState, SignalState
from tpet.control.timers import (
    minimum_left,
    passes_maximum,
    place_recalls,
    start_timers,
    tick_timers,
    timers_allow,
)

LONGEST_PAUSE = 8  # seconds
# How long a vehicle that stood in the junction is waited for. One with priority stood behind turns.
TURN_CLEARS, OTHER_CLEARS = 2, 6


def serves(guard: Guard, signal: SignalState, phase: int, link: int) -> bool:
    letter = guard.letters[guard.phases[phase].lights + link - signal.first_link]
    return letter >= guard.links[link].needs


def change_number(guard: Guard, signal: SignalState, old: int, new: int) -> int:
    return guard.phases[old].first_change + new - signal.first_phase


def is_free(signal: SignalState, now: int) -> bool:
    """Whether a controlled signal is past its clearance and its minimum green."""
    if signal.first_phase == signal.end_phase or signal.stage != NONE:
        return False
    return signal.time_green >= signal.min_green or (now == 0 and signal.skips_opening)


def calls_fit_in_order(guard: Guard, signal: SignalState, phase: int, busy: int) -> bool:
    for link in range(signal.first_link, signal.end_link):
        call = guard.links[link].call
        if call == 0 or serves(guard, signal, phase, link):
            continue
        before = guard.phases[phase]
        red = call + busy + guard.changes[before.onward].seconds
        while not serves(guard, signal, before.following, link):
            red += guard.changes[before.onward].hold
            before = guard.phases[before.following]
            red += guard.changes[before.onward].seconds
        if red > signal.max_red:
            return False
    return True


def calls_fit_oldest_first(guard: Guard, signal: SignalState, phase: int, busy: int) -> bool:
    phases = guard.phases[signal.first_phase : signal.end_phase]
    for each in phases:
        each.due = 0
    for number in range(signal.first_link, signal.end_link):
        link = guard.links[number]
        if link.call > 0 and not serves(guard, signal, phase, number):
            rescue = guard.phases[link.rescue]
            rescue.due = max(rescue.due, link.call)
    for each in phases:
        ahead = -each.turn
        for other in phases:
            if other.due >= each.due:
                ahead += other.turn
        if each.due > 0 and each.due + busy + ahead + each.entry > signal.max_red:
            return False
    return True


def calls_fit(guard: Guard, signal: SignalState, phase: int, busy: int) -> bool:
    """Whether every waiting link can still be served in time after `busy` seconds on a phase."""
    if signal.oldest_call + busy + signal.longest_round <= signal.max_red:
        return True
    if signal.in_order:
        return calls_fit_in_order(guard, signal, phase, busy)
    return calls_fit_oldest_first(guard, signal, phase, busy)


def may_hold(guard: Guard, signal: SignalState, seconds: int) -> bool:
    if signal.oldest_call == 0:
        return True
    current = guard.phases[signal.current]
    if signal.first_timer < signal.end_timer:
        if passes_maximum(guard, signal, current.timers, 1):
            return False
        seconds = max(seconds, minimum_left(guard, signal, current.timers))
    elif signal.time_green + seconds > current.max_green:
        return False
    return calls_fit(guard, signal, signal.current, seconds)


def calls_left(guard: Guard, signal: SignalState, phase: int) -> int:
    """Return the timers, or the phases, that are called by links which a phase does not serve."""
    called = 0
    for number in range(signal.first_link, signal.end_link):
        if guard.links[number].call > 0 and not serves(guard, signal, phase, number):
            called |= guard.links[number].callers
    return called


def passes_call(guard: Guard, signal: SignalState, change: Change, phase: int) -> bool:
    """Whether a change to a phase passes over one that is called."""
    return change.passed & calls_left(guard, signal, phase) != 0


def may_change(guard: Guard, signal: SignalState, phase: int) -> bool:
    change = guard.changes[change_number(guard, signal, signal.current, phase)]
    if not change.allowed or signal.oldest_call + change.seconds > signal.max_red:
        return False
    if signal.in_sequence and passes_call(guard, signal, change, phase):
        return False
    busy = change.seconds + change.hold
    if signal.first_timer < signal.end_timer:
        if not timers_allow(guard, signal, change):
            return False
        # A phase that stays green may have more of its minimum left than the new one has.
        longer = minimum_left(guard, signal, change.kept) - busy
        if longer > 0 and longer + signal.longest_detour > signal.max_red:
            return False
        # At the barrier it has to wait for the new one's minimum. Otherwise it can end alone.
        leads = change.kept & guard.phases[phase].leading
        stays = change.seconds + change.settling if leads else busy
        if passes_maximum(guard, signal, change.kept, stays):
            return False
        busy += max(0, longer)
    return calls_fit(guard, signal, phase, busy)


def merit_in_sequence(guard: Guard, signal: SignalState, phase: int) -> int:
    """Rank a change: does it serve a call, does it pass over none, and how many does it serve?"""
    old, new, served = guard.phases[signal.current], guard.phases[phase], 0
    for link in range(signal.first_link, signal.end_link):
        if guard.links[link].call > 0 and serves(guard, signal, phase, link):
            served += 1
    change = guard.changes[change_number(guard, signal, signal.current, phase)]
    passes_none = not passes_call(guard, signal, change, phase)
    all_called = new.leading & ~old.timers & ~calls_left(guard, signal, signal.current) == 0
    rank = 4 * (served > 0) + 2 * passes_none + all_called
    return 2 * (rank * (signal.end_link - signal.first_link + 1) + served) + (
        phase == old.following
    )


def next_called(guard: Guard, signal: SignalState) -> int:
    """Return the next phase that is called, or the current one while a minimum green holds it."""
    current = guard.phases[signal.current]
    is_ready = timers_allow(guard, signal, guard.changes[current.onward])
    best, most = int(current.following if is_ready else signal.current), -1
    for phase in range(int(signal.first_phase), int(signal.end_phase)):
        if phase != signal.current and may_change(guard, signal, phase):
            merit = merit_in_sequence(guard, signal, phase)
            if merit > most:
                best, most = phase, merit
    return best


def safe_change(guard: Guard, signal: SignalState) -> int:
    """Return the change of phase that is always in time for every waiting link."""
    if signal.skips:
        return next_called(guard, signal)
    if not signal.in_order:
        for number in range(signal.first_link, signal.end_link):
            link = guard.links[number]
            if link.call > 0 and link.call == signal.oldest_call:
                return link.rescue
    return guard.phases[signal.current].following


def is_legal(guard: Guard, signal: SignalState, phase: int) -> bool:
    if phase == signal.current:
        if may_hold(guard, signal, guard.interval):
            return True
    elif may_change(guard, signal, phase):
        return True
    return phase == safe_change(guard, signal)


def open_decision(guard: Guard, now: int) -> None:
    """Mark the signals that decide now, and the phases that each may choose."""
    for signal in guard.signals:
        signal.deciding = is_free(signal, now)
        for phase in range(signal.first_phase, signal.end_phase):
            guard.phases[phase].legal = signal.deciding and is_legal(guard, signal, phase)
        if signal.deciding and signal.in_sequence:
            signal.next_up = next_called(guard, signal)


def start_change(guard: Guard, signal: SignalState, phase: int) -> None:
    signal.change = change_number(guard, signal, signal.current, phase)
    change = guard.changes[signal.change]
    signal.current = phase
    signal.time_green = signal.uncleared = signal.paused = 0
    signal.min_green = change.hold
    if signal.first_timer < signal.end_timer:
        signal.min_green = start_timers(guard, signal, change)
    if change.first_stage < change.end_stage:
        signal.stage = change.first_stage
        signal.end_change = change.end_stage
        signal.stage_left = guard.stages[signal.stage].seconds


def choose_phases(guard: Guard, scores: Sequence[float]) -> None:
    """Give each deciding signal its legal phase with the highest score, the first on a tie."""
    for signal in guard.signals:
        if not signal.deciding:
            continue
        best = signal.first_phase
        for phase in range(signal.first_phase, signal.end_phase):
            better = not guard.phases[best].legal or scores[phase] > scores[best]
            if better and guard.phases[phase].legal:
                best = phase
        if best != signal.current:
            start_change(guard, signal, best)


def tick_plan(guard: Guard, signal: SignalState) -> int:
    while signal.stage_left <= 0:
        signal.stage += 1
        if not signal.first_stage <= signal.stage < signal.end_stage:
            signal.stage = signal.first_stage
        signal.stage_left += guard.stages[signal.stage].seconds
    signal.stage_left -= 1
    return guard.stages[signal.stage].lights


def may_pause(guard: Guard, signal: SignalState) -> bool:
    """Whether to wait one more second for the junction to empty. The longest red comes first."""
    if signal.uncleared == 0 or signal.paused >= LONGEST_PAUSE:
        return False
    seconds = 1 + guard.changes[signal.change].seconds
    if signal.oldest_call + seconds > signal.max_red:
        return False
    return calls_fit(guard, signal, signal.current, seconds + signal.min_green)


def end_stage(guard: Guard, signal: SignalState) -> None:
    if signal.stage + 1 == signal.end_change:
        signal.stage = NONE
    else:
        signal.stage += 1
        signal.stage_left = guard.stages[signal.stage].seconds


def tick_controlled(guard: Guard, signal: SignalState, now: int) -> int:
    if is_free(signal, now) and not may_hold(guard, signal, 1):
        phase = safe_change(guard, signal)
        if phase != signal.current:
            start_change(guard, signal, phase)
    if signal.first_timer < signal.end_timer:
        tick_timers(guard, signal)
    if signal.stage != NONE and signal.stage_left == 0:
        if may_pause(guard, signal):
            signal.paused += 1
            return guard.stages[signal.stage].lights
        end_stage(guard, signal)
    if signal.stage == NONE:
        signal.time_green += 1
        return guard.phases[signal.current].lights
    lights = guard.stages[signal.stage].lights
    signal.stage_left -= 1
    if signal.stage_left <= 0:
        end_stage(guard, signal)
    return lights


def set_link(link: LinkState, letter: int, now: int) -> None:
    green = letter > 0
    link.yielding = green and letter < link.needs
    if link.green != green:
        link.green = green
        link.changed_at = now
        link.waited = 0
    if letter >= link.needs:
        link.call = 0


def show_lights(guard: Guard, now: int) -> bool:
    """Set every signal's lights for the coming second, and return whether any changed."""
    changed = False
    for signal in guard.signals:
        lights = signal.lights
        if signal.first_phase < signal.end_phase:
            lights = tick_controlled(guard, signal, now)
        elif signal.first_stage < signal.end_stage:
            lights = tick_plan(guard, signal)
        if lights != signal.lights:
            signal.lights, changed = lights, True
            for link in range(signal.first_link, signal.end_link):
                set_link(guard.links[link], guard.letters[lights + link - signal.first_link], now)
    return changed


def any_halted(guard: Guard, source: int, end: int, halted: Sequence[int]) -> bool:
    while source < end and not halted[guard.sources[source].lane]:
        source += 1
    return source < end


def watch_link(guard: Guard, signal: SignalState, link: LinkState, halted: Sequence[int]) -> None:
    """A turn that gives way waits until it has priority, or nobody is left standing for it."""
    if link.yielding:
        standing = any_halted(guard, link.first_source, link.end_inside, halted)
        link.call = link.call + 1 if standing else 0
    elif link.green or not link.watched:
        return
    elif any_halted(guard, link.first_source, link.end_source, halted):
        link.call += 1
        link.waited += 1
        signal.worst_red = max(signal.worst_red, link.waited)
    elif link.call or any_halted(guard, link.end_source, link.end_inside, halted):
        link.call += 1
        link.waited = 0
    signal.oldest_call = max(signal.oldest_call, link.call)


def watch_junction(guard: Guard, signal: SignalState, halted: Sequence[int]) -> None:
    change = guard.changes[signal.change]
    signal.uncleared = max(0, signal.uncleared - 1)
    if any_halted(guard, change.end_turning, change.end_source, halted):
        signal.uncleared = OTHER_CLEARS
    elif any_halted(guard, change.first_source, change.end_turning, halted):
        signal.uncleared = max(TURN_CLEARS, signal.uncleared)


def watch_reds(guard: Guard, halted: Sequence[int]) -> None:
    """Time the links that keep someone waiting. `halted` counts each lane's stopped vehicles."""
    for signal in guard.signals:
        signal.oldest_call = 0
        for number in range(signal.first_link, signal.end_link):
            watch_link(guard, signal, guard.links[number], halted)
        place_recalls(guard, signal)
        if signal.stage != NONE and signal.change != NONE:
            watch_junction(guard, signal, halted)
