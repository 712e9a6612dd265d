"""What CAF says about one episode."""

from dataclasses import dataclass, field

CLEAR = 2.5  # standard errors. A critique tries about ten things, so 2 would often mislead.
LITTLE = 0.03  # of all delay


@dataclass(frozen=True)
class LaneSketch:
    turn: str
    stopped: float
    longest_wait: float
    arrivals: tuple[int, ...]  # seconds until each of the next moving vehicles is at the line
    gives_way: bool
    blocked: bool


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
    chosen_lanes: tuple[LaneSketch, ...] = ()
    other_lanes: tuple[LaneSketch, ...] = ()


@dataclass(frozen=True)
class Defect:
    name: str
    title: str
    advice: str
    count: int
    moments: tuple[Moment, ...]
    favour: tuple[str, ...] = ()  # facts that should raise a phase's score
    avoid: tuple[str, ...] = ()
    tried: int = 0  # the replays behind its cost
    cost: float | None = None  # vehicle-seconds, estimated over the whole count
    error: float | None = None  # the cost's standard error
    rule: str = ""  # the decisions that it covers, if it was found in the replays
    driver: str = ""  # the fact that did most to give the chosen phase its lead in them

    @property
    def is_costly(self) -> bool:
        return self.cost is not None and self.error is not None and self.cost > CLEAR * self.error


@dataclass(frozen=True)
class Share:
    name: str
    of_delay: float
    of_traffic: float


@dataclass(frozen=True)
class Whereabouts:
    """Where an episode's delay arose, and what the guard forced. The largest shares come first."""

    signals: tuple[Share, ...]
    movements: tuple[Share, ...]
    levels: tuple[Share, ...]  # of traffic at a signal
    changes: int
    forced: dict[str, int]  # changes that the policy did not choose, by the movements they served


@dataclass(frozen=True)
class Critique:
    scenario: str
    decisions: int
    defects: tuple[Defect, ...]  # the costliest first, or without costs the commonest
    costed: bool = False
    cleared: tuple[Defect, ...] = ()  # those that were replayed, and showed no clear cost
    delay: float = 0.0  # vehicle-seconds in the whole episode
    whereabouts: Whereabouts | None = None
    leanings: dict[str, float] = field(default_factory=dict)  # only in runs of format 1

    def _costs_little(self, defect: Defect) -> bool:
        if defect.cost is None or defect.error is None:
            return False
        return defect.cost + 2 * defect.error < LITTLE * self.delay

    @property
    def harmless(self) -> list[Defect]:
        """The library's patterns that matched, and were shown to cost little at most."""
        return [each for each in self.cleared if not each.rule and self._costs_little(each)]

    @property
    def is_sound(self) -> bool:
        """Whether the replays were enough to rule out every defect that they could measure."""
        measured = [each for each in (*self.defects, *self.cleared) if each.error is not None]
        return bool(measured) and all(map(self._costs_little, measured))
