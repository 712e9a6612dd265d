"""Runs that share their requests among models, and what they cost."""

import json
import time
from collections import Counter
from shutil import copytree

import pytest
from support.in_process import run_tpet
from support.loopback import LoopbackServer, Response, Trickle, completion
from support.runs import SMALLEST, contents, fenced, policy_for

import tpet
from tpet.errors import InputError, LimitReachedError
from tpet.llm.prices import money

QUIET = {"workers": 1, "report": False}
TINY = SMALLEST | {"baseline_episodes": 0, "tuning": False, "caf": False}
GOOD, BAD = "openai:good", "zhipu:bad"
KEY = "sk-loopback-0123456789abcdef"


@pytest.fixture
def good():
    with LoopbackServer(lambda prompt: fenced(policy_for(prompt))) as server:
        yield server


@pytest.fixture
def bad():
    with LoopbackServer(lambda prompt: "I would rather not.") as server:
        yield server


def test_the_page_shows_each_models_cost(scenario, tmp_path, good):
    access = {"model": GOOD, "base_url": good.url, "price": "10000/0"}
    run = tpet.evolve(scenario, out=tmp_path / "run", **access, **TINY, workers=1)
    page = (run.folder / "report.html").read_text(encoding="utf-8")
    assert f"<td>{GOOD}</td><td>{len(good.requests)}</td>" in page
    assert f"The cost is {money(0.1 * len(good.requests))} in all" in page


def test_a_request_tells_scenarios_of_one_name_apart(scenario, tmp_path, good):
    twin = tmp_path / scenario.name
    twin.write_text(scenario.read_text().replace("650", "300"))
    access = {"model": GOOD, "base_url": good.url}
    tpet.evolve(scenario, twin, out=tmp_path / "run", **access, **TINY, **QUIET)
    assert "Fitness by scenario: tiny #1 " in good.requests[0].prompt
    assert ", tiny #2 " in good.requests[0].prompt


def test_requests_shift_and_a_stopped_run_ends_as_an_unbroken_one(
    scenario, tmp_path, good, bad, monkeypatch, capfd
):
    for name in "MY_KEY", "OPENAI_API_KEY", "ZHIPUAI_API_KEY":
        monkeypatch.setenv(name, KEY)
    access = {"base_url": [bad.url, good.url], "api_key_env": ["-", "MY_KEY"]}
    settings = TINY | access | {"generations": 2, "population": 6, "description_interval": 1}
    settings |= {"model": [BAD, GOOD], "price": ["1000/2000", "10000/0"]}
    run = tpet.evolve(scenario, out=tmp_path / "unbroken", **settings, **QUIET)

    first, second = (Counter(each.model for each in run.candidates(n)) for n in (1, 2))
    assert first == {GOOD: 3, BAD: 3} and second[GOOD] > second[BAD] > 0
    for name, server in (GOOD, good), (BAD, bad):
        stored = [each.prompt for each in run.exchanges() if each.model == name]
        assert sorted(stored) == sorted(each.prompt for each in server.requests)
        assert {each.body["model"] for each in server.requests} == {name.partition(":")[2]}
        assert {KEY in str(each.headers) for each in server.requests} == {name == GOOD}
    for child in run.candidates(1):
        assert [e.model for e in run.exchanges(child)] == [child.model] * (1 + (child.model == BAD))
        assert run.author(child) == child.model
    assert {e.model for e in run.exchanges() if e.kind.startswith("description")} == {GOOD}

    summary, asked = run.summary(), (len(bad.requests), len(good.requests))
    worse, better = summary["models"]
    assert (worse.requests, better.requests) == asked
    assert (worse.cost, better.cost) == pytest.approx((0.02 * asked[0], 0.1 * asked[1]))
    assert summary["cost"] == pytest.approx(worse.cost + better.cost)
    assert (worse.unusable, worse.gain, better.unusable) == (worse.children, 0, 0)
    assert summary["winner_author"] == (GOOD if run.winner.is_evolved else None)
    assert f"--model {BAD} --model {GOOD} --base-url URL --base-url URL" in summary["command"]

    folder, file = tmp_path / "broken", tmp_path / "study.toml"
    file.write_text("".join(f"{k} = {json.dumps(v)}\n" for k, v in settings.items()))
    words = "--config", file, "--out", folder, "--workers=1", "--concurrency=1"
    status, out, err = run_tpet(capfd, "evolve", scenario, *words, "--cost-limit=0.4")
    stopped = tpet.open_run(folder)
    spent = stopped.summary()["cost"]
    assert status == 1 and f"cost limit of 0.400, with {spent:.3f} spent" in err
    assert f"tokens, cost {spent:.3f}" in out and 0.4 <= round(spent, 6) < 0.5
    again = f"--base-url {bad.url} --base-url {good.url} --api-key-env - --api-key-env MY_KEY"
    assert again in out + err
    before = stopped.elapsed_seconds()
    with pytest.raises(InputError, match="alone cannot authorise"):
        tpet.resume(folder, **QUIET)
    with pytest.raises(InputError, match="each --base-url"):
        tpet.resume(folder, base_url=good.url, api_key_env="MY_KEY", **QUIET)
    assert stopped.elapsed_seconds() == before > 0

    began = time.monotonic()
    status, out, err = run_tpet(
        capfd, "resume", folder, *again.split(), "--workers=1", "--cost-limit=0.85"
    )
    assert status == 1 and "cost limit" in err
    # Another way of sharing out does not change who wrote what is stored.
    with monkeypatch.context() as patch:
        patch.setattr("tpet.search.writing.share_out", lambda merit, n, _: [BAD] * n)
        kept = {each.key: each.model for each in stopped.exchanges()}
        other = tpet.resume(copytree(folder, tmp_path / "other"), **access, **QUIET)
        authors = {c.exchanges[0]: c.model for c in other.candidates(2) if c.exchanges[0] in kept}
        assert GOOD in authors.values() and authors.items() <= kept.items()
    tpet.resume(folder, **access, **QUIET)
    assert contents(folder) == contents(run)
    assert before < stopped.elapsed_seconds() < before + time.monotonic() - began

    shown = run_tpet(capfd, "inspect", folder)[1]
    assert all(each in shown for each in (GOOD, BAD, "gain", "Elapsed time"))
    shown = json.loads(run_tpet(capfd, "inspect", folder, "--json")[1])
    assert [each["requests"] for each in shown["models"]] == list(asked)


