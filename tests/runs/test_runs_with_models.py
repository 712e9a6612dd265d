"""Whole runs through the real SDKs, against a scripted server."""

import itertools
import shlex
import time
from dataclasses import replace

import pytest
from support.in_process import run_tpet
from support.loopback import LoopbackServer, Response, Trickle, completion, failure
from support.runs import (
    PATIENCE,
    SMALL,
    SMALLEST,
    command,
    contents,
    options,
    prose_or_policy,
)

import tpet
from tpet.archive.folder import writing
from tpet.archive.records import Exchange
from tpet.errors import InputError, LimitReachedError, ProviderError
from tpet.llm.replies import Reply

KEY = "sk-loopback-0123456789abcdef"
QUIET = {"workers": 1, "report": False}
WAIT_LONG = Response(429, {"error": {"message": "slow down"}}, {"Retry-After": "590"})


@pytest.fixture
def command_here(capfd, monkeypatch):
    """As `command`, with a key in MY_KEY, but spared the start of a process."""
    monkeypatch.setenv("MY_KEY", KEY)

    def run(*words):
        status, out, err = run_tpet(capfd, *words)  # which also hears the workers
        assert "Traceback" not in err
        return status, out + err

    return run


def model_at(server, provider="zhipu"):
    return {"model": f"{provider}:tiny", "base_url": server.url}


def as_written_by(model, run):
    return run | {
        part: [replace(each, model=each.model and model) for each in run[part]]
        for part in ("exchanges", "candidates")
    }


def assert_no_key_in(folder, output):
    assert KEY not in output
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert files
    assert not [path for path in files if KEY.encode() in path.read_bytes()]


@pytest.mark.parametrize("provider", ["openai", "zhipu"])
def test_the_same_loop_runs_through_both_sdks(provider, scenario, tmp_path, server, unbroken):
    address = {f"{'ZHIPUAI' if provider == 'zhipu' else 'OPENAI'}_BASE_URL": server.url}
    variables = address | {next(iter(address)).replace("BASE_URL", "API_KEY"): KEY}
    settings = SMALL | {"model": f"{provider}:tiny", "workers": 1, "out": tmp_path}
    status, output = command("evolve", scenario, *options(settings), variables=variables)
    assert status == 0, output
    assert contents(tmp_path) == as_written_by(f"{provider}:tiny", unbroken)
    assert {each.headers["authorization"] for each in server.requests} == {f"Bearer {KEY}"}
    assert_no_key_in(tmp_path, output)

    run, sent = tpet.open_run(tmp_path), [each.prompt for each in server.requests]
    repairs = sum(each.kind == "repair" for each in run.exchanges())
    assert f"{len(sent) - repairs} requests planned" in output
    assert output.count("tokens") > SMALL["generations"]
    assert f"{len(sent)} requests, {15 * len(sent)} tokens" in output

    evolved = {each.id: each.text for each in run.descriptions() if each.operator != "seed"}
    assert evolved and all(text.startswith("Mind the queues") for text in evolved.values())
    under_evolved = [each for each in run.candidates() if each.description in evolved]
    written = [each for each in under_evolved if each.exchanges]
    assert written
    for candidate in written:
        prompt, parent = run.exchanges(candidate)[0].prompt, run.candidate(candidate.parents[0])
        assert prompt in sent
        assert evolved[candidate.description] in prompt
        assert parent.source.strip() in prompt
        assert all(defect.advice in prompt for defect in parent.critique.defects[:1])
        assert f"Critique, from {parent.critique.decisions} decisions" in prompt


@pytest.mark.parametrize(
    ("provider", "refusal", "cause"),
    [
        ("openai", failure(401, "invalid_api_key", f"Wrong: {KEY}"), "key in MY_KEY was refused"),
        ("zhipu", failure(400, "1211"), "the model is unknown"),
        ("zhipu", failure(429, "1113"), "balance or quota is used up"),
    ],
    ids=["bad key", "unknown model", "empty balance"],
)
def test_a_refusal_stops_the_run_at_once_and_resumably(
    provider, refusal, cause, scenario, tmp_path, unbroken, command_here
):
    turns, cured = itertools.count(), False

    def answer(prompt):
        return prose_or_policy(prompt) if cured or next(turns) < 2 else refusal

    with LoopbackServer(answer) as server:
        settings = SMALL | model_at(server, provider) | {"api_key_env": "MY_KEY", "out": tmp_path}
        arguments = options(settings | {"workers": 1, "concurrency": 1})
        status, output = command_here("evolve", scenario, *arguments)
        assert (status, cause in output, len(server.requests)) == (1, True, 3), output
        assert_no_key_in(tmp_path, output)

        cured = True
        advised = shlex.split(output.partition("To carry on: tpet ")[2].splitlines()[0])
        status, output = command_here(*advised, "--workers=1")
    assert status == 0, output
    assert contents(tmp_path) == as_written_by(f"{provider}:tiny", unbroken)
    assert len(server.requests) == len(unbroken["exchanges"]) + 1
    assert_no_key_in(tmp_path, output)


