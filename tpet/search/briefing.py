"""What the prompt templates are given."""

from collections.abc import Mapping, Sequence

from tpet.archive.records import Candidate
from tpet.control.layout import UNLIMITED
from tpet.episode.bench import Bench
from tpet.llm.templates import Prompts
from tpet.policy import allowed
from tpet.policy.check import vocabulary
from tpet.search.behaviour import FactScale
from tpet.search.plan import Plan


class Briefing:
    def __init__(self, plan: Plan, bench: Bench) -> None:
        self._prompts = Prompts(plan.prompts)
        controls = [bench.control(number) for number in range(len(plan.scenarios))]
        signals = [signal for c in controls for signal in c.guard.signals if signal["longest_turn"]]
        counts = sorted({int(count) for c in controls for count in c.phase_counts if count})
        settings, rules = plan.settings, plan.rules
        self._standing = {
            "objective": settings.objective,
            "tuning": settings.tuning,
            "ssa": settings.ssa,
            "facts": vocabulary(raw_only=not settings.ssa),
            "builtins": sorted(allowed.BUILTINS),
            "signals": len(signals),
            "phase_counts": counts,
            "interval": rules.decision_interval,
            "clearance": max(int(signal["longest_change"]) for signal in signals),
            "horizon": max(int(signal["horizon"]) for signal in signals),
            "max_red": rules.longest_red if rules.longest_red < UNLIMITED else None,
            "keep_order": rules.keep_order,
        }
        self._brief: str | None = None
        self._profiles: dict[int, tuple[Candidate, str]] = {}

    def _profile(self, parent: Candidate) -> str:
        """A generation's requests share a few parents, so each is rendered once."""
        known = self._profiles.get(parent.id)
        if known is None or known[0] is not parent:
            text = self._prompts.render("profile", **self._standing, candidate=parent)
            known = self._profiles[parent.id] = parent, text
        return known[1]

    def render(
        self,
        kind: str,
        parents: Sequence[Candidate],
        descriptions: Sequence[str],
        scales: Mapping[str, FactScale],
        **values: object,
    ) -> str:
        """Render a request. `brief` is the same in all of them, so it is rendered once."""
        if self._brief is None:
            self._brief = self._prompts.render("brief", **self._standing, scales=scales)
        given = {"brief": self._brief, "parents": parents, "descriptions": descriptions}
        given |= {"scales": scales, "profiles": list(map(self._profile, parents))}
        return self._prompts.render(kind, **self._standing, **given, **values)
