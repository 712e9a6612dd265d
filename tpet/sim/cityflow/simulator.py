"""Real CityFlow as a Simulator."""

import importlib.util
from functools import cached_property
from typing import Any

import numpy as np

from tpet.control.greens import possible_lights
from tpet.control.records import NONE
from tpet.errors import InputError
from tpet.scenario.cityflow.scenario import CityFlowScenario
from tpet.sim.cityflow import files
from tpet.sim.cityflow.engine import Engine, Setup
from tpet.sim.cityflow.ledger import CityFlowLedger, segments_of
from tpet.sim.compiled_control import Control
from tpet.sim.jit import as_array
from tpet.sim.polling import PolledJournal
from tpet.sim.simulator import Positions, Stops, Trips
from tpet.sim.traces import Halt, Mark, Traces
from tpet.sim.tracker import Tracker, mark_slices


def require_cityflow() -> None:
    spec = importlib.util.find_spec("cityflow")
    if spec is None or spec.origin is None:  # a mere folder of that name has no origin
        raise InputError(
            "The cityflow backend needs the 'cityflow' package, which is not on PyPI. Build it "
            "from https://github.com/cityflow-project/CityFlow, or use --backend builtin, which "
            "follows the same model with lane changing off."
        )


class CityFlowSimulator:
    def __init__(self, scenario: CityFlowScenario, control: Control, sample: int | None) -> None:
        self.control, self.time = control, 0
        self._demand = scenario.demand if sample is None else scenario.demand.sample(sample)
        self._segments = segments_of(scenario)
        self._ledger = CityFlowLedger(self._segments, self._demand)
        self._tracker = Tracker(
            control.guard, self._segments.approached, self._segments.lengths.tolist()
        )
        self._junctions = list(map(files.junction_id, scenario.network.signals()))
        self._lights = tuple(map(possible_lights, control.layout.signals))
        self._shown: list[Any] = [lights[0] for lights in self._lights]
        self._trips = self._places = np.zeros(0, np.int64)
        self._positions = self._speeds = np.zeros(0)
        setup = Setup(
            roadnet=files.roadnet_file(scenario, self._lights),
            flow=files.flow_file(self._demand),
            seed=self._demand.seed,
            lane_change=scenario.lane_change,
            segments=files.segment_ids(scenario.network),
            trips=files.vehicle_ids(self._demand),
        )
        self._engine = Engine(setup)
        self._journal: PolledJournal | None = None
        self._is_traced = False

    def advance(self, seconds: int) -> None:
        for step in range(self.time, self.time + seconds):
            before, columns = self._trips, self._engine.step(self._new_phases())
            self._trips, self._places, self._positions, self._speeds = map(np.asarray, columns)
            self.time += 1
            lanes = np.where(self._places < len(self._segments.approached), self._places, NONE)
            self._tracker.update(self.time, self._trips, lanes, self._speeds)
            gone = before[~np.isin(before, self._trips)].tolist()
            self._ledger.update(step, self._trips, self._places, self._positions, gone)
            if self._is_traced:
                waits = zip(self._trips.tolist(), self._tracker.waits(self._trips).tolist())
                self._ledger.note_halts(step, ((trip, wait) for trip, wait in waits if wait))
            if self._journal:  # no light gives way here, so no first vehicle's wait matters
                queues = dict.fromkeys(self._tracker.standing_lanes(), 0)
                self._journal.note_second(step, self._shown, queues)

    def _new_phases(self) -> list[tuple[str, int]]:
        self.control.show_lights(self.time)
        before, self._shown = self._shown, self.control.lights()
        signals = zip(self._junctions, self._lights, before, self._shown)
        return [(name, lights.index(new)) for name, lights, old, new in signals if new != old]

    def advance_and_sight(self) -> Any:
        self.advance(1)
        return self._tracker.sightings(self._positions, self._lengths[self._trips])

    @cached_property
    def _lengths(self) -> Any:
        of_kinds = np.array([kind.length for kind in self._demand.kinds])
        return of_kinds[self._demand.trips["kind"][self._demand.is_valid()]]

    def read(self) -> Any:
        readings, bounds = self._tracker.read(self._positions, np.zeros_like(self._trips))
        mark_slices(self.control, bounds)
        return readings.copy()

    def lights(self) -> list[str]:
        """CityFlow cannot be asked for its lights, so these are the phases that it was set to."""
        return list(self._shown)

    def keep_journal(self, seconds: int) -> None:
        self._journal = PolledJournal(self.control.layout)

    def take_journal(self) -> Any:
        assert self._journal
        return self._journal.take_entries()

    def keep_traces(self) -> None:
        self._is_traced = True

    def traces(self) -> Traces:
        named = self._demand.routes_and_types(self._segments.network, self._due().stop)
        marks, halts = as_array(Mark, self._ledger.marks), as_array(Halt, self._ledger.halts)
        return Traces(*named, marks=marks, halts=halts)

    def stops(self) -> Stops:
        return self._tracker.stops()

    def halted(self) -> Any:
        return self._tracker.halted

    def _due(self) -> slice:
        return slice(self._ledger.due.searchsorted(self.time))

    def trips(self) -> Trips:
        ledger, due = self._ledger, self._due()
        stranded = sum(map(ledger.is_stranded, self._trips.tolist()))
        return Trips(
            due=ledger.due[due],
            entered=ledger.entered[due],
            finished=ledger.finished[due],
            free_flow=ledger.free_flow(self._trips, self._positions)[due],
            visits=self._tracker.visits(),
            longest_stop=self._tracker.longest_stop,
            stops=self._tracker.halts,
            incidents={"stranded": stranded, "invalid_routes": self._demand.invalid_trips()},
        )

    def trip_names(self) -> list[str]:
        return self._demand.valid_names[self._due()]

    def positions(self) -> Positions:
        x, y = self._segments.shapes.locate(self._places, self._positions)
        return Positions(self._trips, x, y, self._speeds)

    def close(self) -> None:
        self._engine.close()
