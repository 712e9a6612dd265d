"""Let an exported controller drive a simulator, through detectors that may fail.

A `step` takes {lane: [(vehicle, distance, speed), ...]} and returns {signal: lights}. A fault
takes the second and those readings, and spoils them.
"""

import random
import tempfile
from pathlib import Path
from statistics import fmean
from xml.etree import ElementTree

from tpet.control.layout import UNLIMITED, Stage
from tpet.episode.episode import Episode
from tpet.sim.builtin.simulator import BuiltinSimulator
from tpet.sim.compiled_control import Control


def builtin_readings(simulator, lengths):
    lanes = {lane: [] for lane in lengths}
    for name, (lane, position, speed) in simulator.vehicles().items():
        if lane in lanes:
            lanes[lane].append((name, lengths[lane] - position, speed))
    return lanes


def builtin_delay(scenario, controller, step):
    """The engine takes lights only from a plan, so it gets one that has every set of them."""
    shown, layout = controller.all_lights(), controller.layout
    signals = [
        signal._replace(greens=(), plan=tuple(Stage(text, UNLIMITED) for text in shown[signal.id]))
        for signal in layout.signals
    ]
    simulator = BuiltinSimulator(scenario, Control(layout._replace(signals=tuple(signals))), None)
    states, lengths = simulator.control.guard.signals, controller.lanes
    states["stage_left"] = UNLIMITED
    for _ in range(scenario.duration):
        lights = step(builtin_readings(simulator, lengths))
        places = [shown[signal.id].index(lights[signal.id]) for signal in signals]
        states["stage"] = states["first_stage"] + places
        simulator.advance(1)
    return Episode(simulator, scenario.duration).metrics().delay


def sumo_delay(config, duration, controller, step):
    """Drive plain SUMO, as the manual's script does."""
    import libsumo as sumo

    lengths, teleported = controller.lanes, set()
    position, speed = sumo.vehicle.getLanePosition, sumo.vehicle.getSpeed
    with tempfile.TemporaryDirectory() as folder:
        trips = Path(folder, "trips.xml")
        outputs = [f"--tripinfo-output.write-{each}" for each in ("unfinished", "undeparted")]
        quiet = ["--no-warnings", "--no-step-log", "--verbose=false", "--precision=4"]
        sumo.start(["sumo", "-c", str(config), f"--tripinfo-output={trips}", *outputs, *quiet])
        begin = sumo.simulation.getTime()
        for second in range(duration):
            lanes = {
                lane: [
                    (name, length - position(name), speed(name))
                    for name in sumo.lane.getLastStepVehicleIDs(lane)
                ]
                for lane, length in lengths.items()
            }
            for name in sumo.person.getIDList():
                edge = sumo.person.getNextEdge(name)
                if edge.startswith(":") and edge + "_0" in lanes:
                    lanes[edge + "_0"].append((name, 0.0, sumo.person.getSpeed(name)))
            for signal, lights in step(lanes).items():
                sumo.trafficlight.setRedYellowGreenState(signal, lights)
            sumo.simulationStep(begin + second + 1)
            teleported.update(sumo.simulation.getStartingTeleportIDList())
        sumo.close()
        return _mean_delay(trips, begin + duration, teleported)


def _mean_delay(trips, end, teleported):
    delays = []
    for trip in ElementTree.parse(trips).iter("tripinfo"):
        depart, late = float(trip.get("depart")), float(trip.get("departDelay"))
        due = (depart if depart >= 0 else end) - late
        if due < end:
            lost = late + float(trip.get("timeLoss"))
            delays.append(end - due if trip.get("id") in teleported else lost)
    return fmean(delays)


def phantom(lane, distance, *, speed=0.0, new_ids=False, alone=False):
    """A reading that never moves. If it is `alone`, the lane reports nothing else."""

    def spoil(second, lanes):
        real = [] if alone else lanes[lane]
        lanes[lane] = [*real, (("phantom", second if new_ids else 0), distance, speed)]

    return spoil


def silence(*names):
    return lambda second, lanes: lanes.update({name: [] for name in names})


def freeze(*names):
    """The lanes repeat their first readings."""
    last = {}
    return lambda second, lanes: lanes.update({n: last.setdefault(n, lanes[n]) for n in names})


def noise(*, speed, distance=0.0, seed=0):
    """Normal errors, with these standard deviations."""
    error = random.Random(seed).gauss

    def spoil(second, lanes):
        for lane, vehicles in lanes.items():
            lanes[lane] = [(n, d + error(0, distance), v + error(0, speed)) for n, d, v in vehicles]

    return spoil


def ids_by_lane(second, lanes):
    """Not a fault: the manual lets a vehicle have a new id on each lane."""
    for lane, vehicles in lanes.items():
        lanes[lane] = [((lane, name), distance, speed) for name, distance, speed in vehicles]


class Spoilt:
    """A controller's step behind some faults. It logs the lights, and what the controller names."""

    def __init__(self, controller, *faults, start=0, end=UNLIMITED):
        self._controller, self._faults, self._seconds = controller, faults, range(start, end)
        self.lights, self.named = [], []

    def __call__(self, lanes):
        second = self._controller.time
        for spoil in self._faults if second in self._seconds else ():
            spoil(second, lanes)
        self.lights.append(self._controller.step(lanes))
        self.named.append("; ".join(self._controller.faults.values()))
        return self.lights[-1]

    def first_named(self, text):
        return next((second for second, named in enumerate(self.named) if text in named), None)
