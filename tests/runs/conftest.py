import pytest
from support.loopback import LoopbackServer
from support.runs import SMALL, contents, prose_or_policy, write_scenario

import tpet


@pytest.fixture(scope="session")
def scenario(tmp_path_factory):
    return write_scenario(tmp_path_factory.mktemp("scenario"))


@pytest.fixture
def server():
    with LoopbackServer(prose_or_policy) as running:
        yield running


@pytest.fixture(scope="session")
def unbroken(scenario, tmp_path_factory):
    """The contents of the small run when nothing disturbs it."""
    folder = tmp_path_factory.mktemp("unbroken") / "run"
    with LoopbackServer(prose_or_policy) as server:
        model = {"model": "zhipu:tiny", "base_url": server.url}
        tpet.evolve(scenario, out=folder, workers=1, report=False, **model, **SMALL)
    return contents(folder)