@pytest.mark.parametrize("limit", [{"token_limit": 100}, {"cost_limit": 0.0001}])
def test_a_limit_holds_when_the_server_counts_no_tokens(scenario, tmp_path, limit):
    with LoopbackServer(lambda _: Response(body=completion("No.") | {"usage": None})) as server:
        model = {"model": BAD, "base_url": server.url, "price": "1/1", "concurrency": 1}
        with pytest.raises(LimitReachedError):
            tpet.evolve(scenario, out=tmp_path, **model, **limit, **TINY, **QUIET)
    assert len(server.requests) == tpet.open_run(tmp_path).models()[0].estimated_replies == 1


def test_a_price_can_be_given_on_resuming(scenario, tmp_path, good):
    model = {"model": [GOOD, "openai:other"], "base_url": good.url, "price": ["0/0", "-"]}
    with pytest.raises(InputError, match="has none for openai:other"):
        tpet.evolve(scenario, out=tmp_path / "run", cost_limit=1, **model, **TINY, **QUIET)
    assert not (tmp_path / "run").exists()
    run = tpet.evolve(scenario, out=tmp_path / "run", **model, **TINY, **QUIET)
    assert run.summary()["cost"] is None
    with pytest.raises(InputError, match="has none for openai:other"):
        tpet.resume(run, generations=2, cost_limit=1, **QUIET)
    with pytest.raises(LimitReachedError, match=r"with 15\.00 spent"):
        tpet.resume(run, generations=2, cost_limit=1, price=["-", "1e6/1e6"], **QUIET)
    assert (len(good.requests), tpet.inspect(run)["cost"]) == (2, 15)


def test_the_time_limit_hangs_up_on_every_model(scenario, tmp_path):
    with LoopbackServer(lambda _: Trickle()) as one, LoopbackServer(lambda _: Trickle()) as two:
        model = {"model": [GOOD, BAD], "base_url": [one.url, two.url]}
        with pytest.raises(LimitReachedError, match="time limit"):
            tpet.evolve(scenario, out=tmp_path, time_limit=6, **model, **TINY, **QUIET)
        assert all(each.hung_up_on.wait(30) for each in (one, two) if each.requests)


@pytest.mark.parametrize(
    "command", [["reproduce", "--dry-run"], ["reproduce", "d3qn", "--dry-run"]]
)
def test_other_commands_refuse_several_models(command, capfd):
    if "d3qn" in command:
        pytest.importorskip("stable_baselines3")
    status, _, err = run_tpet(capfd, *command, "--model", GOOD, "--model", BAD)
    assert status == 2 and "only `evolve` takes several models" in err and GOOD not in err
