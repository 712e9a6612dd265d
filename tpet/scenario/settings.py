"""The protocol under which signals are controlled, and the user's changes to a scenario."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, ClassVar, Literal

from annotated_types import Interval

from tpet.control.layout import UNLIMITED, Thresholds
from tpet.settings import (
    CommandSettings,
    Expected,
    Natural,
    Positive,
    changed,
    group,
    setting,
    settings_group,
)

DEFAULT_CLEARANCE = 5
DEFAULT_MIN_GREEN = 5
DEFAULT_MAX_RED = 180
DEFAULT_DURATION = 3600
MAX_DURATION = 7 * 86_400
MAX_TRIPS = 5_000_000
INTERVALS = {"responsive": 5, "paper": 30}

Seconds = Annotated[int, Interval(ge=1, le=86_400)]
Share = Annotated[float, Interval(ge=0, le=1)]
Intergreen = Annotated[float, Interval(ge=0, le=600)]
GreenLimit = Annotated[
    Seconds | dict[Natural, Seconds],
    Expected("whole seconds from 1 to 86400, or a table of them by phase, such as { 0 = 10 }"),
]
PhaseChanges = Annotated[
    tuple[tuple[Natural, Natural], ...], Expected("a list of [from, to] phases, such as [[0, 4]]")
]
Phases = Annotated[tuple[Natural, ...], Expected("a list of phases, such as [2]")]
IntergreenMatrix = Annotated[
    dict[Natural, dict[Natural, Intergreen]],
    Expected("a table of 0 to 600 s by ending and starting link, such as { 0 = { 3 = 6 } }"),
]
Duration = Annotated[int, Interval(ge=1, le=MAX_DURATION)]
# Who sets the lights: the guard, the network's own plan, the simulator's actuated control, or
# the guard with every green of the file, as the papers' random baseline has.
Mode = Literal["guarded", "file-plan", "actuated", "every-green"]


@dataclass(frozen=True, kw_only=True)
class SignalRules:
    """What a user states of one signal. Phases and links have the numbers that `check` shows."""

    __pydantic_config__: ClassVar = {"extra": "forbid", "allow_inf_nan": False}

    min_green: GreenLimit | None = None
    max_green: GreenLimit | None = None
    forbidden: PhaseChanges = ()
    never_skip: Phases = ()
    intergreens: IntergreenMatrix = field(default_factory=dict)


@settings_group("Sensing")
class Faults:
    """They are drawn from the traffic's seed and its sample."""

    misses: Share = setting(0.0, "The share of vehicles that a detector misses.")
    position_error: Annotated[float, Interval(ge=0, le=50)] = setting(
        0.0, "The standard deviation of a loop's or a vehicle's place, in metres."
    )
    latency: Annotated[int, Interval(ge=0, le=60)] = setting(0, "Seconds that reports are late.")
    stuck: Share = setting(0.0, "The share of loops that stick on.")
    dead: Share = setting(0.0, "The share of loops that stop reporting.")


