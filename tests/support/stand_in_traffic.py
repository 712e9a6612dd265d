"""Vehicles that only stop at lights and leave, so that many signals can be tried quickly."""

import random
from typing import NamedTuple

from tpet.control.records import NONE
from tpet.sim.polling import PolledJournal
from tpet.sim.tracker import Tracker, mark_slices


class Standing(NamedTuple):
    number: int
    signal: int
    link: int
    leaves_on: str
    leaves_at: int | None = None


class StandInSimulator:
    """Each approach holds one vehicle at most. Some turns never find a gap.

    Some vehicles stop again inside the junction, for up to 12 s.
    """

    def __init__(self, control, seed, arrivals=0.03):
        self.control, self.time = control, 0
        self._chance, self._arrivals = random.Random(seed), arrivals
        lanes = len(control.layout.lanes)
        self._tracker = Tracker(control.guard, [NONE] * lanes, [1.0] * lanes)
        self._ways = [
            (lane, place, link)
            for place, signal in enumerate(control.layout.signals)
            for link, each in enumerate(signal.links)
            for lane in each.lanes
        ]
        self._standing, self._count, self._journal, self._lights = {}, 0, None, []

    def next_lights(self):
        self.control.show_lights(self.time)
        return self.control.lights()

    def advance(self, seconds):
        for _ in range(seconds):
            self._lights = self.next_lights()
            self._move()
            self.time += 1
            lanes, trips = list(self._standing), [each.number for each in self._standing.values()]
            self._tracker.update(self.time, trips, lanes, [0.0] * len(trips))
            queues = dict(zip(lanes, self._tracker.waits(self._tracker.trips).tolist()))
            self._journal.note_second(self.time - 1, self._lights, queues)

    def _move(self):
        leaving = {
            lane
            for lane, each in self._standing.items()
            if self._lights[each.signal][each.link] in each.leaves_on or each.leaves_at == self.time
        }
        arriving = round(self._arrivals * len(self._ways) * 2 * self._chance.random())
        for lane, signal, link in self._chance.sample(self._ways, arriving):
            if lane not in self._standing and self._lights[signal][link] != "G":
                self._count += 1
                greens = self.control.layout.signals[signal].greens
                is_protected = any(green.lights[link] == "G" for green in greens)
                finds_no_gap = is_protected and self._chance.random() < 0.3
                leaves_on = "G" if finds_no_gap else "Gg"
                self._standing[lane] = Standing(self._count, signal, link, leaves_on)
        for lane in sorted(leaving):
            gone = self._standing.pop(lane)
            inside = self.control.layout.signals[gone.signal].links[gone.link].inside
            if gone.leaves_on and inside and inside[0] not in self._standing:
                leaves_at = self.time + self._chance.randint(1, 12)
                self._standing[inside[0]] = gone._replace(leaves_on="", leaves_at=leaves_at)

    def read(self):
        count = len(self._standing)
        readings, bounds = self._tracker.read([0.0] * count, [0] * count)
        mark_slices(self.control, bounds)
        return readings

    def keep_journal(self, seconds):
        self._journal = PolledJournal(self.control.layout)

    def take_journal(self):
        return self._journal.take_entries()


class ExportedStandIn(StandInSimulator):
    """The same traffic, under the lights of an exported controller."""

    def __init__(self, control, seed, controller):
        super().__init__(control, seed)
        self._controller, self._needed = controller, list(controller.lanes)

    def next_lights(self):
        layout, lanes = self.control.layout, dict.fromkeys(self._needed, ())
        for lane, each in self._standing.items():
            lanes[layout.lanes[lane].id] = [(each.number, 1.0, 0.0)]
        shown = self._controller.step(lanes)
        return [shown[signal.id] for signal in layout.signals]
