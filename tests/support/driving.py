"""Drive any simulator with random scores."""

import numpy as np


def drive(simulator, seconds, seed=0):
    """Yield after each second. The scores depend only on the seed and the time."""
    control = simulator.control
    for now in range(simulator.time, simulator.time + seconds):
        if now % control.layout.interval == 0:
            control.observe(simulator.read(), now)
            control.choose(np.random.default_rng([seed, now]).random(len(control.phase_signals)))
        simulator.advance(1)
        yield simulator


def run(simulator, seconds, seed=0):
    for _ in drive(simulator, seconds, seed):
        pass
    return simulator


def on_map(simulator):
    """Return each vehicle's x, y and speed."""
    vehicles, *columns = (column.tolist() for column in simulator.positions())
    return dict(zip(vehicles, zip(*columns)))


def readings(simulator):
    """Return each lane's vehicles as (distance, speed, wait)."""
    rows = simulator.read()[["distance", "speed", "wait", "kind"]]
    spans = simulator.control.senses.lanes[["first_reading", "end_reading"]].tolist()
    return [rows[first:end].tolist() for first, end in spans]


def trip_record(simulator):
    trips = simulator.trips()._asdict()
    lists = {k: v.tolist() if isinstance(v, np.ndarray) else v for k, v in trips.items()}
    return lists | {"names": simulator.trip_names()}
