"""Small real runs, shared by the tests of the report and of `inspect`."""

import json

import pytest
from support.hostile_run import HOSTILE, TINY, Scripted

import tpet
from tpet.errors import LimitReachedError
from tpet.scenario.generator import GridSpec, generate_flow, generate_roadnet


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """Every text that a model or a scenario can supply is hostile in this run."""
    folder = tmp_path_factory.mktemp("finished")
    streets, spec = folder / "<b>$x_$ streets", GridSpec(rows=1, columns=2, duration=240)
    streets.mkdir()
    roadnet = json.dumps(generate_roadnet(spec)).replace('"intersection_2_1"', json.dumps(HOSTILE))
    (streets / "roadnet.json").write_text(roadnet)
    (streets / "flow.json").write_text(json.dumps(generate_flow(spec)))
    start = folder / "$\\bad{$<u>路.py"
    start.write_text("def score(phase, junction):\n    return phase.vehicles\n")
    settings = TINY | {"generations": 2, "population": 3, "description_interval": 1}
    return tpet.evolve(
        streets, test="single", start=start, proposer=Scripted(), out=folder / "run", **settings
    )


@pytest.fixture(scope="session")
def report(finished):
    return tpet.write_report(finished, finished.folder / "report.html")


@pytest.fixture(scope="session")
def no_winner(tmp_path_factory):
    out = tmp_path_factory.mktemp("no-winner")
    return tpet.evolve("single", proposer=Scripted(useless=True), caf=False, out=out, **TINY)


@pytest.fixture(scope="session")
def unfinished(tmp_path_factory):
    out = tmp_path_factory.mktemp("unfinished")
    with pytest.raises(LimitReachedError):
        tpet.evolve("single", request_limit=0, counterfactual=False, out=out, **TINY)
    return tpet.open_run(out)
