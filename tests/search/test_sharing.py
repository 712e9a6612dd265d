from collections import Counter
from random import Random

import pytest

from tpet.archive.records import Candidate, Gap
from tpet.search.sharing import merits, share_out


def children(model, gap=0.0, *, error=0.0, status="scored", generation=1, requests=1):
    made = {"model": model, "gap": Gap(gap, error), "exchanges": ("key",) * requests}
    return [Candidate(0, generation, "mutation", "", status, **made)] * 10


def slots(history):
    return Counter(share_out(merits("ab", history), 20, Random(0)))


def test_the_models_start_level_and_the_one_that_gains_takes_most():
    assert slots([]) == slots(children("a", -0.1) + children("b", -0.1)) == {"a": 10, "b": 10}
    assert slots(children("a", -0.05) + children("b", 0.05)) == {"a": 17, "b": 3}


@pytest.mark.parametrize("fault", [{"status": "invalid"}, {"status": "failed"}, {"requests": 2}])
def test_bad_replies_count_against_a_model_even_when_nothing_gains(fault):
    assert slots(children("a") + children("b", **fault))["a"] >= 12


def test_a_gain_within_the_noise_earns_nothing():
    assert slots(children("a", -0.02, error=0.03) + children("b", 0.02)) == {"a": 10, "b": 10}


def test_small_recent_gains_outweigh_large_early_ones():
    early = children("a", -0.4) + children("b")
    late = children("a", generation=6) + children("b", -0.01, generation=6)
    assert slots(early + late)["b"] > 12


def test_every_model_keeps_some_requests():
    for seed in range(300):
        chance = Random(seed)
        merit = {str(n): 10 ** chance.uniform(-4, 0) for n in range(chance.randint(1, 5))}
        count = chance.randint(1, 30)
        found = share_out(merit, count, Random(seed))
        assert len(found) == count and found == share_out(merit, count, Random(seed))
        assert count <= len(merit) or set(found) == merit.keys()
    lone = {share_out({"a": 1, "b": 1e-9}, 1, Random(seed))[0] for seed in range(50)}
    assert lone == {"a", "b"}
