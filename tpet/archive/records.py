"""What an archive holds. A new field needs a default, and any other change a new format."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from tpet.caf.critique import Critique
from tpet.episode.comparison import Row
from tpet.episode.metrics import Metrics
from tpet.llm.replies import Reply

Status = Literal["scored", "behind", "duplicate", "invalid", "failed"]
GIVEN = ("seed", "start")  # the operators of policies that the run did not write
BEYOND_ANY_NOISE = 0.1
Scores = dict[str, float]  # a fitness for each episode, by "SCENARIO/SAMPLE" in numbers


@dataclass(frozen=True)
class Exchange:
    key: str
    kind: str
    prompt: str
    reply: Reply
    model: str = ""  # the one that replied, if the proposer is a model


@dataclass(frozen=True)
class Description:
    id: int
    generation: int  # the first that it served in
    operator: str
    text: str
    parents: tuple[int, ...] = ()


@dataclass(frozen=True)
class Gap:
    """One policy's fitness less another's on the same samples, as a share of the other's."""

    mean: float
    error: float | None  # its standard error, if there was more than one sample

    @property
    def is_clear(self) -> bool:
        return abs(self.mean) > (BEYOND_ANY_NOISE if self.error is None else 2 * self.error)


@dataclass(frozen=True)
class Candidate:
    id: int
    generation: int
    operator: str  # seed, start, mutation, crossover, reflection or tuning
    source: str
    status: Status
    name: str = ""  # of a seed
    parents: tuple[int, ...] = ()
    description: int | None = None
    exchanges: tuple[str, ...] = ()  # the request, then the repair if there was one
    reason: str = ""
    # The objective as a share of the best classic rule's on the same samples. Lower is better.
    fitness: float | None = None
    metrics: Metrics | None = None  # the mean over its generation's samples
    shares: dict[str, float] = field(default_factory=dict)  # each cost as such a share
    critique: Critique | None = None
    size: int = 0
    given_size: int = 0  # the part of it that a starting policy brought, which costs nothing
    behaviour: str = ""  # its choice in each recorded state
    score_spread: float = 1.0
    # Of a survivor: the share of those choices that change if each constant is set to zero.
    influence: dict[str, float] = field(default_factory=dict)
    obstacle: str = ""  # what kept it from being compiled
    idea: str = ""  # what its proposer said of it
    scores: Scores = field(default_factory=dict)
    gap: Gap | None = None  # from its first parent
    model: str = ""  # the one that wrote it, if a model did

    @property
    def is_evolved(self) -> bool:
        return self.operator not in GIVEN

    def line_of_descent(self, find: Callable[[int], "Candidate"]) -> list["Candidate"]:
        """Return the line of first parents, from a seed down to this one."""
        line = [self]
        while line[-1].parents and line[-1].parents[0] < line[-1].id:
            line.append(find(line[-1].parents[0]))
        return line[::-1]


@dataclass(frozen=True)
class Generation:
    number: int  # 0 holds the seeds
    survivors: tuple[int, ...]  # the best first
    fitness: tuple[float, ...]  # theirs, on this generation's samples
    descriptions: tuple[int, ...]
    description_fitness: tuple[float | None, ...]  # of the best code written under each
    best_new: int | None  # the best candidate that this generation wrote
    statuses: dict[str, int]
    episodes: int
    metrics: tuple[Metrics, ...] = ()  # these two are the survivors', as `fitness` is
    scores: tuple[Scores, ...] = ()
    noise: float | None = None  # the usual spread of a gap, on one sample


@dataclass(frozen=True)
class Setback:
    """A cost that is higher under the winner than under a rival, by more than noise."""

    metric: str
    own: float  # both are means over the samples
    rival: float


@dataclass(frozen=True)
class Gain:
    """How much lower the winner's objective is than a rival's, as a share of it."""

    scenario: str
    is_test: bool
    baseline: str  # the rival, as its row is named
    untouched: float
    resampled: float
    margin: float  # of a 95% interval, either side of `resampled`
    setbacks: tuple[Setback, ...] = ()

    @property
    def within_noise(self) -> bool:
        return abs(self.resampled) <= self.margin


@dataclass(frozen=True)
class UnservedPhase:
    """A phase that the winner never showed on the untouched demand."""

    scenario: int  # its place among the verdict's
    signal: str
    phase: int  # as the file numbers it
    movements: str


@dataclass(frozen=True)
class Standing:
    """A candidate on the samples that chose the winner, which all the finalists shared."""

    candidate: int
    fitness: float
    shares: dict[str, float]  # each cost, as a share of the best classic rule's
    metrics: Metrics  # the means


@dataclass(frozen=True)
class Descent:
    """The winner, or one of its ancestors, against its first parent on the same samples."""

    candidate: int
    parent: int
    fitness: float
    parent_fitness: float
    margin: float  # of a 95% interval for their difference

    @property
    def within_noise(self) -> bool:
        return abs(self.parent_fitness - self.fitness) <= self.margin


@dataclass(frozen=True)
class Verdict:
    """Its three answers are `over_plan`, `gains` and `added`, each with a Gain for each scenario.

    A verdict of the first release has `gains` alone, and nothing after `notes`.
    """

    winner: int | None  # None if no valid candidate was ever written
    objective: dict[str, float]
    rows: tuple[Row, ...] = ()  # for each scenario, the winner and then the baselines
    gains: tuple[Gain, ...] = ()  # over the best baseline
    front: tuple[int, ...] = ()  # those of `standings` that no other beats on every traded cost
    episodes: int = 0
    notes: tuple[str, ...] = ()
    added: tuple[Gain, ...] = ()  # over the best policy that the search started from
    over_plan: tuple[Gain, ...] = ()  # over the network's own plan
    overall: tuple[Gain, ...] = ()  # with several scenarios, the three answers' means, plan first
    unserved: tuple[UnservedPhase, ...] = ()
    standings: tuple[Standing, ...] = ()
    descents: tuple[Descent, ...] = ()  # the oldest first
