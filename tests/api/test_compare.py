import csv
import json
from pathlib import Path
from statistics import fmean, stdev

import pytest
from support.in_process import run_tpet

import tpet
from tpet.api.sources import labelled_controllers, labelled_scenarios
from tpet.episode.comparison import by_scenario
from tpet.episode.controllers import RandomChoice
from tpet.episode.settings import EpisodeSettings

SMALL = ("--duration", 120, "--workers", 1)


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder, fact in ("a", "queue"), ("b", "vehicles"):
        Path(folder).mkdir()
        Path(folder, "mine.py").write_text(
            f"def score(phase, junction):\n    return phase.{fact}\n"
        )


def test_the_baselines_as_json_and_csv(capsys):
    done = run_tpet(capsys, "compare", "single", *SMALL, "--samples", 2, "--json", "--csv", "c.csv")
    rows = {row["policy"]: row for row in json.loads(done.out)["rows"]}
    assert rows.keys() >= {"max-pressure", "fixed-time", "random", "file-plan"}
    assert [name for name, row in rows.items() if not row["guarded"]] == ["file-plan", "tuned-plan"]
    assert rows["fixed-time"]["delay"] == tpet.evaluate("single", "fixed-time", duration=120).delay
    assert rows["fixed-time"]["delay_sd"] > 0
    written = list(csv.DictReader(Path("c.csv").read_text().splitlines()))
    cells = [{k: "" if v is None else str(v) for k, v in row.items()} for row in rows.values()]
    assert written == cells


def test_equal_names_are_told_apart_and_repeats_run_once(capsys):
    for folder, name in ("a", "single"), ("b", "grid"):
        tpet.load_scenario(name).save(Path(folder, "streets"))
    names = "a/mine.py", "b/mine.py", "./a/mine.py", "random", "random"
    policies = [word for name in names for word in ("--policy", name)]
    places = "a/streets", "b/streets", "a/streets"
    out = run_tpet(capsys, "compare", *places, *policies, *SMALL, "--samples", 0).out
    tables = [table.splitlines() for table in out.strip().split("\n\n")]
    assert [table[0].split(":")[0] for table in tables] == ["a/streets", "b/streets"]
    for table in tables:
        assert {"att", "awt", "travel_time", "finished"} <= set(table[1].split())
        assert [line.split()[0] for line in table[2:-2]] == ["a/mine.py", "b/mine.py", "random"]


def test_objects_that_share_a_name_keep_their_own_rows():
    short, long = (tpet.load_scenario("single", duration=seconds) for seconds in (60, 120))
    assert list(labelled_scenarios([short, long, short], EpisodeSettings())) == [
        "single",
        "single (2)",
    ]
    first, second = RandomChoice(), RandomChoice(mode="guarded")
    assert list(labelled_controllers([first, second, first]).values()) == [first, second]


def test_one_path_needs_no_list_and_the_spread_is_over_the_samples():
    tpet.load_scenario("single").save(Path("streets"))
    (row,) = tpet.compare(Path("streets"), Path("a/mine.py"), duration=120, samples=3, workers=1)
    delays = [each.delay for each in row.resampled]
    assert (row.scenario, row.policy, len(set(delays))) == ("streets", "mine.py", 3)
    assert (row.mean("delay"), row.spread("delay")) == (fmean(delays), stdev(delays))


def test_a_run_is_a_policy_and_rivals_meet_the_same_samples():
    size = {"generations": 1, "population": 4, "episodes": 10, "duration": 180, "workers": 1}
    run = tpet.evolve("single", out="run", report=False, **size)
    tpet.export(run, "controller.py")
    policies = iter([run, "run", Path("controller.py")])
    (rows,) = by_scenario(tpet.compare(["single"], policies, duration=180, samples=2, workers=1))
    assert [row.policy for row in rows] == ["run", "controller.py"]
    assert rows[0].untouched == rows[1].untouched == run.verdict.rows[0].untouched
    assert rows[0].resampled == rows[1].resampled
    with pytest.raises(tpet.InputError, match="run's own scenarios"):
        tpet.evaluate("single", run, trips="run/scenarios/0/trips.csv")


@pytest.mark.parametrize(
    ("scenarios", "policies", "settings", "cause"),
    [
        ([], None, {}, "at least one scenario"),
        (None, None, {}, "at least one scenario"),
        (["single", 3], None, {}, "3 is not a scenario"),
        ("single", [None], {}, "None is not a policy"),
        ("single", "a", {}, "not a policy file"),
        ("single", "actuated", {}, "SUMO"),
        ("single", None, {"samples": -1}, "samples"),
        ("single", None, {"sample": 1}, "Did you mean 'samples'"),
    ],
)
def test_a_mistake_is_named(scenarios, policies, settings, cause):
    with pytest.raises(tpet.InputError, match=cause):
        tpet.compare(scenarios, policies, **settings)
