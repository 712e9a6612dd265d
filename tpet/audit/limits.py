"""What one signal may show: what its plan does, as changed by the user's rules."""

from typing import Any, NamedTuple

import numpy as np

from tpet.audit.plan import SignalPlan
from tpet.audit.ring_rules import least_of_phases, own_links
from tpet.audit.stated import Overrides
from tpet.audit.timings import USUAL_MIN_GREEN, Timings, as_matrix
from tpet.sim.journal import GIVE_WAY, aspects_of

USUAL_CLEARANCE = 5


class SignalLimits(NamedTuple):
    """Whole seconds. The first two are matrices of rights, and the next two of links."""

    conflicts: Any
    intergreens: Any
    head_starts: Any
    traps: Any
    min_greens: Any
    yellows: Any
    is_crossing: Any
    served: Any
    protected: Any


def signal_limits(plan: SignalPlan, overrides: Overrides) -> SignalLimits:
    timings = Timings(plan)
    conflicts = _conflicts(timings)
    if plan.rings:
        _time_by_rings(timings, plan, overrides)
    intergreens = _intergreens(timings, conflicts)
    yellows = _or_zero(timings.yellow)
    if overrides.is_guarded and not plan.has_yellow:
        intergreens = _with_clearance(intergreens, conflicts, overrides.clearance)
    elif overrides.clearance:
        yellows = np.where(yellows > 0, overrides.clearance, 0)
    for ending, starting, seconds in overrides.intergreens:
        rights = ending, [starting, timings.links + starting]
        intergreens[rights] = np.maximum(intergreens[rights], np.ceil(seconds))
        if seconds and not timings.together[ending, starting]:
            conflicts[ending, starting] = conflicts[starting, ending] = True
    driven = _min_greens(plan, timings, overrides)
    min_greens = np.where(timings.is_crossing, _or_zero(timings.shortest_green), driven)
    # Lights are seen once a second. The guard must round up, but a program's own 3.5 s can be 3.
    whole = np.ceil if overrides.is_guarded else np.floor
    return SignalLimits(
        conflicts=conflicts,
        intergreens=whole(intergreens).astype(int),
        head_starts=whole(timings.head_starts() * (not plan.rings)).astype(int),
        traps=timings.traps,
        min_greens=whole(min_greens).astype(int),
        yellows=whole(yellows).astype(int),
        is_crossing=timings.is_crossing,
        served=timings.served,
        protected=timings.protected,
    )


def _time_by_rings(timings: Timings, plan: SignalPlan, overrides: Overrides) -> None:
    """Give each link the least times of its phases. `rings.py` holds each phase to its own."""
    phases, links = plan.rings, timings.links
    clearing = _or_zero(least_of_phases(phases, lambda phase: phase.yellow + phase.red))
    apart = ~timings.together
    timings.gap, timings.in_succession = apart * clearing[:, None], apart
    yellow = least_of_phases(phases, lambda phase: phase.yellow)[:links]
    timings.yellow = np.where(timings.is_crossing, 0.0, yellow)
    timings.traps = as_matrix(plan.oncoming, links)
    # Where the lights do not tell a phase apart, only its links can show a green that is cut.
    unseen = [phase for phase, own in zip(phases, own_links(phases)) if not own.any()]
    goes = np.any([aspects_of(phase.lights) >= GIVE_WAY for phase in unseen], axis=0)
    least = min(USUAL_MIN_GREEN, overrides.least_green or np.inf, *(p.shortest for p in phases))
    timings.shortest_green = np.broadcast_to(least * goes, links)


def _or_zero(seconds: Any) -> Any:
    return np.where(np.isfinite(seconds), seconds, 0.0)


def _min_greens(plan: SignalPlan, timings: Timings, overrides: Overrides) -> Any:
    """A link has the least minimum of the phases that it goes in."""
    planned = np.where(np.isfinite(timings.stage_minimum), timings.stage_minimum, USUAL_MIN_GREEN)
    planned = np.minimum(planned, timings.shortest_green)
    least = np.full(timings.links, np.inf)
    for number, seconds in overrides.min_greens:
        goes = aspects_of(plan.rows[number].lights) >= GIVE_WAY
        least = np.where(goes, np.minimum(least, seconds or planned), least)
    in_no_phase = np.minimum(planned, overrides.least_green or np.inf)
    return np.where(np.isfinite(least), least, in_no_phase)


def _conflicts(timings: Timings) -> Any:
    """Return the rights of foes that the plan never gives at once, less those that others imply."""
    apart = np.tile(timings.foes, (2, 2)) & ~timings.together
    green, priority = slice(timings.links), slice(timings.links, None)
    conflicts = apart.copy()
    conflicts[priority] &= ~apart[green]
    conflicts[:, priority] &= ~apart[:, green]
    return conflicts


def _intergreens(timings: Timings, conflicts: Any) -> Any:
    short = conflicts & timings.in_succession
    stated = short | (conflicts & timings.long_clearance)
    after = np.where(stated, timings.gap, 0.0).max(axis=1)
    before = np.where(short, timings.gap, 0.0).max(axis=0)
    unstated = np.minimum(np.maximum.outer(after, before), timings.gap)
    # Foes that may be green together can still have an intergreen, where one follows the other.
    stated[: timings.links, : timings.links] |= (
        timings.foes & timings.in_succession[: timings.links, : timings.links]
    )
    return np.select([stated, conflicts], [timings.gap, unstated], 0.0)


def _with_clearance(intergreens: Any, conflicts: Any, clearance: int | None) -> Any:
    """A CityFlow plan may have no time between greens, but the guard always owes a clearance."""
    if clearance:
        return np.where(conflicts, clearance, 0)
    least = intergreens[intergreens > 0].min(initial=USUAL_CLEARANCE)
    return np.where(conflicts & (intergreens == 0), least, intergreens)
