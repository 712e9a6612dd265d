"""The timers of a dual ring. Each NEMA phase has one, which runs on while the other ring changes.

A signal with one ring has none. A set of a signal's timers is a number with a bit for each.
"""

from tpet.control.records import NONE, Change, Guard, SignalState


def includes(signal: SignalState, timers: int, number: int) -> bool:
    return timers >> (number - signal.first_timer) & 1 == 1


def minimum_left(guard: Guard, signal: SignalState, timers: int) -> int:
    """Return the seconds until some phases that are green have all had their minimum."""
    seconds = 0
    for number in range(signal.first_timer, signal.end_timer):
        if includes(signal, timers, number):
            seconds = max(seconds, guard.timers[number].least - guard.timers[number].age)
    return seconds


def passes_maximum(guard: Guard, signal: SignalState, timers: int, seconds: int) -> bool:
    """Whether one of some green phases would outlast its maximum, with a call against it."""
    for number in range(signal.first_timer, signal.end_timer):
        timer = guard.timers[number]
        limit = max(timer.max_green, timer.least)
        if includes(signal, timers, number) and timer.age + seconds > limit:
            for link in guard.links[signal.first_link : signal.end_link]:
                if link.call > 0 and includes(signal, link.held_by, number):
                    return True
    return False


def keeps_recalls(guard: Guard, signal: SignalState, change: Change) -> bool:
    for number in range(signal.first_timer, signal.end_timer):
        timer = guard.timers[number]
        if timer.recall and not timer.served and includes(signal, change.passed, number):
            return False
    return True


def timers_allow(guard: Guard, signal: SignalState, change: Change) -> bool:
    ending = guard.phases[signal.current].timers & ~change.kept
    return minimum_left(guard, signal, ending) == 0 and keeps_recalls(guard, signal, change)


def start_timers(guard: Guard, signal: SignalState, change: Change) -> int:
    """Follow the change to the current green. Return how long that green then lasts at least."""
    phase = guard.phases[signal.current]
    for number in range(signal.first_timer, signal.end_timer):
        timer = guard.timers[number]
        timer.served = timer.served and not change.crosses_barrier
        if includes(signal, phase.timers & ~change.kept, number):
            timer.age, timer.least, timer.served = -change.seconds, timer.min_green, True
    soonest = change.hold
    for place in range(signal.end_phase - signal.first_phase):
        ending = phase.timers & ~guard.changes[phase.first_change + place].kept
        if ending:
            soonest = min(soonest, minimum_left(guard, signal, ending) - change.seconds)
    return max(soonest, change.settling)


def tick_timers(guard: Guard, signal: SignalState) -> None:
    """Count the coming second. A phase that begins with a pedestrian waiting owes them the walk."""
    for number in range(signal.first_timer, signal.end_timer):
        timer = guard.timers[number]
        if timer.age == 0:
            for link in guard.links[signal.first_link : signal.end_link]:
                if link.is_crossing and link.call > 0 and includes(signal, link.callers, number):
                    timer.least = timer.walk
        timer.age += 1


def place_recalls(guard: Guard, signal: SignalState) -> None:
    """A phase on recall is called from the moment that it ends, as if someone waited for it."""
    for number in range(signal.first_timer, signal.end_timer):
        timer = guard.timers[number]
        if not timer.recall or timer.link == NONE:
            continue
        link = guard.links[timer.link]
        if link.watched and (link.yielding or not link.green):
            timer.call += 1
            link.call = max(link.call, timer.call)
            signal.oldest_call = max(signal.oldest_call, link.call)
        else:
            timer.call = 0