@settings_group("Timing")
class Rules:
    protocol: Literal["responsive", "paper"] = setting("responsive", "The set of timing rules.")
    interval: Seconds | None = setting(
        None, "Seconds between decisions.", unset="the protocol's; 1 for an evolution on SUMO"
    )
    min_green: Seconds | None = setting(
        None, "Shortest green, in seconds.", unset="the plan's, or the protocol's"
    )
    max_green: Seconds | None = setting(
        None, "Longest green while others wait, in seconds.", unset="the plan's, if any"
    )
    clearance: Seconds | None = setting(
        None, "Seconds between one green and the next.", unset="the plan's, or the protocol's"
    )
    max_red: Seconds | None = setting(
        None, "Longest red for a waiting vehicle, in seconds.", unset="the protocol's"
    )
    keep_order: bool = setting(
        False, "Only hold, or move to the next phase.", flags=("--keep-order/--no-keep-order",)
    )
    skip_uncalled: bool = setting(
        False,
        "Follow the plan's order, but skip a phase that nobody has called.",
        flags=("--skip-uncalled/--no-skip-uncalled",),
    )
    only: tuple[str, ...] = setting((), "Control just this signal.", unset="all", metavar="SIGNAL")
    sensing: Literal["vehicles", "loops"] = setting(
        "vehicles", "What a controller is told: every vehicle, or only what loops report."
    )
    faults: Faults = group(Faults())
    detector_range: Positive | None = setting(
        None, "How many metres from a stop line the facts can see.", unset="no limit"
    )
    thresholds: dict[str, Positive] = setting(
        {}, "Change the facts' thresholds.", choices=Thresholds._fields, noun="threshold"
    )
    signals: dict[str, SignalRules] = setting({}, "Rules for single signals, by id.", flags=())

    @property
    def follows_order(self) -> bool:
        return self.keep_order or self.skip_uncalled

    @property
    def decision_interval(self) -> int:
        return self.interval or INTERVALS[self.protocol]

    @property
    def longest_red(self) -> int:
        return self.max_red or (UNLIMITED if self.protocol == "paper" else DEFAULT_MAX_RED)

    @property
    def sees_truth(self) -> bool:
        return self.sensing == "vehicles" and self.faults == Faults()

    def of_signal(self, name: str) -> SignalRules:
        return self.signals.get(name) or SignalRules()

    def green_limits(self, name: str, phase: int) -> tuple[int | None, int | None]:
        """Return the minimum and the maximum green that the user set for a phase, if any."""
        own = self.of_signal(name)
        least, most = (
            limit.get(phase) if isinstance(limit, dict) else limit
            for limit in (own.min_green, own.max_green)
        )
        return least or self.min_green, most or self.max_green

    def describe(self) -> str:
        """Name the protocol, with whatever was changed in it."""
        notes = [_in_words(*change) for change in changed(self).items() if change[0] != "protocol"]
        return f"{self.protocol} ({', '.join(notes)})" if notes else self.protocol


def _in_words(name: str, value: object) -> str:
    if isinstance(value, dict) and name == "signals":
        return f"own rules at {' '.join(value)}"
    if isinstance(value, dict):
        value = " ".join(f"{key}={number:g}" for key, number in value.items())
    elif isinstance(value, tuple):
        value = " ".join(value)
    return name if value is True else f"{name} {value}"


@settings_group("Traffic")
class Conditions:
    """Changes to a scenario as it is loaded. None keeps what its files say."""

    duration: Duration | None = setting(
        None, "Length of an episode, in seconds.", unset="the scenario's"
    )
    traffic_seed: Annotated[int, Interval(ge=0, lt=2**32)] | None = setting(
        None, "The simulator's seed.", unset="the scenario's", flags=("--traffic-seed", "--seed")
    )
    weather: str | None = setting(None, "sunny, rainy or snowy.", unset="sunny")
    lane_change: bool | None = setting(
        None, "Lane changing, on the cityflow backend.", unset="the scenario's"
    )


@settings_group("Options")
class GenerateSettings(CommandSettings):
    rows: int = setting(2, "Rows of signals. One row is an arterial.")
    columns: int = setting(2, "Columns of signals.")
    spacing: float = setting(300, "Metres between signals.")
    rate: float = setting(400, "Vehicles an hour on each road into the map.")
    duration: int = setting(DEFAULT_DURATION, "Seconds of demand.")
    seed: int = setting(0, "The seed of the arrivals.")


MOST_SIMULATED_TRIPS = 40_000


@settings_group("Options")
class ImportSettings(CommandSettings):
    counts: Path | None = setting(None, "Turning counts, in CSV or xlsx.", metavar="FILE")
    routes: tuple[Path, ...] = setting((), "A SUMO route file, in place of counts.", metavar="FILE")
    only: tuple[str, ...] = setting((), "Import just this signal.", unset="all", metavar="SIGNAL")
    simulate: bool | None = setting(
        None,
        "Set the counts against the volumes that SUMO serves.",
        unset=f"up to {MOST_SIMULATED_TRIPS:,} trips",
    )
