"""What the user's rules ask of one signal, in the audit's own terms."""

from collections.abc import Sequence
from typing import NamedTuple

from tpet.audit.findings import Breach
from tpet.control.layout import Signal
from tpet.control.records import NONE
from tpet.scenario.settings import Rules

PAPER_CLEARANCE = 5


class Overrides(NamedTuple):
    """The rules that change the times of a signal's links. None leaves the plan's own time."""

    is_guarded: bool
    least_green: int | None = None  # the lowest minimum green that is set for any phase
    clearance: int | None = None
    min_greens: tuple[tuple[int, int | None], ...] = ()  # each phase's number, and its minimum
    intergreens: tuple[tuple[int, int, float], ...] = ()  # ending link, starting link, seconds


class PhaseRule(NamedTuple):
    number: int
    min_green: int | None
    max_green: int | None
    bans: list[int]  # for each phase, the Breach that it is to come here from it, or NONE


def overrides_of(signal: Signal, rules: Rules) -> Overrides:
    own = rules.of_signal(signal.id)
    stated = own.min_green.values() if isinstance(own.min_green, dict) else [own.min_green]
    least = min(filter(None, [rules.min_green, *stated]), default=None)
    if not signal.greens:  # an actuated program is given the user's minimum greens too
        return Overrides(is_guarded=False, least_green=least)
    clearance, usual = rules.clearance, None
    if rules.protocol == "paper":
        clearance = clearance or PAPER_CLEARANCE
        usual = rules.decision_interval - clearance
    return Overrides(
        is_guarded=True,
        least_green=least,
        clearance=clearance,
        min_greens=tuple(
            (number, rules.green_limits(signal.id, number)[0] or usual)
            for number in _phase_numbers(signal)
        ),
        intergreens=tuple(
            (ending, starting, seconds)
            for ending, row in own.intergreens.items()
            for starting, seconds in row.items()
        ),
    )


def phase_rules(signal: Signal, rules: Rules) -> list[PhaseRule]:
    """Return one for each phase, or none if the user asks nothing of the signal's phases."""
    own, numbers = rules.of_signal(signal.id), _phase_numbers(signal)
    never_skipped = set(numbers if rules.keep_order else own.never_skip)

    def ban(old: int, new: int) -> int:
        if (old, new) in own.forbidden:
            return Breach.FORBIDDEN_CHANGES
        skips = never_skipped.intersection(_between(numbers, old, new))
        return Breach.SKIPPED_PHASES if skips else NONE

    found = [
        PhaseRule(new, *rules.green_limits(signal.id, new), [ban(old, new) for old in numbers])
        for new in numbers
    ]
    has_limits = any(each.min_green or each.max_green for each in found)
    return found if has_limits or never_skipped or own.forbidden or rules.skip_uncalled else []


def _phase_numbers(signal: Signal) -> list[int]:
    return [] if signal.ring_phases else [green.file_index for green in signal.greens]


def _between(cycle: Sequence[int], old: int, new: int) -> Sequence[int]:
    onward = [*cycle, *cycle][cycle.index(old) :]
    return onward[1 : onward.index(new)]
