"""Where the engine meets the guard: the lights that it shows, and the links that it times."""

from typing import Any, NamedTuple

import numpy as np

from tpet.control.guard import any_halted, watch_link
from tpet.control.records import Guard
from tpet.control.timers import place_recalls
from tpet.sim.builtin.claims import review_claim
from tpet.sim.builtin.resting import rouse, wake
from tpet.sim.builtin.state import NOBODY, Watch, World
from tpet.sim.jit import inlined, zeros


class Watching(NamedTuple):
    watches: Any
    watchers: Any
    starts: Any  # of each segment's watchers, and then their end


def plan_watching(guard: Any, segments: int) -> Watching:
    """Turn the guard's lanes of each link into the links of each lane."""
    spans = guard.links[["first_source", "end_inside"]].tolist()
    sources = [source for first, end in spans for source in range(first, end)]
    links = np.repeat(np.arange(len(spans), dtype=np.uint32), [end - first for first, end in spans])
    lanes = guard.sources["lane"][sources]
    watches, signals = zeros(Watch, len(spans) + 1), guard.signals
    counts = signals["end_link"] - signals["first_link"]
    watches["signal"][:-1] = np.repeat(np.arange(len(signals)), counts)
    order = lanes.argsort()
    return Watching(watches, links[order], lanes[order].searchsorted(np.arange(segments + 1)))


@inlined
def take_light(world: World, guard: Guard, number: int) -> None:
    link = guard.links[number]
    world.green[number] = link.green
    for source in range(link.first_source, link.end_source):
        lane = world.segments[guard.sources[source].lane]
        review_claim(world, lane.wants)
        slot = lane.first
        while slot != NOBODY:
            if link.green:
                wake(world, slot)
            rouse(world.vehicles[slot])
            slot = world.vehicles[slot].behind


@inlined
def take_lights(world: World, guard: Guard) -> None:
    for place in range(len(guard.signals)):
        signal = guard.signals[place]
        if signal.lights != world.shown[place]:
            world.shown[place] = signal.lights
            for number in range(signal.first_link, signal.end_link):
                if guard.links[number].green != world.green[number]:
                    take_light(world, guard, number)


@inlined
def watch_listed_reds(world: World, guard: Guard) -> None:
    """A link is on the list from a stop on one of its lanes until the guard has nothing to time."""
    tally, kept = world.tally[0], 0
    for signal in guard.signals:
        signal.oldest_call = 0
    for index in range(tally.watched):
        number = world.watches[index].listing
        link, watch = guard.links[number], world.watches[number]
        watch_link(guard, guard.signals[watch.signal], link, world.halted)
        is_timed = link.call | link.waited != 0
        watch.listed = is_timed or any_halted(
            guard, link.first_source, link.end_inside, world.halted
        )
        world.watches[kept].listing = number
        kept += watch.listed
    tally.watched = kept
    if len(guard.timers):
        for signal in guard.signals:
            place_recalls(guard, signal)
