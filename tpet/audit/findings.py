"""What an audit found. It is plain data, so reading it needs no simulator."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum

EXAMPLES_OF_A_KIND = 3


class Breach(IntEnum):
    """The kinds of finding. In lower case, their names are the keys of the counts."""

    CONFLICTING_GREENS = 0
    INTERGREENS = 1
    YELLOW_TIMES = 2
    YELLOW_TRAPS = 3
    HEAD_STARTS = 4
    MINIMUM_GREENS = 5
    WALK_TIMES = 6
    LONGEST_RED = 7
    MAXIMUM_GREENS = 8
    FORBIDDEN_CHANGES = 9
    SKIPPED_PHASES = 10
    BARRIER_CROSSINGS = 11
    MISSED_RECALLS = 12


KINDS = tuple(breach.name.lower() for breach in Breach)


@dataclass(frozen=True)
class Finding:
    kind: str
    signal: str
    second: int  # from the start of the episode
    what: str

    def __str__(self) -> str:
        return f"Signal {self.signal!r}, second {self.second}: {self.what}."


@dataclass(frozen=True)
class Audit:
    counts: Mapping[str, int]  # for each of KINDS that there was when it was made
    examples: tuple[Finding, ...] = ()  # the first few of each kind
    unaudited_signals: tuple[str, ...] = ()  # a timetable switches them, or they are off

    @property
    def total(self) -> int:
        return sum(self.counts.values())
