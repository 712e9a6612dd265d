"""The built-in engine against real CityFlow, on awkward networks with random plans."""

import json
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from support.driving import drive, on_map, readings, trip_record
from support.random_grids import awkward_files, awkward_scenario, files_with_equal_paths, from_files

from tpet.episode.measuring import trip_seconds
from tpet.scenario.settings import Rules
from tpet.sim.builtin.simulator import BuiltinSimulator
from tpet.sim.cityflow.simulator import CityFlowSimulator
from tpet.sim.compiled_control import Control

pytest.importorskip("cityflow")

SECONDS = 300
# Its own process, since the engine's destructor can deadlock.
BARE_CITYFLOW = f"""
import json, os, cityflow
engine = cityflow.Engine("config.json", thread_num=1)
for _ in range({SECONDS}):
    engine.next_step()
with open("result.json", "w") as file:
    json.dump([engine.get_average_travel_time(), engine.get_vehicle_distance()], file)
os._exit(0)
"""


@pytest.mark.parametrize(
    ("seed", "mode", "sample", "conditions"),
    [
        (0, "guarded", None, {}),
        (2, "file-plan", None, {"traffic_seed": 2**32 - 5}),
        (20, "guarded", 5, {"weather": "rainy"}),
        (13, "every-green", None, {"weather": "snowy", "traffic_seed": 7}),
        (16, "guarded", 1, {}),
    ],
)
def test_both_backends_report_the_same_every_second(seed, mode, sample, conditions):
    scenario = awkward_scenario(seed, SECONDS, **conditions)
    control = Control(scenario.layout(Rules(max_red=600), mode))
    ours = BuiltinSimulator(scenario, control.copy(), sample)
    with closing(CityFlowSimulator(scenario, control, sample)) as theirs:
        for _ in zip(drive(ours, SECONDS), drive(theirs, SECONDS)):
            a, b = on_map(ours), on_map(theirs)
            assert a.keys() == b.keys(), ours.time
            assert np.allclose([a[n] for n in a], [b[n] for n in a], 0, 1e-9), ours.time
            assert (ours.lights(), ours.stops()) == (theirs.lights(), theirs.stops())
            assert readings(ours) == readings(theirs)
        assert trip_record(ours) == trip_record(theirs)


@pytest.mark.parametrize("make_files", [awkward_files, files_with_equal_paths])
@pytest.mark.parametrize("seed", [1, 6, 9, 13])
def test_the_builtin_engine_matches_cityflow_on_the_unchanged_files(make_files, seed, tmp_path):
    """Here CityFlow does its own emitting, routing and light timing."""
    roadnet, flow = make_files(seed, SECONDS)
    config = {"dir": "", "roadnetFile": "roadnet.json", "flowFile": "flow.json", "seed": seed}
    config |= {"interval": 1.0, "rlTrafficLight": False, "laneChange": False, "saveReplay": False}
    for name, content in ("roadnet", roadnet), ("flow", flow), ("config", config):
        (tmp_path / f"{name}.json").write_text(json.dumps(content))
    subprocess.run([sys.executable, "-c", BARE_CITYFLOW], cwd=tmp_path, check=True, timeout=300)
    travel_time, positions = json.loads((tmp_path / "result.json").read_text())

    scenario = from_files(roadnet, flow, SECONDS, traffic_seed=seed)
    ours = BuiltinSimulator(scenario, Control(scenario.layout(Rules(), "file-plan")), None)
    ours.advance(SECONDS)
    assert {name: at for name, (_, at, _) in ours.vehicles().items()} == pytest.approx(positions)
    assert trip_seconds(ours.trips(), SECONDS).mean() == pytest.approx(travel_time)
