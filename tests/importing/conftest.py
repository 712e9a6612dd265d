import itertools

import pytest

import tpet


@pytest.fixture(autouse=True)
def needs_sumo():
    pytest.importorskip("libsumo")
    pytest.importorskip("openpyxl")


@pytest.fixture
def imported(tmp_path):
    """Import a path, or a UTDF file that is yet to be saved, into a new folder."""
    numbers = itertools.count()

    def run(source, simulate=False, **settings):
        if hasattr(source, "save"):
            source = source.save(tmp_path / "utdf.csv")
        out = tmp_path / f"out-{next(numbers)}"
        return tpet.import_scenario(source, out, simulate=simulate, **settings)

    return run
