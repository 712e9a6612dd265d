"""Demand as the engine's departures. Every draw and every path is fixed before the first step."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tpet.scenario.cityflow.demand import Demand, VehicleKind
from tpet.scenario.cityflow.routing import ARRIVED, STRANDED, Router
from tpet.sim.builtin.following import room_to_speed_up
from tpet.sim.builtin.roads import Roads
from tpet.sim.builtin.state import DEAD_END, ROUNDING, TRIP_END, Departure, Gate, Kind
from tpet.sim.jit import as_array, zeros


class Schedule(NamedTuple):
    due: Any  # for each valid trip, in order of emission
    due_total: Any  # the sum of the first so many of those
    departures: Any  # by lane, then in order of emission
    gates: Any
    visits: int


class Paths:
    """The segments of each route, from each lane on which it can start."""

    def __init__(self, roads: Roads, routes: list[tuple[int, ...]]) -> None:
        self.choices, self.lane_counts, lanes, links = Router(roads.network).paths(routes)
        # Each lane is followed by a link, or by one of two endings, which count from the back.
        onward = np.append(roads.link_segments, [0, 0]).astype(np.uint32)
        onward[[ARRIVED, STRANDED]] = TRIP_END, DEAD_END
        self.segments: Any = np.column_stack([lanes.view(np.uint32), onward[links]]).ravel()
        self.starts = 2 * (np.cumsum(self.lane_counts) - self.lane_counts)
        self.first_choice = np.cumsum(self.choices) - self.choices
        self.first_roads = np.array([route[0] if route else -1 for route in routes])


def draw_numbers(demand: Demand, first_roads: Any) -> tuple[Any, Any]:
    """Return each valid trip's priority and lane draw, in CityFlow's order of drawing."""
    steps, valid = demand.trips["depart"], demand.is_valid()
    valid_steps = steps[valid]
    random = np.random.RandomState(demand.seed)
    draws = random.randint(2**32, size=2 * len(steps) + len(valid_steps), dtype=np.uint32)
    # In each step every trip takes two draws, and then each valid one takes a third.
    priority_at = 2 * np.flatnonzero(valid) + np.searchsorted(valid_steps, valid_steps)
    lane_order = np.argsort(np.lexsort((first_roads[demand.trips["route"][valid]], valid_steps)))
    lane_at = 2 * np.searchsorted(steps, valid_steps, "right") + lane_order
    return draws[priority_at].view(np.int32), draws[lane_at].astype(np.int64)


def build_schedule(demand: Demand, paths: Paths) -> Schedule:
    priorities, lane_draws = draw_numbers(demand, paths.first_roads)
    trips = demand.trips[demand.is_valid()]
    chosen = paths.first_choice[trips["route"]] + lane_draws % paths.choices[trips["route"]]
    visits, lanes = paths.lane_counts[chosen], paths.segments[paths.starts[chosen]]
    order = np.argsort(lanes, kind="stable")
    departures = zeros(Departure, len(trips))
    departures["due"], departures["kind"] = trips["depart"][order], trips["kind"][order]
    departures["trip"], departures["priority"] = order, priorities[order]
    departures["first_leg"] = paths.starts[chosen][order]
    departures["first_visit"] = (np.cumsum(visits) - visits)[order]
    gate_lanes, firsts, counts = np.unique(lanes[order], return_index=True, return_counts=True)
    gates = zeros(Gate, len(gate_lanes))
    gates["lane"], gates["next_due"] = gate_lanes, departures["due"][firsts]
    gates["next_departure"], gates["end_departure"] = firsts, firsts + counts
    due = trips["depart"].astype(np.int64)
    return Schedule(due, np.append(0, due.cumsum()), departures, gates, int(visits.sum()))


def build_kinds(kinds: list[VehicleKind]) -> Any:
    longest = max(kind.length for kind in kinds)
    hardest = max(max(kind.max_braking, kind.braking) for kind in kinds)
    records = []
    for kind in kinds:
        top, gentlest = kind.max_speed, min(kind.braking, kind.max_braking)
        horizon = top * top / kind.braking / 2 + 2 * top
        # Each is the gap at which one following limit reaches top speed behind a standing leader.
        to_stop = top * top / gentlest / 2 + top + kind.min_gap
        to_react = (top + hardest) / 2 + kind.min_gap
        to_keep_headway = top * (kind.headway + 0.5)
        free_gap = max(to_stop, to_react, to_keep_headway) + ROUNDING
        usual, hard = 0.5 / kind.braking, 0.5 / kind.max_braking
        roots = usual, 0.5 / usual, hard, 0.5 / hard
        gaps = horizon, free_gap, free_gap + longest
        record = Kind(*kind, *roots, *gaps, brakes_two_ways=kind.braking != kind.max_braking)
        records.append(replace(record, room_to_start=room_to_speed_up(0.0, record)))
    return as_array(Kind, records)
