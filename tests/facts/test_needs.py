"""A fact is the same whether it is worked out alone or with all the others."""

import pytest

import tpet
from tpet.control.needs import needs_of
from tpet.control.records import Needs
from tpet.control.viewing import wanted_by
from tpet.control.vocabulary import JUNCTION_FACTS, PHASE_FACTS
from tpet.episode.baselines import controller_named
from tpet.episode.episode import Observer
from tpet.episode.evaluator import Evaluator, Traffic, play
from tpet.scenario.settings import Rules
from tpet.sim.compiled_view import CompiledTables

# Short roads, and a jam that comes and goes.
JAMMED = """
rows = 2
columns = 2
spacing = 90
duration = 400
rates = { west = 1500, east = 60, south = 900, north = 30 }
"""
FACTS = [("phase", name) for name in PHASE_FACTS] + [("junction", n) for n in JUNCTION_FACTS]
FACTS += [
    ("lane", name) for name in ("queue", "arrival_rate", "green", "stalled", "room", "blocked")
]


class Reads(Observer):
    def __init__(self, reads):
        self.reads, self.rows = reads, {"phase": [], "junction": [], "lane": []}
        self.legal = []
        self._tables = CompiledTables(wanted_by({"lane": []}))

    def deciding(self, episode, scores):
        control, now = episode.control, episode.simulator.time
        self.legal.append(control.legal.tolist())
        self.needs = control.senses.needs
        self.rows["phase"] += [control.senses.phase_facts[control.deciding[control.phase_signals]]]
        self.rows["junction"] += [control.senses.junction_facts[control.deciding]]
        for signal in control.deciding.nonzero()[0].tolist():
            self._tables.counts[:] = 0
            self.rows["lane"] += [
                self._tables.add(control, episode.readings, now, signal)["lane"].copy()
            ]

    def values(self, entity, name):
        return [value for rows in self.rows[entity] for value in rows[name].tolist()]


@pytest.fixture(scope="module", params=[False, True], ids=["any order", "skipping"])
def read(tmp_path_factory, request):
    (spec := tmp_path_factory.mktemp("needs") / "grid.toml").write_text(JAMMED)
    evaluator = Evaluator([tpet.load_scenario(spec)], Rules(skip_uncalled=request.param), None)

    def played(reads):
        play(evaluator, controller_named("fixed-time"), Traffic(), observers=[seen := Reads(reads)])
        return seen

    return played, played(None)


@pytest.mark.parametrize(("entity", "name"), FACTS)
def test_a_fact_that_is_read_alone(read, entity, name):
    played, everything = read
    alone = played({entity: [name]})
    assert everything.needs == Needs()
    assert alone.legal == everything.legal
    assert alone.values(entity, name) == everything.values(entity, name)
    assert any(alone.values(entity, name)) or name == "giving_way"


def test_little_is_needed_for_a_queue():
    assert not any(needs_of(controller_named("longest-queue").policy.reads, {}))


@pytest.mark.parametrize("reads", [None, {"phase": ["a_new_fact"]}, {"junction": ["neighbours"]}])
def test_all_is_needed_for_what_is_not_listed(reads):
    assert all(needs_of({"phase": ["queue"]}, reads))
