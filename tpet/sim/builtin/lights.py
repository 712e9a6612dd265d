"""Passing on the guard's lights to the links, and to the vehicles that wait at them."""

from tpet.control.records import Guard
from tpet.sim.builtin.claims import review_claim
from tpet.sim.builtin.resting import rouse, wake
from tpet.sim.builtin.state import NOBODY, World
from tpet.sim.builtin.watching import start_watching
from tpet.sim.jit import inlined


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
                link = guard.links[number]
                if link.green != world.green[number] or link.yielding:
                    start_watching(world, number)
                if link.green != world.green[number]:
                    take_light(world, guard, number)
