"""Real CityFlow, stepping through a signal plan that one of our episodes showed."""

import importlib.util
import json
import os
from collections import defaultdict
from pathlib import Path
from typing import Any

from benchmarks.timing import seconds
from tpet.episode.recording import SignalChange
from tpet.scenario.cityflow.scenario import CityFlowScenario

INSTALLED = importlib.util.find_spec("cityflow") is not None
THREAD_COUNTS = [count for count in (1, 2, 4, 8) if count <= (os.cpu_count() or 1)]

ENGINES: list[Any] = []  # an engine's destructor can hang, so none is ever let go


def write_with_plan(scenario: CityFlowScenario, changes: list[SignalChange], folder: Path) -> None:
    """Save a scenario with the recorded lights as its own fixed plan, so no call sets them."""
    shown = defaultdict(list)
    for change in changes:
        shown[change.signal].append(change)
    scenario.save(folder)
    roadnet = json.loads((folder / "roadnet.json").read_bytes())
    for junction in roadnet["intersections"]:
        if own := shown.get(junction["id"]):
            ends = [*(change.time for change in own[1:]), scenario.duration]
            junction["trafficLight"]["lightphases"] = [
                {
                    "time": end - change.time,
                    "availableRoadLinks": [n for n, c in enumerate(change.lights) if c in "Gg"],
                }
                for change, end in zip(own, ends)
            ]
    (folder / "roadnet.json").write_text(json.dumps(roadnet))
    config = json.loads((folder / "config.json").read_bytes())
    config |= {"dir": f"{folder}/", "interval": 1.0, "rlTrafficLight": False, "saveReplay": False}
    (folder / "cityflow.json").write_text(json.dumps(config))


def bare_stepping(folder: Path, steps: int, threads: int) -> tuple[float, float]:
    """Return the seconds of the `next_step` loop alone, and the travel time that it gave."""
    import cityflow

    engine = cityflow.Engine(str(folder / "cityflow.json"), thread_num=threads)
    ENGINES.append(engine)

    def loop() -> None:
        for _ in range(steps):
            engine.next_step()

    return seconds(loop), engine.get_average_travel_time()
