"""What CAF says about one episode."""

from dataclasses import dataclass, field

UNEXPLAINED = "unexplained"


@dataclass(frozen=True)
class Moment:
    """One decision, with the phase that might have been chosen instead."""

    time: int
    signal: str
    chosen: int
    other: int
    chosen_facts: dict[str, float | str | bool]
    other_facts: dict[str, float | str | bool]
    cost: float | None = None  # vehicle-seconds that the other phase would have saved


@dataclass(frozen=True)
class Defect:
    name: str
    title: str
    advice: str
    count: int
    moments: tuple[Moment, ...]
    favour: tuple[str, ...] = ()  # facts that should raise a phase's score
    avoid: tuple[str, ...] = ()
    tried: int = 0  # how many of the count were forked
    cost: float | None = None  # vehicle-seconds, estimated over the whole count


@dataclass(frozen=True)
class Critique:
    scenario: str
    decisions: int
    defects: tuple[Defect, ...]  # the costliest first, or without costs the commonest
    costed: bool = False
    # For facts on which the better phase stood out in the forks: by how many standard errors.
    leanings: dict[str, float] = field(default_factory=dict)
