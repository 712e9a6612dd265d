import math

import pytest
from support.data import CITYFLOW_SETS, scenario_folder

import tpet
from tpet.policy.constants import Constants
from tpet.report.verdict import gain_sentence

SMALL = {"duration": 400, "workers": 1, "report": False, "from_scratch": True}


class Scripted:
    """Gives each slot its own reply, and each repair the last one."""

    name = "scripted"

    def __init__(self, *bodies, header=""):
        start = f"```python\n{header}\ndef score(phase, junction):\n    return "
        self.replies, self.requests = [f"{start}{body}\n```" for body in bodies], []

    def propose(self, request):
        self.requests.append(request)
        slot = request.seed.rpartition("/")[2]
        return self.replies[int(slot) if slot.isdigit() else -1]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    size = {"generations": 4, "population": 8, "episodes": 400, "description_interval": 2}
    out = tmp_path_factory.mktemp("runs") / "run"
    return tpet.evolve("grid", test="arterial", out=out, **size, **SMALL | {"duration": 900})


def test_the_search_beats_its_best_start_on_samples_that_it_never_saw(run):
    trained, tested = run.verdict.gains
    assert run.verdict.added[0].resampled > 0
    assert (trained.is_test, tested.is_test) == (False, True)
    assert "other traffic" in gain_sentence(tested, run.verdict.objective)
    again = tpet.evaluate("grid", run.folder, duration=900)
    assert again.delay == run.verdict.rows[0].untouched.delay


def test_the_archive_holds_the_whole_history(run):
    written = [c for c in run.candidates() if c.is_evolved and c.operator != "tuning"]
    assert len(written) == 32
    assert {c.operator for c in written} == {"mutation", "crossover", "reflection"}
    for candidate in written:
        first_parent, request = run.candidate(candidate.parents[0]), run.exchanges(candidate)[0]
        assert first_parent.source.strip() in request.prompt
        assert candidate.source in request.reply.text
    assert any(each.parents for each in run.descriptions())
    assert run.verdict.front
    assert sum(each.episodes for each in run.generations()[1:]) == pytest.approx(400, rel=0.2)


def test_a_new_run_carries_over_survivors_and_descriptions(run, tmp_path):
    later = tpet.evolve(
        "single", "arterial", from_run=run.folder, out=tmp_path / "run", objective={"awt": 1},
        generations=1, population=2, episodes=10, **SMALL,
    )  # fmt: skip
    last, texts = run.generations()[-1], {each.id: each.text for each in run.descriptions()}
    carried = {each.source for each in later.candidates(0) if each.operator == "start"}
    assert carried == {run.candidate(number).source for number in last.survivors}
    assert list(later.plan.descriptions) == [texts[number] for number in last.descriptions]
    assert [gain.scenario for gain in later.verdict.gains] == ["single", "arterial"]


def test_screening_and_one_repair(tmp_path):
    proposer = Scripted(
        "2 * phase.queue + 1", "-phase.queue", "phase.qeue", "phase.servable - phase.cut_off"
    )
    size = {"generations": 1, "population": 3, "samples": 2, "tuning": False}
    run = tpet.evolve("grid", proposer=proposer, out=tmp_path / "run", **size, **SMALL)
    twin, poor, repaired = run.candidates(1)
    assert (twin.status, poor.status, repaired.status) == ("duplicate", "behind", "scored")
    (repair,) = (each for each in proposer.requests if each.kind == "repair")
    assert "phase.qeue is not available. Did you mean 'queue'?" in repair.prompt


def test_tuning_improves_constants_and_changes_nothing_else(tmp_path):
    proposer = Scripted("phase.servable - LOSS * phase.cut_off + WAIT * phase.time_red",
                        header="LOSS = 1.0  # a guess\nWAIT = 0.03")  # fmt: skip
    size = {"generations": 1, "population": 1, "episodes": 150, "samples": 3}
    run = tpet.evolve("grid", proposer=proposer, out=tmp_path / "run", **size, **SMALL)
    written, tuned = run.candidates(1)
    assert (tuned.operator, tuned.parents) == ("tuning", (written.id,))
    assert tuned.fitness < written.fitness
    assert Constants(written.source).written_with(Constants(tuned.source).values) == tuned.source


def test_without_ssa_and_caf_a_prompt_has_raw_readings_and_scores_only(tmp_path):
    proposer = Scripted("phase.servable", "phase.vehicles + 3 * phase.is_current")
    size = {"generations": 1, "population": 1, "tuning": False, "ssa": False, "caf": False}
    run = tpet.evolve("single", proposer=proposer, out=tmp_path / "run", **size, **SMALL)
    first, repair = proposer.requests
    assert not any(word in first.prompt for word in ("servable", "pressure", "Critique"))
    assert "phase.servable is not available" in repair.prompt
    assert all(each.critique is None for each in run.candidates())


def test_without_ssa_the_critique_shows_raw_readings_only(tmp_path):
    proposer = Scripted("phase.vehicles")
    size = {"generations": 1, "population": 1, "tuning": False, "ssa": False}
    size["counterfactual"] = False
    tpet.evolve("grid", proposer=proposer, out=tmp_path / "run", **size, **SMALL)
    prompt = proposer.requests[0].prompt
    assert "queue=" in prompt
    assert not any(word in prompt for word in ("servable", "cut_off", "_wait"))


def test_a_users_prompt_and_pattern_reach_the_request(tmp_path):
    (tmp_path / "mutation.j2").write_text("Mine. {{ profiles[0] }}")
    (tmp_path / "any.toml").write_text('title = "Any"\nwhen = "other.lanes > 0"\nadvice = "Ours."')
    proposer = Scripted("phase.servable")
    size = {"generations": 1, "population": 1, "tuning": False, "counterfactual": False}
    overlays = {"prompts": tmp_path, "patterns": tmp_path}
    tpet.evolve("single", proposer=proposer, out=tmp_path / "run", **overlays, **size, **SMALL)
    assert proposer.requests[0].prompt.startswith("Mine. Fitness")
    assert "Ours." in proposer.requests[0].prompt


@pytest.mark.parametrize("name", CITYFLOW_SETS)
def test_every_public_scenario_evolves(name, tmp_path):
    size = {"generations": 1, "population": 4, "episodes": 30, "duration": 200}
    run = tpet.evolve(scenario_folder(name), out=tmp_path / "run", **SMALL | size)
    assert math.isfinite(run.verdict.gains[0].untouched)
    assert run.winner.is_evolved


def test_a_shorter_wording_of_a_seed_is_not_evolved(tmp_path):
    wordy = tmp_path / "wordy.py"
    wordy.write_text("def score(phase, junction):\n    return 0 + phase.servable + 0\n")
    size = {
        "generations": 1,
        "population": 1,
        "start": wordy,
        "proposer": Scripted("phase.servable"),
    }
    run = tpet.evolve("single", out=tmp_path / "run", **size, **SMALL)
    assert run.candidates(1)[0].status == "duplicate"
    assert run.verdict.winner is None
