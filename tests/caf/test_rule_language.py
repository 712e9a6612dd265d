import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tpet
from tpet.caf.log import Log
from tpet.caf.patterns import read_patterns
from tpet.caf.rules import Rule
from tpet.episode.baselines import controller_named
from tpet.episode.evaluator import Evaluator, Traffic, play
from tpet.errors import InputError
from tpet.scenario.settings import Rules


class Column:
    """One phase, with the same values for every fact, at decisions 10 s apart."""

    interval = 10

    def __init__(self, values):
        self.values = np.array(values, float)[:, None]

    def table(self, role, fact, cells=None):
        return self.values if cells is None else self.values.take(cells)


def holds(rule, values):
    cells = Rule(rule).cells(Column(values), np.ones((len(values), 1), bool))
    return [row in cells for row in range(len(values))]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.booleans(), min_size=1, max_size=12), st.integers(1, 5))
def test_windows_match_their_definitions(flags, rows):
    def window(name):
        return holds(f"{name}({10 * rows}, other.queue > 0)", flags)

    now = range(len(flags))
    assert window("within") == [any(flags[max(0, n - rows) : n]) for n in now]
    assert window("soon") == [any(flags[n + 1 : n + 1 + rows]) for n in now]
    assert window("throughout") == [n >= rows and all(flags[n - rows : n + 1]) for n in now]
    assert holds("previously(other.queue)", flags) == [False, *flags[:-1]]


def test_labels_compare_by_level():
    assert holds("other.congestion >= 'high'", [0, 1, 2, 3]) == [False, False, True, True]


def test_arithmetic_and_logic():
    rule = "not chosen.queue / other.queue > 0 or 2 * junction.queue - 1 == 5"
    assert holds(rule, [0, 1, 3]) == [True, False, True]


@pytest.mark.parametrize(
    ("when", "cause"),
    [
        ("other.qeue > 1", "Did you mean 'queue'"),
        ("phase.queue > 1", "unknown name 'phase'"),
        ("other.congestion == 'awful'", "never 'awful'"),
        ("print(other.queue)", "not part of the rule language"),
        ("1 < 2", "mentions no fact"),
        ("other.queue >", "cannot read"),
    ],
)
def test_a_bad_pattern_names_its_file_and_cause(tmp_path, when, cause):
    (tmp_path / "mine.toml").write_text(f'title = "T"\nadvice = "A"\nwhen = "{when}"\n')
    with pytest.raises(InputError, match=rf"mine\.toml.*{cause}"):
        read_patterns(tmp_path)


@pytest.mark.parametrize(
    "when",
    [
        "other.queue",
        "chosen.queue > 1 and 0",
        "junction.queue > 3 and chosen.servable < other.servable and other.queue",
        "soon(20, other.is_chosen) and not previously(chosen.queue > 2) and -other.is_chosen == 0",
        "within(15, junction.queue > 5) and (other.is_current or chosen.queue / other.queue > 1)",
    ],
)
def test_testing_one_condition_after_another_finds_the_same_cells(when):
    evaluator, rule = (
        Evaluator([tpet.load_scenario("grid", duration=300)], Rules(), None),
        Rule(when),
    )
    log = Log(evaluator.control(0), 300, rule.reads)
    play(evaluator, controller_named("max-pressure"), Traffic(), observers=[log])
    expected = np.flatnonzero(rule(log).astype(bool) & log.legal)
    assert rule.cells(log, log.legal).tolist() == expected.tolist()
    assert rule.at(log, expected).tolist() == rule(log).take(expected).tolist()
    assert len(expected) or when.endswith("and 0")
