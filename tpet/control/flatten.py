"""Turn a layout into the records that the guard and the facts work on."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from tpet.control.layout import GREEN_LETTERS, Green, Layout, Signal, Stage
from tpet.control.records import (
    NONE,
    Change,
    Guard,
    LaneState,
    LinkState,
    Movement,
    PhaseState,
    Senses,
    Service,
    SignalState,
    Source,
    StageState,
    Timing,
)
from tpet.control.vocabulary import AXES, JunctionFacts, PhaseFacts

# On a very short approach the first vehicle waits on the lane before it.
CALL_RANGE = 20.0


def append_span(sequence: Any, items: Iterable[object]) -> tuple[int, int]:
    """Add items to a list, and return where they start and end."""
    first = len(sequence)
    sequence.extend(items)
    return first, len(sequence)


def change_seconds(stages: Iterable[Stage]) -> int:
    return round(sum(stage.seconds for stage in stages))


def possible_lights(signal: Signal) -> tuple[str, ...]:
    """Return all that the guard can show at a signal, transitions included."""
    changes = [stage for green in signal.greens for change in green.changes for stage in change]
    shown: Any = [*signal.greens, *changes] or signal.plan
    return tuple(sorted({each.lights for each in shown}))


def switched_links(signal: Signal) -> list[int]:
    """Return the links that are green at times, but not alike in every phase."""
    shown = [green.lights for green in signal.greens] or [stage.lights for stage in signal.plan]
    if not shown:
        return list(range(len(signal.links)))
    columns = [set(letters) for letters in zip(*shown)]
    return [i for i, seen in enumerate(columns) if len(seen) > 1 and seen & set(GREEN_LETTERS)]


def rescue_phases(signal: Signal) -> dict[int, int]:
    """Return, for each switched link, the first phase that makes it green."""
    switched = switched_links(signal)
    return {
        link: number
        for number, green in reversed(list(enumerate(signal.greens)))
        for link in switched
        if green.lights[link] in GREEN_LETTERS
    }


def round_times(signal: Signal, keep_order: bool) -> tuple[int, int, int]:
    """Return the longest change, the longest turn, and the longest round of all turns."""
    change = max((change_seconds(c) for g in signal.greens for c in g.changes), default=0)
    turn = change + max((green.min_green for green in signal.greens), default=0)
    turns = len(signal.greens) if keep_order else len(set(rescue_phases(signal).values()))
    # A link waits for the phase on show and for the others' turns, but never for its own.
    return change, turn, max(0, min(turns, len(signal.greens) - 1)) * turn + change


class FlatLayout:
    """A fresh guard and senses for a layout, with the text of each set of lights."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        timing = Timing(layout.interval, layout.max_red, layout.keep_order)
        self.guard: Any = Guard(timing, [], [], [], [], [], [], [])
        self.senses: Any = Senses(
            layout.thresholds, layout.detector_range, [], [], [], [], [], [], []
        )
        self._starts: dict[str, int] = {}
        self._links_of_lane: dict[int, list[int]] = defaultdict(list)
        self._approaches: dict[int, tuple[int, bool]] = {}
        for signal in layout.signals:
            self._add_signal(signal)
        for number in range(len(layout.lanes)):
            self._add_lane(number)
        self.lights_text = {start: text for text, start in self._starts.items()}

    def _lights(self, text: str) -> int:
        if text not in self._starts:
            letters = (letter in GREEN_LETTERS for letter in text)
            self._starts[text] = append_span(self.guard.letters, letters)[0]
        return self._starts[text]

    def _stages(self, stages: Iterable[Stage]) -> tuple[int, int]:
        states = [StageState(self._lights(stage.lights), stage.seconds) for stage in stages]
        return append_span(self.guard.stages, states)

    def _add_signal(self, signal: Signal) -> None:
        guard, interval = self.guard, self.layout.interval
        switched = switched_links(signal)
        links = append_span(guard.links, self._link_states(signal, switched))
        phases = [self._phase_state(signal, green, switched, links[0]) for green in signal.greens]
        span = append_span(guard.phases, phases)
        plan = self._stages(() if signal.greens else signal.plan)
        change, turn, whole_round = round_times(signal, self.layout.keep_order)
        shortest = min((green.min_green for green in signal.greens), default=1)
        horizon = math.ceil((change + shortest) / interval) * interval
        guard.signals.append(
            SignalState(*links, *span, *plan, change, turn, whole_round, horizon, span[0])
        )
        self.senses.phase_facts.extend(PhaseFacts() for _ in signal.greens)
        self.senses.junction_facts.append(JunctionFacts())

    def _link_states(self, signal: Signal, switched: list[int]) -> list[LinkState]:
        guard, rescues, states = self.guard, rescue_phases(signal), []
        for number, link in enumerate(signal.links):
            lanes = append_span(self.senses.lane_lists, link.lanes)
            exits = append_span(self.senses.lane_lists, link.exits)
            near = [s for lane in link.lanes for s in self._sources(lane) if s.offset < CALL_RANGE]
            rescue = len(guard.phases) + rescues[number] if number in rescues else NONE
            spans = *lanes, *exits, *append_span(guard.sources, near)
            states.append(LinkState(*spans, link.share, number in switched, rescue))
            for lane in link.lanes:
                self._approaches[lane] = len(guard.signals), link.east_west
                if number in switched:
                    self._links_of_lane[lane].append(len(guard.links) + number)
        return states

    def _phase_state(
        self, signal: Signal, green: Green, switched: list[int], first_link: int
    ) -> PhaseState:
        going = [link for link in switched if green.lights[link] in GREEN_LETTERS]
        services = []
        for lane in sorted({lane for link in switched for lane in signal.links[link].lanes}):
            served = sum(lane in signal.links[link].lanes for link in going)
            services.append(Service(lane, served / len(self._links_of_lane[lane])))
        movements = [Movement(first_link + link, green.lights[link] == "g") for link in going]
        changes = [
            Change(*self._stages(stages), change_seconds(stages)) for stages in green.changes
        ]
        axes = {"east_west" if signal.links[link].east_west else "north_south" for link in going}
        return PhaseState(
            self._lights(green.lights),
            green.min_green,
            green.max_green,
            append_span(self.guard.changes, changes)[0],
            *append_span(self.senses.services, services),
            *append_span(self.senses.movements, movements),
            AXES.index(axes.pop() if len(axes) == 1 else "none"),
        )

    def _sources(self, lane: int) -> list[Source]:
        feeders = self.layout.lanes[lane].feeders
        return [Source(lane, 0.0, 1.0), *(Source(*feeder) for feeder in feeders)]

    def _add_lane(self, number: int) -> None:
        lanes = self.layout.lanes
        lane = lanes[number]
        sources = self._sources(number)
        reach = max(source.offset + lanes[source.lane].length for source in sources)
        state = LaneState(
            lane.length,
            lane.speed,
            *append_span(self.guard.sources, sources),
            max(1.0, min(reach, self.layout.detector_range)),
            *append_span(self.senses.link_lists, self._links_of_lane[number]),
            *self._approaches.get(number, (NONE, False)),
        )
        self.senses.lanes.append(state)
