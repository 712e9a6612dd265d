"""One signal with a scripted plan, lights and traffic, to be audited."""

from types import SimpleNamespace

from tpet.audit.auditor import Auditor
from tpet.audit.plan import PlanRow, SignalPlan
from tpet.audit.rulebook import Rulebook
from tpet.scenario.settings import Rules
from tpet.sim.polling import PolledJournal

# Links: 0 northbound straight, 1 northbound left, 2 southbound straight, 3 eastbound straight,
# 4 the crossing that the left turn drives over.
FOES = [(1, 2), (0, 3), (1, 3), (2, 3), (1, 4), (3, 4)]


def plan_of(text, has_yellow=True):
    """Rows are written lights:seconds, or lights:seconds:minDur."""
    parts = [row.split(":") for row in text.split()]
    rows = tuple(
        PlanRow(lights, float(seconds), float(least[0]) if least else None, ((n + 1) % len(parts),))
        for n, (lights, seconds, *least) in enumerate(parts)
    )
    foes = frozenset(FOES) | {pair[::-1] for pair in FOES}
    return SignalPlan(rows, foes, frozenset({(1, 2)}), frozenset({4}), has_yellow)


class Scripted:
    """One signal with a lane for each link. `stops` are (lane, first second, end second)."""

    def __init__(self, script, stops, greens, own_max_red):
        parts = [part.split(":") for part in script.split()]
        self.shown = [lights for lights, seconds in parts for _ in range(int(seconds))]
        links = [SimpleNamespace(lanes=(lane,)) for lane in range(5)]
        greens = [SimpleNamespace(file_index=row) for row in greens]
        signal = SimpleNamespace(id="c", links=links, greens=greens, max_red=own_max_red)
        lanes = [SimpleNamespace(id=str(lane), feeders=()) for lane in range(5)]
        self.layout = SimpleNamespace(signals=[signal], lanes=lanes, max_red=180)
        self.time, self._stops = 0, stops

    def keep_journal(self, seconds):
        self._journal = PolledJournal(self.layout)
        self.take_journal = self._journal.take_entries

    def advance(self, seconds):
        for now in range(self.time, self.time + seconds):
            queues = {
                lane: now + 1 - first for lane, first, end in self._stops if first <= now < end
            }
            self._journal.note_second(now, [self.shown[now]], queues)
        self.time += seconds


def outcome_of(plan, script, stops=(), greens=None, own_max_red=None, **rules):
    """`greens` are the rows that the guard offers. With none, the signal runs its own plan."""
    plans = {"c": plan_of(plan) if isinstance(plan, str) else plan} if plan else {}
    if greens is None:
        rows = enumerate(plans["c"].rows)
        greens = [n for n, row in rows if "G" in row.lights and row.seconds > 7]
    simulator = Scripted(script, stops, greens, own_max_red)
    simulator.layout.signals[0].ring_phases = plans["c"].rings if plans and greens else ()
    auditor = Auditor(Rulebook(plans, Rules(**rules), simulator.layout), simulator)
    auditor.advance(len(simulator.shown))
    return auditor.outcome()


def found(*arguments, **keywords):
    counts = outcome_of(*arguments, **keywords).audit.counts
    return {kind: count for kind, count in counts.items() if count}
