import re
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from html.parser import HTMLParser
from types import SimpleNamespace
from unittest import mock

import matplotlib
import pytest
from support.hostile_run import CONTROL_CODES, SPELLED_OUT, TINY, scenes_in

import tpet
from tpet.archive.folder import writing
from tpet.archive.records import Description
from tpet.episode.comparison import by_scenario
from tpet.errors import InputError
from tpet.report import charts, playing
from tpet.report.differences import Difference
from tpet.report.story import Story
from tpet.report.verdict import NO_WINNER, verdict_tables
from tpet.search.gains import gain_over, strongest


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.html, self.tags, self.pieces = path.read_text(encoding="utf-8"), [], []
        self.feed(self.html)
        self.text = "".join(self.pieces)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.pieces.append(data)


def page_of(run, tmp_path):
    return Page(tpet.write_report(run, tmp_path / "new" / "report.html"))


@pytest.fixture
def copied(finished, tmp_path):
    return tpet.open_run(shutil.copytree(finished.folder, tmp_path / "run"))


def test_it_gives_the_verdict_first_and_then_the_winner(finished, report):
    text = Page(report).text
    places = [text.index(words.split("\n")[1]) for _, words in verdict_tables(finished.verdict)]
    places += [text.index("differences from your own plan")]
    places += [text.index(finished.winner.source), text.index("Fitness by generation")]
    assert len(places) == 5
    assert places == sorted(places)
    for setting in "proposer<i>scripted</i>", "protocolresponsive", "backendbuiltin":
        assert setting in text


def test_it_leads_with_the_gain_over_the_own_plan(finished, report):
    text = " ".join(Page(report).text.split())
    for gain in *finished.verdict.over_plan, finished.verdict.overall[0]:
        way = "lower" if gain.resampled > 0 else "higher"
        assert (
            f"Against your own plan {abs(gain.resampled):.1%} {way} delay ± {gain.margin:.1%}"
            in text
        )
    assert "file-plan *" not in text


@pytest.mark.parametrize("objective", [{"delay": 1}, {"delay": 1, "max_wait": 2}])
def test_the_bars_give_the_gains_in_the_words(finished, objective):
    winner, *rivals = rows = by_scenario(finished.verdict.rows)[0]
    own, *others = (length for length, _ in charts.bars_of(rows, objective))
    gains = [gain_over(objective, winner, each, is_test=False).resampled for each in rivals]
    assert [1 - own / each for each in others] == pytest.approx(gains)
    assert rivals[others.index(min(others))] is strongest(objective, winner, rivals)


def test_every_turn_that_got_worse_than_under_the_plan_is_listed(finished, report):
    pair = [
        tpet.evaluate("single", p, duration=240, by_movement=True) for p in (finished, "file-plan")
    ]
    changes = {
        own.name: own.delay - plan.delay
        for own, plan in zip(pair[0].movements, pair[1].movements)
        if own.is_turn and own.delay is not None and plan.delay is not None
    }
    table = (
        Page(report).text.partition("single (test): the turns with")[2].partition("each signal")[0]
    )
    assert min(changes.values()) < -1 < 1 < max(changes.values())
    for name, change in changes.items():
        assert change < 1 or (name in table and f"{change:+.1f}" in table)


def test_a_change_is_called_worse_only_if_the_samples_confirm_it():
    def outcome(change, on_samples, margin):
        own, plan = (SimpleNamespace(delay=delay) for delay in (20 + change, 20))
        return Difference(own, plan, on_samples, margin).outcome

    assert [outcome(5, 6, 2), outcome(5, 6, 7), outcome(5, None, 0)] == [
        "worse",
        "higher",
        "higher",
    ]
    assert [outcome(5, -6, 2), outcome(-5, 1, 7), outcome(0.5, 0.5, 0)] == [
        "better",
        "lower",
        "same",
    ]


def test_ancestors_and_the_trade_off_show_the_common_samples(finished, report):
    text, verdict = " ".join(Page(report).text.split()), finished.verdict
    assert verdict.descents and len(verdict.standings) > 1
    for each in verdict.descents:
        assert f"{each.parent_fitness:.3f} to {each.fitness:.3f}: " in text
    chart = charts.front_chart(Story(finished)).svg
    labels = re.findall(r">(\d+)</text>", chart)
    assert {str(each.candidate) for each in verdict.standings} <= set(labels)


def test_it_repeats_the_terminals_warnings(report):
    assert re.search(r"single \(test\): [\d,]+ trips would depart after", Page(report).text)


def test_it_gives_the_audit_of_the_verdict_and_the_search_has_none(finished, report):
    episodes = [each for row in finished.verdict.rows for each in row.episodes]
    assert episodes and all(each.audit for each in episodes)
    assert Page(report).text.count("conflicting greens 0, intergreens 0,") == 2
    assert {each.metrics.audit for each in finished.candidates() if each.metrics} == {None}


def test_it_shows_each_ancestors_changes_and_the_spending(finished, report):
    page, usage = Page(report), finished.usage()
    for ancestor in finished.ancestors(finished.winner)[1:]:
        assert "".join(finished.diff(ancestor).split("\n")[2:]) in page.text
        assert f"The critique of candidate {ancestor.parents[0]} that prompted it" in page.text
    assert "<td>all</td>" + "".join(f"<td>{n:,}</td>" for n in usage.values()) in page.html
    assert usage["prompt_tokens"] > 0


