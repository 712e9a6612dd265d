"""What the prompt templates are given."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean

from tpet.archive.records import Candidate, Gap
from tpet.caf.critique import Critique, Defect, Moment
from tpet.control.entities import SSA_FACTS
from tpet.control.layout import UNLIMITED
from tpet.control.vocabulary import PHASE_FACTS, Fact
from tpet.episode.evaluator import Evaluator
from tpet.episode.metrics import COSTS, METRICS, Metrics
from tpet.llm.templates import Prompts
from tpet.policy import allowed
from tpet.policy.check import offered, vocabulary
from tpet.policy.own_facts import facts_in
from tpet.policy.sandbox.allowance import TRIAL_MEAN_STEPS
from tpet.search.behaviour import IDLE, FactScale
from tpet.search.lessons import Attempt, Lessons
from tpet.search.plan import Plan


def _beyond_ssa(raw_only: bool) -> dict[str, list[Fact]]:
    """Return all else that a policy can read, from the junction down."""
    return {
        entity: [fact for name, fact in facts.items() if name not in SSA_FACTS.get(entity, ())]
        for entity, facts in reversed(offered(raw_only).items())
    }


class Briefing:
    def __init__(self, plan: Plan, evaluator: Evaluator) -> None:
        self._prompts, self._criticises = Prompts(plan.prompts), plan.settings.caf
        controls = [evaluator.control(number) for number in range(len(plan.scenarios))]
        signals = [
            signal for c in controls for signal in c.guard.signals if signal["longest_round"]
        ]
        counts = sorted({int(count) for c in controls for count in c.phase_counts if count})
        max_red = max(control.layout.max_red for control in controls)
        settings, rules = plan.settings, plan.rules
        self._standing = {
            "objective": settings.objective,
            "meanings": {name: each.meaning for name, each in METRICS.items()},
            "tuning": settings.tuning,
            "ssa": settings.ssa,
            "facts": vocabulary(raw_only=not settings.ssa),
            "entities": _beyond_ssa(raw_only=not settings.ssa),
            "own_facts": [fact for text in plan.facts.values() for fact in facts_in(text)],
            "max_lines": settings.max_lines or (95 if settings.ssa else 50),
            "idle": IDLE,
            "steps": TRIAL_MEAN_STEPS,
            "builtins": sorted(allowed.BUILTINS),
            "signals": len(signals),
            "phase_counts": counts,
            "interval": rules.decision_interval,
            "clearance": max(int(signal["longest_change"]) for signal in signals),
            "horizon": max(int(signal["horizon"]) for signal in signals),
            "max_red": max_red if max_red < UNLIMITED else None,
            "keep_order": rules.keep_order,
            "skip_uncalled": rules.skip_uncalled,
            "loops": rules.sensing == "loops",
            "dual_ring": any(len(control.guard.timers) for control in controls),
        }
        self._scenarios = plan.labels
        self._brief: str | None = None
        self._profiles: dict[int, tuple[Candidate, Mapping[str, Gap], str]] = {}

    def _profile(self, parent: Candidate, worth: Mapping[str, Gap]) -> str:
        """A generation's requests share a few parents, so each is rendered once."""
        known = self._profiles.get(parent.id)
        if known is None or known[0] is not parent or known[1] != worth:
            own = {"candidate": parent, "worth": worth, "by_scenario": self._by_scenario(parent)}
            text = self._prompts.render("profile", **self._standing, **own)
            known = self._profiles[parent.id] = parent, worth, text
        return known[2]

    def _by_scenario(self, parent: Candidate) -> dict[str, float]:
        scores = defaultdict(list)
        for sample, fitness in sorted(parent.scores.items()):
            scores[self._scenarios[int(sample.partition("/")[0])]].append(fitness)
        return {name: fmean(each) for name, each in scores.items()}

    def rehearse(self) -> None:
        """Render each kind of request now, so that a slip in a template costs no paid reply."""
        facts: dict[str, float | str | bool] = {"queue": 0.0, "is_current": True}
        moment = Moment(
            time=0,
            signal="",
            chosen=0,
            other=1,
            chosen_facts=facts,
            other_facts={"queue": 1.0, "is_current": False},
            cost=1.0,
        )
        defect = Defect("", "", "", count=1, moments=(moment,), tried=1, cost=1.0, error=0.1)
        gap = Gap(0.1, 0.01)
        parent = Candidate(
            id=0,
            generation=0,
            operator="seed",
            source="",
            status="scored",
            fitness=1.0,
            metrics=Metrics(**dict.fromkeys(METRICS, 1.0), incidents={}, audit=None),
            shares=dict.fromkeys(COSTS, 1.0),
            critique=Critique("", 1, (defect,), costed=True) if self._criticises else None,
            parents=(0,),
            gap=gap,
        )
        lessons = Lessons([Attempt(parent, gap)], worth={0: {"A": gap}}, gaps={(0, 0): gap})
        scales = dict.fromkeys(PHASE_FACTS, FactScale(1.0, 1.0))
        for kind in "mutation", "crossover", "reflection", "repair":
            extras: dict[str, object] = (
                {"reply": "", "error": "", "is_policy": True} if kind == "repair" else {}
            )
            self.render(kind, [parent] * 2, [""], scales, lessons, angle=0.0, **extras)
        for kind in "reflection", "crossover", "mutation":
            extras = {"fitness": [1, 1]} | ({} if kind == "reflection" else {"reflection": ""})
            self.render(f"description_{kind}", [parent], [""] * 2, scales, Lessons(), **extras)

    def render(
        self,
        kind: str,
        parents: Sequence[Candidate],
        descriptions: Sequence[str],
        scales: Mapping[str, FactScale],
        lessons: Lessons,
        **values: object,
    ) -> str:
        """Render a request. `brief` is the same in all of them, so it is rendered once."""
        if self._brief is None:
            self._brief = self._prompts.render("brief", **self._standing, scales=scales)
        pair = tuple(each.id for each in parents)
        given = {
            "brief": self._brief,
            "parents": parents,
            "profiles": [self._profile(each, lessons.worth.get(each.id, {})) for each in parents],
            "descriptions": descriptions,
            "attempts": lessons.attempts,
            "gap": lessons.gaps.get(pair),
            "duel": lessons.duels.get(pair),
        }
        return self._prompts.render(kind, **self._standing, **given, scales=scales, **values)
