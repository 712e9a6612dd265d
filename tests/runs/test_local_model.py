"""One short run against a real server. It is skipped unless you name one: see docs/models.md."""

import os

import pytest
from support.runs import SMALLEST, options, started

import tpet

SERVER, MODEL = os.environ.get("TPET_TEST_BASE_URL"), os.environ.get("TPET_TEST_MODEL")


@pytest.mark.skipif(not (SERVER and MODEL), reason="set TPET_TEST_BASE_URL and TPET_TEST_MODEL")
def test_a_real_model_finishes_with_every_reply_accounted_for(scenario, tmp_path):
    model = {"model": f"openai:{MODEL}", "base_url": SERVER, "max_tokens": 150, "concurrency": 1}
    settings = SMALLEST | model | {"tuning": False, "workers": 1, "out": tmp_path}
    with started("evolve", scenario, *options(settings)) as process:
        output, _ = process.communicate()
    print(output)
    run = tpet.open_run(tmp_path)
    assert run.verdict is not None
    candidates, exchanges = run.candidates(1), run.exchanges()
    for candidate in candidates:
        finishes = [each.reply.finish for each in run.exchanges(candidate)]
        print(candidate.id, finishes, candidate.status, candidate.reason)
        assert candidate.status == "scored" or candidate.reason
    assert len(candidates) == SMALLEST["population"]
    assert [key for each in candidates for key in each.exchanges] == [e.key for e in exchanges]
    assert all(each.reply.prompt_tokens for each in exchanges)
    if run.verdict.winner is None:
        assert (process.returncode, "Nothing was evolved" in output) == (1, True)
    else:
        assert process.returncode == 0 and run.winner.is_evolved