def test_hostile_text_stays_text(report):
    page = Page(report)
    assert SPELLED_OUT in page.text
    assert "start: $\\bad{$<u>路.py" in page.text, "a chart's label"
    assert not CONTROL_CODES.search(page.html)
    assert not {"img", "u"} & {tag for tag, _ in page.tags}
    addresses = [v for _, attrs in page.tags for k, v in attrs.items() if re.search("href|src", k)]
    assert all(each.startswith(("#", "data:")) for each in addresses)


def test_each_scenario_is_replayed_beside_its_best_baseline_and_its_plan(finished, report):
    names = [[take["name"] for take in each["takes"]] for each in scenes_in(Page(report).html)]
    winner = f"candidate {finished.verdict.winner}"
    assert names == [
        [winner, *dict.fromkeys([g.baseline, "file-plan"])] for g in finished.verdict.gains
    ]


def test_it_is_the_same_each_time_whatever_the_users_chart_settings(finished, report, tmp_path):
    with matplotlib.rc_context({"text.usetex": True, "lines.linewidth": 9}):
        assert page_of(str(finished.folder), tmp_path).html == Page(report).html


def forget_close_ups(run):
    with closing(sqlite3.connect(run.folder / "run.sqlite")) as database, database:
        assert database.execute("DELETE FROM notes WHERE key GLOB 'close-ups/*'").rowcount


def test_a_finished_run_is_only_filmed_and_that_changes_nothing(copied, report, tmp_path):
    refused = dict.fromkeys(["play_close_up", "play_for_delays", "play_and_survey"])
    with mock.patch.multiple(playing, **refused):
        assert page_of(copied, tmp_path).html == Page(report).html
    forget_close_ups(copied)
    assert page_of(copied, tmp_path).html == Page(report).html


def test_a_very_large_scenario_says_what_was_not_played(copied, report, tmp_path, monkeypatch):
    def movements_in(text):
        return text[text.index("differences from your own plan") : text.index("On the streets")]

    monkeypatch.setattr(playing, "HOUR", 60)
    monkeypatch.setattr(playing, "MOST_PLAYED", 130)
    page = page_of(copied, tmp_path)
    assert "the replay is from the first 60 s of its 4 min" in page.text
    assert [each["end"] for each in scenes_in(page.html)] == [60, 120]
    assert movements_in(page.text) == movements_in(Page(report).text)
    assert "stand, over the whole episode" in page.text
    forget_close_ups(copied)
    text = " ".join(page_of(copied, tmp_path).text.split())
    assert "only the first 2 min of its 4 min, and no samples were played" in text
    assert "stand, over the whole episode" not in text
    assert "more than noise" not in movements_in(text) and "within noise" not in movements_in(text)


def test_scenarios_that_share_a_name_have_their_own_critiques(tmp_path):
    size = TINY | {"generations": 2, "counterfactual": False}
    run = tpet.evolve("single", "single", out=tmp_path, **size)
    for each in (each for each in run.candidates() if each.critique):
        assert each.critique.scenario == f"single #{1 + each.generation % 2}"
    assert {each.generation for each in run.candidates() if each.critique} > {0}


def test_a_run_with_no_winner_says_why(no_winner, tmp_path):
    page = page_of(no_winner, tmp_path)
    assert NO_WINNER in page.text
    assert no_winner.candidates(1)[0].reason in page.text
    assert "The critique was turned off" in page.text
    assert not scenes_in(page.html)


def test_an_unfinished_run_shows_its_best_so_far(unfinished, tmp_path):
    page = page_of(unfinished, tmp_path)
    assert "The run has not finished" in page.text
    assert f"The best so far: candidate {unfinished.generations()[-1].survivors[0]}," in page.text
    assert "counted but not costed" in page.text
    (scene,) = scenes_in(page.html)
    assert [take["name"] for take in scene["takes"]][1:] == ["file-plan"], "it is the best seed"


def test_a_run_that_stopped_before_its_first_generation(tmp_path):
    class Stopping:
        def began(self, *_):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tpet.evolve("single", progress=Stopping(), out=tmp_path / "run", **TINY)
    assert "generations0 of 1" in page_of(tmp_path / "run", tmp_path).text


def test_a_scenario_that_cannot_be_replayed_costs_only_its_replay(copied, tmp_path, caplog):
    shutil.rmtree(copied.folder / "scenarios" / "1")
    page = page_of(copied, tmp_path)
    assert "no replay of single" in page.text
    assert "no replay of single" in caplog.text
    assert len(scenes_in(page.html)) == 1


def test_a_long_run_makes_a_short_page(copied, tmp_path):
    winner, last, first = copied.winner, copied.generations()[-1], len(copied.candidates())
    lines = "".join(f"# {n}\n" for n in range(50))
    chain = [
        replace(winner, id=n, parents=(n - 1,), critique=None, source=lines + winner.source)
        for n in range(first, first + 4000)
    ]
    chain[-60] = replace(chain[-60], parents=())
    texts = [Description(n, 2, "mutation", "word " * 300, (0,)) for n in range(10, 500)]
    with writing(copied.folder) as store:
        store.put_generation(last, chain, texts)
        store.put_note("verdict/2", replace(copied.verdict, winner=chain[-1].id))
    page = page_of(copied, tmp_path)
    assert "the last 40 of 60" in page.text
    assert len(page.html) < 900_000


def test_bad_places_are_refused_and_nothing_is_lost(finished, tmp_path):
    with pytest.raises(InputError, match="is not a run"):
        tpet.write_report(tmp_path, tmp_path / "report.html")
    with pytest.raises(InputError, match="is a folder"):
        tpet.write_report(finished, tmp_path)
    with pytest.raises(InputError, match="archive"):
        tpet.write_report(finished, finished.folder / "run.sqlite")
    assert finished.candidates()
    assert not list(tmp_path.iterdir())
