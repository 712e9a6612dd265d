"""One step of the traffic: show the lights, insert, choose every speed, move."""

from tpet.control.guard import show_lights, watch_reds
from tpet.control.records import Guard
from tpet.sim.builtin.claims import review_claim
from tpet.sim.builtin.journal import note_lights, note_queues
from tpet.sim.builtin.movement import insert_vehicles, move_vehicles, wake
from tpet.sim.builtin.speeds import choose_speeds
from tpet.sim.builtin.state import NOBODY, World
from tpet.sim.jit import compiled, inlined


@inlined
def take_lights(world: World, guard: Guard) -> None:
    for number in range(len(guard.links)):
        link = guard.links[number]
        if link.green == world.green[number]:
            continue
        world.green[number] = link.green
        for source in range(link.first_source, link.end_source):
            lane = world.segments[guard.sources[source].lane]
            review_claim(world, lane.wants)
            slot = lane.first
            while link.green and slot != NOBODY:
                wake(world, slot)
                slot = world.vehicles[slot].behind


@compiled
def advance(world: World, guard: Guard, seconds: int) -> None:
    tally = world.tally[0]
    audited = len(world.journal) > 0
    for now in range(tally.time, tally.time + seconds):
        if show_lights(guard, now):
            take_lights(world, guard)
            if audited:
                note_lights(world, len(guard.links), now)
        insert_vehicles(world, now)
        choose_speeds(world, now)
        move_vehicles(world, now)
        watch_reds(guard, world.halted)
        if audited:
            note_queues(world, len(guard.links), now)
    tally.time += seconds
