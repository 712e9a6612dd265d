"""Where a change may wait for the junction to empty, because it skips the phase that empties it."""

from itertools import pairwise

from tpet.control.greens import passed_over
from tpet.control.layout import Pause, Signal, gives_way, going, has_priority
from tpet.scenario.plans.plan import YELLOW_LETTERS


def with_pauses(signal: Signal) -> Signal:
    places = range(len(signal.greens))
    greens = []
    for old, green in enumerate(signal.greens):
        pauses = tuple(_pause(signal, old, new) for new in places)
        greens.append(green._replace(pauses=pauses if any(pauses) else ()))
    return signal._replace(greens=tuple(greens))


def _pause(signal: Signal, old: int, new: int) -> Pause | None:
    """It comes after the yellows and before anything starts, so a change needs such a moment."""
    greens, was = signal.greens, signal.greens[old].lights
    shown = [was, *(stage.lights for stage in greens[old].changes[new]), greens[new].lights]
    starts = [any(a == "r" != b for a, b in zip(*step)) for step in pairwise(shown)]
    if not any(starts):
        return None
    place = starts.index(True)
    before, after = shown[place : place + 2]
    if any(a in YELLOW_LETTERS and b != "r" for a, b in zip(before, after)):
        return None
    lights = "".join("r" if letter in YELLOW_LETTERS else letter for letter in before)
    ended = going(was) - going(lights)
    turns = {link for link in ended if gives_way(was[link]) and signal.links[link].inside}
    skipped = [greens[phase].lights for phase in passed_over(greens, old, new)]
    is_left_inside = any(has_priority(each[link]) for each in skipped for link in turns)
    # To show a phase's own lights would be to run that phase.
    if not is_left_inside or any(green.lights == lights for green in greens):
        return None
    turning, others = (
        tuple(sorted({lane for link in links for lane in signal.links[link].inside}))
        for links in (turns, ended - turns)
    )
    return Pause(place, lights, turning, others)
