import random
import statistics

import pytest

import tpet
from tpet.archive.records import Candidate
from tpet.policy.library import best_sources, classic_sources
from tpet.search.gaps import gap_between, usual_noise
from tpet.search.kinds import same_kind
from tpet.search.selection import select

SUM = """LOSS = 1.0
HOLD = 0.6
def score(phase, junction):
    value = phase.servable
    value -= LOSS * phase.cut_off
    value += HOLD * phase.is_current
    return value
"""
LANES = """SOON = 8.0
def score(phase, junction):
    total = 0.0
    for service in phase.services:
        near = [each for each in service.lane.vehicles if each.arrival < SOON]
        total += len(near) * (1 + 2 * (service.lane.green > 0))
    return total
"""
EDIT = "<<<<<<< SEARCH\n    return {0}\n=======\n    return {0} + {1}\n>>>>>>> REPLACE"


class Writer:
    name = "writer"

    def __init__(self):
        self.requests = {}

    def propose(self, request):
        key = request.seed.partition("/")[2]
        self.requests[key] = request
        first = [f"Count crossings.\n```python\n{SUM}```", f"Read lanes.\n```python\n{LANES}```"]
        first.append(f"Shun queues.\n```python\n{SUM.replace('phase.servable', '-phase.queue')}```")
        if key.startswith("0001"):
            return first[int(key[5:9]) % 3]
        result = request.parents[0].source.rpartition("return ")[2].strip()
        return "Nudge it.\n" + EDIT.format(result, f"0.0{int(key[5:9]) + 1} * phase.queue")


def evolve(folder, writer, **settings):
    size = {"generations": 3, "population": 9, "episodes": 450, "samples": 3} | settings
    return tpet.evolve(
        "grid", proposer=writer, out=folder / "run", duration=400, workers=1, report=False,
        from_scratch=True, **size,
    )  # fmt: skip


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    writer = Writer()
    return evolve(tmp_path_factory.mktemp("memory"), writer), writer.requests


def test_a_request_lists_earlier_ideas_with_their_gap_and_its_error(searched):
    run, requests = searched
    lost = next(each for each in run.candidates(1) if each.idea == "Shun queues.")
    assert lost.gap.mean > 2 * lost.gap.error > 0
    line = f"{lost.gap.mean:+.1%} ± {100 * lost.gap.error:.1f} (worse). Shun queues."
    assert all((line in each.prompt) != key.startswith("0001") for key, each in requests.items())


def test_a_request_says_what_each_part_is_worth(searched):
    _, requests = searched
    prompts = [each.prompt for each in requests.values() if "LOSS" in each.parents[0].source]
    assert any(
        "set to zero (above zero: it helps)" in each and "LOSS +" in each for each in prompts
    )


def test_a_parents_fitness_and_metrics_come_from_the_same_samples(searched):
    run, requests = searched
    for key, request in requests.items():
        last = run.generations()[int(key[:4]) - 1]
        for parent in request.parents:
            place = last.survivors.index(parent.id)
            assert (parent.fitness, parent.metrics) == (last.fitness[place], last.metrics[place])
            assert parent.fitness == pytest.approx(statistics.fmean(parent.scores.values()))


def test_the_best_policy_leads_the_first_request(searched):
    run, requests = searched
    for each in run.generations()[:-1]:
        assert requests[f"{each.number + 1:04}/0000"].parents[0].id == each.survivors[0]


def test_two_parents_are_replayed_and_a_reflection_needs_a_clear_gap(searched):
    pairs = [each for each in searched[1].values() if len(each.parents) == 2]
    assert all("They choose differently in" in each.prompt for each in pairs)
    assert {each.kind for each in pairs} == {"crossover", "reflection"}
    assert all("(better)." in each.prompt.partition("## One against")[2]
               for each in pairs if each.kind == "reflection")  # fmt: skip


def test_an_edit_is_made_to_the_first_parent(searched):
    run, _ = searched
    for child in (each for each in run.candidates(2) if each.operator != "tuning"):
        assert child.source.startswith(run.candidate(child.parents[0]).source.rstrip() + " + 0.0")


def test_a_resumed_run_asks_what_an_unbroken_one_does(searched, tmp_path):
    writer = Writer()
    run = evolve(tmp_path, writer, generations=2, episodes=300)
    resumed = tpet.resume(run, generations=3, proposer=writer, workers=1, report=False)
    assert [e.prompt for e in resumed.exchanges()] == [e.prompt for e in searched[0].exchanges()]
    assert resumed.generations() == searched[0].generations()


def test_a_new_kind_of_program_is_tuned_though_it_is_behind(tmp_path):
    (tmp_path / "sum.py").write_text(SUM.replace("0.6", "0.5"))
    run = evolve(
        tmp_path, Writer(), generations=1, population=2, episodes=150, start=tmp_path / "sum.py"
    )
    lanes = next(each for each in run.candidates(1) if each.idea == "Read lanes.")
    assert lanes.fitness > run.generations()[1].fitness[0]
    assert any(each.parents == (lanes.id,) for each in run.candidates(1))


def test_a_policy_over_the_limit_on_lines_is_sent_back(tmp_path):
    writer = Writer()
    run = evolve(tmp_path, writer, generations=1, population=1, episodes=1, max_lines=6)
    assert "Keep it to 6 readable lines" in writer.requests["0001/0000"].prompt
    assert "It has 7 lines" in writer.requests["0001/0000/repair"].prompt
    assert run.candidates(1)[0].status == "invalid"


def test_kinds_of_program():
    ahead = best_sources()["look-ahead"]
    assert same_kind(SUM, SUM.replace("value", "total").replace("0.6", "9"))
    assert same_kind(SUM, SUM.replace("    return", "    value += phase.queue\n    return"))
    assert same_kind(ahead, ahead.replace("GRACE:", "GRACE + 1:"))
    assert not any(same_kind(ahead, each) for each in (SUM, LANES, *classic_sources().values()))
    assert not same_kind(SUM, LANES)


@pytest.mark.parametrize(("fitness", "kept"), [(0.85, [0, 1, 3]), (0.95, [0, 1, 2])])
def test_another_kind_survives_while_it_is_in_reach(fitness, kept):
    rivals = [
        Candidate(n, 1, "mutation", source, "scored", fitness=value, behaviour=str(n) * 9)
        for n, (source, value) in enumerate(
            [(SUM, 0.8), (SUM, 0.81), (SUM, 0.82), (LANES, fitness)]
        )
    ]
    assert [each.id for each in select(rivals, 3)] == kept


@pytest.mark.parametrize("samples", [2, 3, 8])
def test_equal_policies_seldom_differ_clearly(samples):
    chance = random.Random(samples)

    def scores():
        return {f"0/{n}": 0.5 + 0.1 * n % 0.2 + chance.gauss(0, 0.01) for n in range(samples)}

    pairs = [(scores(), scores()) for _ in range(1000)]
    noise = usual_noise(pairs)
    assert 15 < sum(gap_between(*each, noise).is_clear for each in pairs) < 70
