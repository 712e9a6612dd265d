from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tpet.archive.records import Candidate
from tpet.episode.metrics import METRICS, Metrics
from tpet.episode.samples import PURPOSES, sample_numbers
from tpet.search.objective import fitness
from tpet.search.selection import select, trade_off_front


def scored(number, fitness=1.0, behaviour="", **values):
    behaviour = behaviour or str(number) * 200
    return Candidate(
        number, 1, "mutation", "", "scored", fitness=fitness, behaviour=behaviour, **values
    )


def chosen(candidates, count):
    return [each.id for each in select(candidates, count)]


def test_the_shorter_of_two_equal_policies_wins():
    assert chosen([scored(1, size=50), scored(2, size=20)], 1) == [2]


def test_a_long_program_that_is_clearly_better_beats_a_short_sum():
    assert chosen([scored(1, 0.65, size=100), scored(2, 0.63, size=1000)], 1) == [2]
    assert chosen([scored(1, 0.65, size=100), scored(2, 0.648, size=1000)], 1) == [1]


def test_a_near_twin_survives_only_if_nothing_else_is_left():
    rivals = [scored(1, 0.8, "0" * 200), scored(2, 0.81, "0" * 199 + "1"), scored(3, 0.9)]
    assert chosen(rivals, 2) == [1, 3]
    assert chosen(rivals, 3) == [1, 2, 3]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), max_size=12))
def test_the_front_holds_each_unbeaten_point_once(points):
    candidates = [scored(n, shares={"a": a, "b": b}) for n, (a, b) in enumerate(points)]
    unbeaten = {
        p for p in points if not any(q != p and q[0] <= p[0] and q[1] <= p[1] for q in points)
    }
    assert [points[n] for n in trade_off_front(candidates, "ab")] == sorted(unbeaten)


def test_fitness_is_a_weighted_mix_of_shares():
    zeros = dict.fromkeys(METRICS, 0)
    own = Metrics(**zeros | {"delay": 40, "awt": 30})
    reference = Metrics(**zeros | {"delay": 80, "awt": 20})
    assert fitness({"delay": 3, "awt": 1}, [own], [reference]) == pytest.approx(0.75)


def test_no_sample_serves_two_purposes():
    drawn = [set(sample_numbers(purpose, 500, "same seed")) for purpose in PURPOSES]
    assert not any(a & b for a, b in combinations(drawn, 2))
