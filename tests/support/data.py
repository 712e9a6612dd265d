"""The public scenarios and CityFlow's traces, for the tests that can use them."""

import gzip
import json
import os
from functools import cache
from pathlib import Path

import pytest

from tpet.scenario.loading import open_scenario

REPOSITORY = Path(__file__).parents[2]
CITYFLOW_SETS = (
    "atlanta",
    "cityflow-example",
    "cologne-converted",
    "hangzhou",
    "hangzhou-irregular",
    "hangzhou-single",
    "jinan-1",
    "jinan-2",
    "mixed-fleet",
    "new-york",
    "shenzhen",
    "through-only",
)


def scenario_folder(name):
    root = os.environ.get("TPET_DATA_DIR")
    if not root or not Path(root, name).is_dir():
        pytest.skip(f"set TPET_DATA_DIR to a folder that holds {name}/")
    return Path(root, name).resolve()


@cache
def public_scenario(name):
    return open_scenario(scenario_folder(name))


def reference_trace(name):
    path = scenario_folder(name).parents[1] / "reference" / f"{name}.json.gz"
    if not path.exists():
        pytest.skip("CityFlow's traces are not in a reference/ folder beside TPET_DATA_DIR")
    return json.loads(gzip.decompress(path.read_bytes()))
