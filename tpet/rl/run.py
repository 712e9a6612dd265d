"""Read a stored training."""

from collections import Counter
from dataclasses import asdict
from functools import cached_property
from typing import TYPE_CHECKING, Any

from tpet.archive.run import StoredRun
from tpet.rl.methods import STAND_IN
from tpet.rl.records import EpisodeRecord, History, TrainingPlan, read_history

if TYPE_CHECKING:
    from tpet.episode.controllers import Controller


class Training(StoredRun):
    kind = "rl"
    made_by = "tpet rl train"

    @cached_property
    def plan(self) -> TrainingPlan:
        return self._read_plan(TrainingPlan)

    def history(self) -> list[EpisodeRecord]:
        """Return the episodes up to the last checkpoint."""
        return list(self.progress().episodes)

    def progress(self) -> History:
        return self._read(read_history)

    def controller(self) -> "Controller":
        from tpet.rl.agent import load_agent

        return load_agent(self.folder, self.plan)

    def summary(self) -> dict[str, Any]:
        plan, learning = self.plan, self.plan.learning
        progress = self.progress()
        past = progress.episodes
        verdicts = Counter(record.advice.verdict for record in past if record.advice)
        alpha = past[-1].alpha if past else learning.alpha
        adviser = plan.model.model if plan.model else STAND_IN
        model = asdict(plan.model) if plan.model else None
        return {
            "kind": self.kind,
            "agent": plan.label,
            "adviser": adviser if learning.is_steered else None,
            "scenario": plan.scenarios[0].name,
            "weather": plan.scenarios[0].conditions.weather,
            "protocol": plan.rules.describe(),
            "backend": plan.backend,
            "episodes": plan.episodes,
            "episodes_done": len(past),
            "cpu_seconds": progress.cpu_seconds,
            "parameters": progress.parameters,
            "alpha": alpha if learning.traits.has_alpha else None,
            "adjustments": verdicts["adjusted"],
            "invalid_replies": verdicts["invalid"],
            **self.usage(),
            "settings": asdict(learning) | {"recipe": asdict(plan.recipe), "model": model},
            "history": list(map(_flat, past)),
        }


def _flat(record: EpisodeRecord) -> dict[str, Any]:
    plain = asdict(record)
    outcome = plain.pop("outcome")
    costs = record.outcome.costs
    nested = {"costs": costs and costs._asdict(), "directions": list(outcome["directions"])}
    return {**plain, **outcome, **nested}
