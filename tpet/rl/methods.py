"""The methods that can be trained. Reading their traits needs none of the `rl` extra."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from tpet.rl.reward import Costs

STAND_IN = "stand-in rule"


@dataclass(frozen=True)
class Recipe:
    """How a learner is set up. A run keeps its own, since its weights depend on it."""

    discount: float = 0.97
    # Short enough to forget the random episodes, whose jams the counts alone cannot explain.
    replay_steps: int = 20_000
    batch: int = 128
    steps_per_update: int = 6
    learning_rates: tuple[float, float] = (2e-3, 1e-4)  # the first and the last
    epsilons: tuple[float, float] = (1.0, 0.05)
    exploring: float = 0.5  # the share of the episodes over which epsilon falls

    def epsilon(self, episode: int, episodes: int) -> float:
        """Episodes count from 1."""
        return _ramp(*self.epsilons, (episode - 1) / (self.exploring * episodes))

    def learning_rate(self, episode: int, episodes: int) -> float:
        return _ramp(*self.learning_rates, (episode - 1) / episodes)

    def updates(self, steps: int) -> int:
        return max(1, steps // self.steps_per_update)


def _ramp(first: float, last: float, progress: float) -> float:
    return last + (first - last) * max(0.0, 1 - progress)


@dataclass(frozen=True, kw_only=True)
class Method:
    title: str
    # With a `reward`, the module's `build` makes an algorithm for D3QN's state. Without one, its
    # `DESIGN` gives a state, a reward and a network of its own.
    learner: str
    reward: Callable[[float], Costs] | None = None  # the weight of each cost, given alpha
    # What its weights fit: any signal, those with the same lanes and phases, or one signal each.
    fits: Literal["any", "alike", "own"] = "alike"
    recipe: Recipe = Recipe()
    episodes: int | None = None  # if not the setting's default
    has_alpha: bool = False  # which a model, or the rule that stands in, may steer
    is_reviewed: bool = False  # a model, or the rule that stands in, may overrule each action

    @property
    def has_design(self) -> bool:
        return self.reward is None

    def advised_by(self, model: str | None) -> str:
        """Name who advised it, so that no table passes a rule off as a model."""
        return f"{self.title} ({model or STAND_IN})"


def weighed_by(alpha: float) -> Costs:
    """D3QN-LLM's weights."""
    return Costs(-alpha, -alpha, alpha - 1, alpha - 1)


ROUNDS = 100  # the episodes of the published trainings
GRID_RECIPE = Recipe(
    discount=0.8,
    replay_steps=4800,
    batch=32,
    steps_per_update=3,
    learning_rates=(1e-2, 3e-4),
    epsilons=(0.8, 0.1),
    exploring=0.3,
)
ATTENTION_RECIPE = replace(GRID_RECIPE, batch=16, learning_rates=(3e-3, 2e-4))


def _published(title: str, fits: Literal["any", "alike", "own"], recipe: Recipe) -> Method:
    learner = f"tpet.rl.learners.{title.lower().replace('-', '_')}"
    return Method(title=title, learner=learner, fits=fits, recipe=recipe, episodes=ROUNDS)


METHODS = {
    "d3qn-llm": Method(
        title="D3QN-LLM", learner="tpet.rl.learners.d3qn", reward=weighed_by, has_alpha=True
    ),
    "lit-tsc": Method(
        title="LIT-TSC", learner="tpet.rl.learners.lit", reward=lambda _: Costs(queue=-1.0)
    ),
    "illm-tsc": Method(
        title="ILLM-TSC",
        learner="tpet.rl.learners.illm",
        reward=lambda _: Costs(waiting=-1.0),
        is_reviewed=True,
    ),
    "presslight": _published("PressLight", "alike", GRID_RECIPE),
    "mplight": _published("MPLight", "any", GRID_RECIPE),
    "attendlight": _published("AttendLight", "any", replace(ATTENTION_RECIPE, batch=12)),
    "colight": _published("CoLight", "alike", ATTENTION_RECIPE),
    "advanced-colight": _published("Advanced-CoLight", "alike", ATTENTION_RECIPE),
    "idqn": _published(
        "IDQN",
        "own",
        Recipe(
            discount=0.99,
            replay_steps=10_000,
            batch=32,
            steps_per_update=4,
            learning_rates=(1e-3, 1e-3),
            epsilons=(1.0, 0.0),
            exploring=0.8,
        ),
    ),
}
