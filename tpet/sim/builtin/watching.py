"""Having the guard time only the links at which someone may be waiting."""

from typing import Any

import numpy as np

from tpet.control.guard import watch_link
from tpet.control.records import Guard
from tpet.control.timers import place_recalls
from tpet.sim.builtin.state import Watch, World
from tpet.sim.compiled_control import copy_records
from tpet.sim.jit import inlined, zeros


def plan_watching(guard: Any, segments: Any) -> tuple[Any, Any, Any]:
    """Turn the guard's lanes of each link into the links of each lane.

    Return the world's first `watches`, its `watchers`, and segments that mark their slices of them.
    """
    watches, signals = zeros(Watch, len(guard.links) + 1), guard.signals
    counts = signals["end_link"] - signals["first_link"]
    watches["signal"][:-1] = np.repeat(np.arange(len(signals)), counts)
    spans = guard.links[["first_source", "end_inside"]].tolist()
    lanes = guard.sources["lane"][[source for span in spans for source in range(*span)]]
    links = np.repeat(np.arange(len(spans), dtype=np.uint32), [end - first for first, end in spans])
    order, numbers, segments = lanes.argsort(), np.arange(len(segments)), copy_records(segments)
    segments["first_watcher"] = lanes[order].searchsorted(numbers, "left")
    segments["end_watcher"] = lanes[order].searchsorted(numbers, "right")
    return watches, links[order], segments


@inlined
def start_watching(world: World, link: int) -> None:
    """Call this when a vehicle stops on one of a link's lanes, or its light changes."""
    tally, watch = world.tally[0], world.watches[link]
    world.watches[tally.watched].listing = link
    tally.watched += not watch.listed
    watch.listed = True


@inlined
def watch_listed_reds(world: World, guard: Guard) -> None:
    """A link stays on the list for as long as the guard is timing it."""
    tally, kept = world.tally[0], 0
    for signal in guard.signals:
        signal.oldest_call = 0
    for index in range(tally.watched):
        number = world.watches[index].listing
        link, watch = guard.links[number], world.watches[number]
        watch_link(guard, guard.signals[watch.signal], link, world.halted)
        world.watches[kept].listing, watch.listed = number, link.call | link.waited != 0
        kept += watch.listed
    tally.watched = kept
    if len(guard.timers):
        for signal in guard.signals:
            place_recalls(guard, signal)
