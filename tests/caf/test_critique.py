import pytest
from support.watching import opened

import tpet
from tpet.caf.analysis import play_and_criticise
from tpet.caf.counterfactual import horizon
from tpet.caf.patterns import read_patterns
from tpet.episode.controllers import PolicyController
from tpet.episode.evaluator import Evaluator, Traffic, play
from tpet.policy.check import check_policy
from tpet.scenario.settings import Rules

GRID = tpet.load_scenario("grid", duration=600)


def policy(expression):
    source = f"def score(phase, junction):\n    return {expression}\n"
    return PolicyController("", check_policy(source))


def critique_of(expression, forks=0, scenario=GRID, patterns=None, **rules):
    evaluator, controller = Evaluator([scenario], Rules(**rules), None), policy(expression)
    metrics, critique = play_and_criticise(
        evaluator, controller, Traffic(), read_patterns(patterns), replays=forks
    )
    assert metrics == play(evaluator, controller, Traffic())
    return {defect.name: defect for defect in critique.defects}


@pytest.mark.parametrize(
    ("expression", "defect"),
    [
        ("-phase.vehicles", "wasted-green"),
        ("phase.is_current", "phase-starvation"),
        ("phase.is_next", "premature-switch"),
        ("phase.is_next", "platoon-cut-off"),
        ("phase.index < 2 and not phase.is_current", "flicker"),
    ],
)
def test_a_faulty_policy_shows_its_defect(expression, defect):
    found = critique_of(expression)[defect]
    assert found.count >= 5
    assert all(moment.chosen != moment.other and moment.signal for moment in found.moments)


def test_green_into_a_blocked_exit(tmp_path):
    spec = tmp_path / "tight.toml"
    spec.write_text("rows = 1\ncolumns = 3\nspacing = 60\nrates = { west = 1800, south = 300 }\n")
    scenario = tpet.load_scenario(spec, duration=600)
    assert "blocked-exit" in critique_of("phase.queue", scenario=scenario, interval=30)


def test_a_policy_is_not_blamed_for_what_it_avoids():
    assert "wasted-green" not in critique_of("phase.servable")
    assert "flicker" not in critique_of("phase.is_current", protocol="paper")


def test_only_choices_that_the_guard_allowed_are_blamed():
    moments = [
        moment
        for defect in critique_of("phase.is_current", keep_order=True).values()
        for moment in defect.moments
        if moment.chosen_facts["is_current"]
    ]
    assert moments
    assert all(moment.other == (moment.chosen + 1) % 4 for moment in moments)


def test_costed_defects_are_ranked_and_none_is_free():
    defects = critique_of("phase.is_next", forks=200)
    costs = [defect.cost for defect in defects.values()]
    assert costs == sorted(costs, reverse=True)
    assert costs
    assert all(each.cost > 2.5 * each.error > 0 for each in defects.values())
    assert all(moment.cost > 0 for each in defects.values() for moment in each.moments)


def test_a_measured_cost_is_what_deciding_otherwise_saves():
    defects = critique_of("-phase.vehicles", forks=90, protocol="paper")
    moment = next(iter(defects.values())).moments[0]
    evaluator = Evaluator([GRID], Rules(protocol="paper"), None)

    def total_delay(otherwise):
        with opened(evaluator, Traffic()) as episode:
            control, controller = episode.control, policy("-phase.vehicles")
            signal = [each.id for each in control.layout.signals].index(moment.signal)
            episode.end = min(episode.end, moment.time + horizon(30))
            while not episode.done:
                observation = episode.observe()
                scores = controller.decide(observation, controller.start(observation, 0))
                if otherwise and episode.simulator.time == moment.time:
                    scores[4 * signal + moment.other] = 9
                episode.act(scores)
            metrics = episode.metrics()
        return metrics.delay * metrics.vehicles

    assert moment.cost == pytest.approx(total_delay(False) - total_delay(True), abs=0.1)


def test_a_user_adds_a_pattern_by_adding_a_file(tmp_path):
    text = 'title = "Long green"\r\nwhen = "chosen.time_green >= 60"\r\nadvice = "Déjà vu."\r\n'
    (tmp_path / "long-green.toml").write_text(text, encoding="utf-8-sig", newline="")
    found = critique_of("phase.is_current", patterns=tmp_path, protocol="paper")["long-green"]
    assert (found.count, found.advice) == (4 * 18, "Déjà vu.")


def test_a_huge_episode_is_criticised_on_its_start(monkeypatch):
    def critique(duration):
        evaluator = Evaluator([GRID], Rules(protocol="paper"), None)
        monkeypatch.setattr("tpet.caf.log.MAX_CELLS", 16 * duration // 30)
        episode = evaluator, policy("phase.is_next"), Traffic()
        return play_and_criticise(*episode, read_patterns(), replays=8)

    (metrics, start), (whole_metrics, whole) = critique(300), critique(600)
    assert metrics == whole_metrics
    assert (start.decisions, whole.decisions) == (40, 80)
    assert all(moment.time < 300 for defect in start.defects for moment in defect.moments)
