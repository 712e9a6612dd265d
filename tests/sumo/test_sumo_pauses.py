"""A change that skips a protected turn waits for those who stand inside the junction."""

import numpy as np
import pytest
from support.light_runs import runs

import tpet
from tpet.control.greens import pauses_of, possible_lights
from tpet.control.records import Reading
from tpet.episode.baselines import controller_named
from tpet.episode.evaluator import Evaluator, Traffic, play_audited
from tpet.scenario.settings import Rules
from tpet.sim.compiled_control import Control
from tpet.sim.jit import dtype_of

# Each arm has a right turn, two straight links, a left turn and a U-turn.
MAIN, ARROW, SIDE = "GGGggrrrrr", "rrrGGrrrrr", "rrrrrGGGgg"
LAGGING = f"{MAIN}:30 yyyggrrrrr:3 {ARROW}:6 rrryyrrrrr:3 {SIDE}:30 rrrrryyyyy:3"
STRAIGHT, LEFT, CROSS = 1, 3, 6
SIDE_PHASE, CHANGE_AT = 2, 10


@pytest.fixture
def layout(config):
    def read(rows=LAGGING, **rules):
        rows = (row.split(":") for row in rows.split())
        phases = "".join(f'<phase state="{2 * text}" duration="{time}"/>' for text, time in rows)
        path = config(
            additional=f'<tlLogic id="c" type="static" programID="own">{phases}</tlLogic>'
        )
        return tpet.load_scenario(path).layout(Rules(interval=1, **rules))

    return read


def shown(layout, inside, wish=SIDE_PHASE, waiting=None):
    """Return the lights from the change on. `inside` has when each link's vehicle moves off."""
    control, (signal,), found = Control(layout), layout.signals, []
    for now in range(CHANGE_AT + 18):
        control.observe(np.zeros(0, dtype_of(Reading)), now)
        control.choose(np.eye(len(signal.greens))[wish if now >= CHANGE_AT else 0])
        control.show_lights(now)
        halted = np.zeros(len(layout.lanes))
        for link, until in inside.items():
            halted[list(signal.links[link].inside)] = now < CHANGE_AT + until
        if waiting is not None:
            halted[list(signal.links[waiting].lanes)] = 1
        control.watch_reds(halted)
        found.append(control.lights()[0])
    assert set(found) <= set(possible_lights(signal))
    return found[CHANGE_AT:]


@pytest.mark.parametrize(
    ("inside", "extra"),
    [
        ({}, 0),
        ({LEFT: 1}, 0),
        ({LEFT: 3}, 2),
        ({LEFT: 5}, 4),
        ({STRAIGHT: 1}, 4),
        ({LEFT: 3, STRAIGHT: 4}, 7),
        ({LEFT: 99}, 8),
        ({CROSS: 99}, 0),
    ],
    ids=str,
)
def test_the_cross_traffic_waits_while_someone_stands_inside(layout, inside, extra):
    lights = shown(layout(), inside)
    assert runs(lights, LEFT) == "y3 r15"
    assert runs(lights, CROSS) == f"r{3 + extra} G{15 - extra}"


def test_the_plans_own_changes_never_wait(layout):
    assert runs(shown(layout(), {STRAIGHT: 99}, wish=1), LEFT).startswith("g3 G")
    (signal,) = layout().signals
    assert [[bool(each) for each in green.pauses] for green in signal.greens] == [
        [False, False, True],
        [],
        [],
    ]
    (signal,) = layout(f"{MAIN}:30 yyyyyrrrrr:3 {SIDE}:30 rrrrryyyyy:3").signals
    assert not pauses_of(signal)


def test_loops_cannot_see_who_is_inside(layout):
    assert not pauses_of(layout(sensing="loops").signals[0])


def test_the_wait_comes_before_the_red_yellow(layout):
    rows = LAGGING.replace(f"{SIDE}:", f"rrrrruuuuu:1 {SIDE}:") + " uuuuurrrrr:1"
    assert runs(shown(layout(rows), {LEFT: 3}), CROSS) == "r5 u1 G12"


def test_the_longest_red_cuts_the_wait_short(layout):
    lights = shown(layout(max_red=20), {STRAIGHT: 99}, waiting=CROSS)
    red = [each[CROSS] for each in lights].index("G")
    assert 3 < red < 3 + 8
    assert CHANGE_AT + red <= 20


@pytest.mark.parametrize("sample", [160815005, 625412433, 586848285])
def test_cologne_3_does_not_lock_up(config, sample):
    """On each of these, a planner can lock the big junction if no change waits."""
    evaluator = Evaluator([tpet.load_scenario(config("sumo-cologne3"))], Rules(interval=1), None)
    champion = controller_named("evolved-responsive")
    metrics = play_audited(evaluator, champion, Traffic(0, sample))
    assert (metrics.incidents["teleports"], metrics.audit.total) == (0, 0)
    assert metrics.delay < 22
