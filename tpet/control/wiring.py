"""How lanes, phases and signals are joined up, for the policies that look at them one by one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple

from tpet.control.entities import TURNS
from tpet.control.flatten import append_span
from tpet.control.greens import switched_links
from tpet.control.layout import (
    GREEN_LETTERS,
    Feeder,
    Green,
    Layout,
    Signal,
    gives_way,
    has_priority,
)
from tpet.control.records import Index


@dataclass(slots=True)
class SignalWiring:
    first_approach: Index
    end_approach: Index
    first_adjacent: Index
    end_adjacent: Index


@dataclass(slots=True)
class PhaseWiring:
    min_green: int
    first_outlet: Index
    end_outlet: Index


@dataclass(slots=True)
class SwitchedLane:
    lane: Index
    turn: int
    first_phase: Index  # in `places`
    end_phase: Index
    first_sender: Index
    end_sender: Index


@dataclass(slots=True)
class Outlet:
    """A lane that a phase lets go."""

    approach: int  # its place at its signal
    share: float
    gives_way: float
    first_foe: Index  # in `places`
    end_foe: Index


@dataclass(slots=True)
class Sender:
    """A lane at another signal, whose traffic may come to an approach by one link."""

    signal: Index
    link: Index
    lane: Index
    share: float
    distance: float  # from its stop line to the approach's


@dataclass(slots=True)
class Adjacent:
    signal: Index
    distance: float
    is_upstream: bool = False
    is_downstream: bool = False


class Wiring(NamedTuple):
    signals: Sequence[SignalWiring]
    phases: Sequence[PhaseWiring]
    approaches: Sequence[SwitchedLane]
    outlets: Sequence[Outlet]
    senders: Sequence[Sender]
    adjacent: Sequence[Adjacent]
    places: Sequence[int]


def _switched_lanes(signal: Signal) -> dict[int, list[int]]:
    """Return each lane whose light a signal switches, with the links that do so."""
    found = defaultdict(list)
    for link in switched_links(signal) if signal.greens else ():
        for lane in signal.links[link].lanes:
            found[lane].append(link)
    return dict(sorted(found.items()))


def named_lanes(
    layout: Layout, signal: Signal, lanes: Iterable[dict[str, Any]]
) -> list[dict[str, Any]]:
    """Put each lane's id before what a policy read of `junction.lanes`."""
    numbers = _switched_lanes(signal)
    return [{"id": layout.lanes[number].id} | lane for number, lane in zip(numbers, lanes)]


def senders_by_exit(layout: Layout) -> dict[int, list[Sender]]:
    found = defaultdict(list)
    firsts = accumulate((len(signal.links) for signal in layout.signals), initial=0)
    for number, (signal, first) in enumerate(zip(layout.signals, firsts)):
        ways: dict[int, float] = defaultdict(float)
        for link in signal.links:
            for lane in link.lanes:
                ways[lane] += link.share
        for place, link in enumerate(signal.links, start=first):
            for lane in link.lanes:
                for exit_lane in link.exits:
                    share = link.share / ways[lane] / len(link.exits)
                    length = layout.lanes[exit_lane].length
                    found[exit_lane].append(Sender(number, place, lane, share, length))
    return found


def _outlets(
    wiring: Wiring, signal: Signal, green: Green, lanes: dict[int, list[int]]
) -> Iterator[Outlet]:
    places, lights = {lane: place for place, lane in enumerate(lanes)}, green.lights
    for place, links in enumerate(lanes.values()):
        if going := [link for link in links if lights[link] in GREEN_LETTERS]:
            foes = {
                n: [f for f in signal.links[n].yields_to if has_priority(lights[f])] for n in going
            }
            yielding = sum(gives_way(lights[link]) or bool(foes[link]) for link in going)
            crossed = {lane for n in going for foe in foes[n] for lane in signal.links[foe].lanes}
            others = sorted({places[lane] for lane in crossed & places.keys()} - {place})
            first_foe, end_foe = append_span(wiring.places, others)
            yield Outlet(
                approach=place,
                share=len(going) / len(links),
                gives_way=yielding / len(links),
                first_foe=first_foe,
                end_foe=end_foe,
            )


def arriving(layout: Layout, lane: int, by_exit: dict[int, list[Sender]]) -> list[Sender]:
    return [
        Sender(s.signal, s.link, s.lane, s.share * feeder.share, s.distance + feeder.offset)
        for feeder in (Feeder(lane, 0.0, 1.0), *layout.lanes[lane].feeders)
        for s in by_exit.get(feeder.lane, ())
    ]


def _adjacency(layout: Layout, by_exit: dict[int, list[Sender]]) -> list[dict[int, Adjacent]]:
    found: list[dict[int, Adjacent]] = [{} for _ in layout.signals]
    for number, signal in enumerate(layout.signals):
        for lane in {lane for link in signal.links for lane in link.lanes} if signal.greens else ():
            for sender in arriving(layout, lane, by_exit):
                other = sender.signal
                if other != number and layout.signals[other].greens:
                    here = found[number].setdefault(other, Adjacent(other, sender.distance))
                    there = found[other].setdefault(number, Adjacent(number, sender.distance))
                    here.distance = there.distance = min(here.distance, sender.distance)
                    here.is_upstream = there.is_downstream = True
    return found


def wire_up(layout: Layout, *, in_detail: bool = True) -> Wiring:
    """Leave out the detail for a policy that reads no lanes and no neighbours."""
    wiring: Any = Wiring([], [], [], [], [], [], [])
    by_exit = senders_by_exit(layout) if in_detail else {}
    adjacency = _adjacency(layout, by_exit) if in_detail else [{} for _ in layout.signals]
    for number, (signal, adjacent) in enumerate(zip(layout.signals, adjacency)):
        lanes, approaches = _switched_lanes(signal) if in_detail else {}, []
        for green in signal.greens:
            outlets = list(_outlets(wiring, signal, green, lanes))
            wiring.phases.append(
                PhaseWiring(green.min_green, *append_span(wiring.outlets, outlets))
            )
        for lane, links in lanes.items():
            turns = {signal.links[link].turn for link in links}
            serving = [
                place
                for place, green in enumerate(signal.greens)
                if any(green.lights[link] in GREEN_LETTERS for link in links)
            ]
            senders = [s for s in arriving(layout, lane, by_exit) if s.signal != number]
            approaches.append(
                SwitchedLane(
                    lane,
                    TURNS.index(turns.pop() if len(turns) == 1 else "mixed"),
                    *append_span(wiring.places, serving),
                    *append_span(wiring.senders, senders),
                )
            )
        near = [adjacent[other] for other in sorted(adjacent)]
        wiring.signals.append(
            SignalWiring(
                *append_span(wiring.approaches, approaches), *append_span(wiring.adjacent, near)
            )
        )
    found: Wiring = wiring
    return found