def test_a_key_that_the_model_echoes_is_not_archived(scenario, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("MY_KEY", KEY)
    with LoopbackServer(lambda prompt: f"# {KEY}\n{prose_or_policy(prompt)} {KEY}") as server:
        settings = SMALLEST | model_at(server) | {"api_key_env": "MY_KEY"}
        run = tpet.evolve(scenario, out=tmp_path, **QUIET, **settings)
    assert "[key]" in run.exchanges()[0].reply.text
    assert_no_key_in(tmp_path, caplog.text)


def test_a_run_folder_cannot_send_a_key_to_its_address(scenario, tmp_path, server, monkeypatch):
    for name in "MY_KEY", "ZHIPUAI_API_KEY":
        monkeypatch.setenv(name, KEY)
    settings = SMALLEST | model_at(server) | QUIET | {"request_limit": 0}
    for name, key in ("paired", "MY_KEY"), ("keyless", None):
        with pytest.raises(LimitReachedError):
            tpet.evolve(scenario, out=tmp_path / name, api_key_env=key, **settings)
    with pytest.raises(InputError, match="a run folder alone cannot authorise"):
        tpet.resume(tmp_path / "paired")
    with pytest.raises(InputError, match="never sent to a stored address"):
        tpet.resume(tmp_path / "paired", api_key_env="MY_KEY")
    assert not server.requests
    tpet.resume(tmp_path / "keyless", **QUIET)
    assert server.requests
    assert KEY not in str([each.headers for each in server.requests])


def test_passing_trouble_does_not_change_a_run(scenario, tmp_path, unbroken):
    turns = itertools.count()

    def answer(prompt):
        status = {1: 429, 4: 503, 9: 500}.get(next(turns))
        return Response(status, "busy", {"Retry-After": "0"}) if status else prose_or_policy(prompt)

    with LoopbackServer(answer) as server:
        tpet.evolve(scenario, out=tmp_path, **model_at(server), **QUIET, **SMALL)
    assert contents(tmp_path) == unbroken


def test_a_refusal_wakes_those_waiting_to_retry_and_keeps_a_reply_in_flight(scenario, tmp_path):
    late = Response(body=completion("paid for"), delay=1.0)
    answers = [WAIT_LONG, late, failure(402)]
    with LoopbackServer(lambda prompt: answers.pop(0)) as server:
        began = time.monotonic()
        with pytest.raises(ProviderError, match="balance"):
            settings = SMALLEST | model_at(server) | {"population": 3}
            tpet.evolve(scenario, out=tmp_path, **QUIET, **settings)
    assert time.monotonic() - began < PATIENCE
    assert "paid for" in [each.reply.text for each in tpet.open_run(tmp_path).exchanges()]


def test_limits_stop_cleanly_and_count_the_whole_run(
    scenario, tmp_path, server, unbroken, command_here
):
    settings = SMALL | model_at(server) | {"workers": 1, "out": tmp_path, "request_limit": 3}
    status, output = command_here("evolve", scenario, *options(settings))
    assert (status, len(server.requests)) == (1, 3)
    assert "limit of 3 requests" in output and "3 requests, 45 tokens" in output
    with pytest.raises(LimitReachedError, match="limit of 100 tokens, with 105 used"):
        tpet.resume(tmp_path, token_limit=100, concurrency=1, **QUIET)
    assert tpet.open_run(tmp_path).usage()["requests"] == len(server.requests) == 7
    with pytest.raises(LimitReachedError, match="time limit"):
        tpet.resume(tmp_path, time_limit=0.001, **QUIET)
    tpet.resume(tmp_path, **QUIET)
    assert contents(tmp_path) == unbroken
    assert len(server.requests) == len(unbroken["exchanges"])


def test_the_time_limit_ends_a_wait_to_retry_and_a_reply_that_trickles(scenario, tmp_path):
    answers = [WAIT_LONG, Trickle()]
    with LoopbackServer(lambda prompt: answers.pop()) as server:
        began = time.monotonic()
        with pytest.raises(LimitReachedError, match="time limit"):
            tpet.evolve(
                scenario, out=tmp_path, time_limit=6, **model_at(server), **QUIET, **SMALLEST
            )
    assert time.monotonic() - began < PATIENCE


def test_what_is_no_chat_reply_uses_up_nothing(scenario, tmp_path, server):
    with LoopbackServer(
        lambda prompt: Response(200, {"status": "ok"}, {"Retry-After": "0"})
    ) as wrong:
        settings = SMALLEST | model_at(wrong) | QUIET
        with pytest.raises(ProviderError, match="not a chat completion"):
            tpet.evolve(scenario, out=tmp_path, **settings)
    assert tpet.open_run(tmp_path).exchanges() == []

    with writing(tmp_path) as store:  # as the first release would have left it
        store.put_exchange(Exchange("0001/0000", "mutation", "", Reply("")))
    run = tpet.resume(tmp_path, base_url=server.url, **QUIET)
    assert all(each.reply.text for each in run.exchanges())
    assert len(run.exchanges()) == len(server.requests)
