"""One step of the traffic: show the lights, insert, choose every speed, move."""

from tpet.control.guard import show_lights
from tpet.control.records import Guard
from tpet.sim.builtin.journal import note_lights, note_queues
from tpet.sim.builtin.lights import take_lights
from tpet.sim.builtin.movement import insert_vehicles, move_vehicles
from tpet.sim.builtin.resting import list_busy
from tpet.sim.builtin.speeds import choose_speeds
from tpet.sim.builtin.state import World
from tpet.sim.builtin.watching import watch_listed_reds
from tpet.sim.jit import compiled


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
        busy = list_busy(world)
        choose_speeds(world, busy, now)
        move_vehicles(world, busy, now)
        watch_listed_reds(world, guard)
        if audited:
            note_queues(world, len(guard.links), now)
    tally.time += seconds
