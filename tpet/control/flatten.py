"""Turn a layout into the records that the guard and the facts work on."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from tpet.control.greens import (
    calling_phases,
    gap_lanes,
    lanes_of,
    passed_over,
    switched_links,
    timers_of,
)
from tpet.control.layout import GREEN_LETTERS, Layout, Signal, Stage, gives_way, right_of_way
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
    TimerState,
)
from tpet.control.rounds import Rounds
from tpet.control.vocabulary import AXES, JunctionFacts, PhaseFacts

# On a very short approach the first vehicle waits on the lane before it.
CALL_RANGE = 20.0


def append_span(sequence: Any, items: Iterable[object]) -> tuple[int, int]:
    """Add items to a list, and return where they start and end."""
    first = len(sequence)
    sequence.extend(items)
    return first, len(sequence)


def as_bits(places: Iterable[int]) -> int:
    """Places that do not fit a record's field share its last bit, which only forbids more."""
    return sum({1 << min(place, 30) for place in places})


def _wire_calls(state: LinkState, signal: Signal, link: int, serving: Iterable[int]) -> None:
    rings = dict(enumerate(signal.ring_phases))
    beside = {place for green in serving for place in timers_of(signal.greens, green)}
    state.callers = as_bits(calling_phases(signal, link))
    state.openers = as_bits(n for n, phase in rings.items() if right_of_way(phase.lights[link]))
    state.held_by = as_bits(rings.keys() - beside)


class FlatLayout:
    """A fresh guard and senses for a layout, with the text of each set of lights."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.guard: Any = Guard(layout.interval, [], [], [], [], [], [], [], [])
        self.senses: Any = Senses(
            layout.thresholds, layout.detector_range, [], [], [], [], [], [], []
        )
        self._starts: dict[str, int] = {}
        self._links_of_lane: dict[int, list[int]] = defaultdict(list)
        self._signals_of_lane: dict[int, set[int]] = defaultdict(set)
        self._approaches: dict[int, tuple[int, bool]] = {}
        for signal in layout.signals:
            self._add_signal(signal)
        for number in range(len(layout.lanes)):
            self._add_lane(number)
        self.lights_text = {start: text for text, start in self._starts.items()}

    def _lights(self, text: str) -> int:
        if text not in self._starts:
            self._starts[text] = append_span(self.guard.letters, map(right_of_way, text))[0]
        return self._starts[text]

    def _stages(self, stages: Iterable[Stage]) -> tuple[int, int]:
        states = [StageState(self._lights(stage.lights), stage.seconds) for stage in stages]
        return append_span(self.guard.stages, states)

    def _inside(self, lanes: Iterable[int]) -> tuple[int, int]:
        return append_span(self.guard.sources, (Source(lane, 0.0, 1.0) for lane in lanes))

    def _add_signal(self, signal: Signal) -> None:
        guard, layout, rounds = self.guard, self.layout, Rounds(signal)
        switched, max_red = switched_links(signal), signal.max_red or layout.max_red
        skips = layout.skip_uncalled or bool(signal.ring_phases)
        in_order = skips or layout.keep_order or rounds.prefer_order(max_red)
        first_link, end_link = append_span(guard.links, self._link_states(signal, switched, rounds))
        first_lane, end_lane = append_span(self.senses.lane_lists, lanes_of(signal, switched))
        phases = [
            self._phase_state(signal, number, switched, rounds, in_order)
            for number in range(len(signal.greens))
        ]
        first_timer, end_timer = append_span(guard.timers, self._timers(signal, first_link))
        first_phase, end_phase = append_span(guard.phases, phases)
        first_stage, end_stage = self._stages(() if signal.greens else signal.plan)
        direct = [
            seconds
            for old, green in enumerate(signal.greens)
            for new, seconds in enumerate(rounds.seconds[old])
            if new not in green.forbidden
        ]
        change = max(direct, default=0)
        shortest = min((green.min_green for green in signal.greens), default=1)
        state = SignalState(
            first_link=first_link,
            end_link=end_link,
            first_phase=first_phase,
            end_phase=end_phase,
            first_stage=first_stage,
            end_stage=end_stage,
            first_timer=first_timer,
            end_timer=end_timer,
            first_lane=first_lane,
            end_lane=end_lane,
            longest_change=change,
            longest_detour=rounds.longest_detour() if signal.ring_phases else 0,
            longest_round=rounds.in_order() if in_order else rounds.oldest_first(),
            max_red=max_red,
            in_order=in_order,
            skips=skips,
            in_sequence=layout.skip_uncalled,
            horizon=math.ceil((change + shortest) / layout.interval) * layout.interval,
            current=first_phase,
            min_green=signal.greens[0].min_green if signal.greens else 0,
            skips_opening=signal.opening is None,
        )
        if signal.opening and not signal.ring_phases:  # whose own timers hold them
            state.min_green = signal.opening.hold
            if signal.opening.stages:
                state.stage, state.end_change = self._stages(signal.opening.stages)
                state.stage_left = signal.opening.stages[0].seconds
        guard.signals.append(state)
        self.senses.phase_facts.extend(PhaseFacts() for _ in signal.greens)
        self.senses.junction_facts.append(JunctionFacts())

    def _timers(self, signal: Signal, first_link: int) -> list[TimerState]:
        timers, links = [], range(len(signal.links))
        for place, phase in enumerate(signal.ring_phases):
            own = [link for link in links if calling_phases(signal, link) == [place]]
            timers.append(
                TimerState(
                    min_green=phase.min_green,
                    max_green=phase.max_green,
                    walk=phase.walk,
                    recall=phase.recall,
                    link=first_link + own[0] if own else NONE,
                    least=phase.min_green,
                    served=place in timers_of(signal.greens, 0),
                )
            )
        return timers

    def _link_states(self, signal: Signal, switched: list[int], rounds: Rounds) -> list[LinkState]:
        guard, states = self.guard, []
        for number, link in enumerate(signal.links):
            lanes = append_span(self.senses.lane_lists, link.lanes)
            exits = append_span(self.senses.lane_lists, link.exits)
            near = [s for lane in link.lanes for s in self._sources(lane) if s.offset < CALL_RANGE]
            sources = append_span(guard.sources, near)
            serving = rounds.serving.get(number)
            states.append(
                LinkState(
                    *lanes,
                    *exits,
                    *sources,
                    end_inside=self._inside(gap_lanes(signal, number))[1],
                    share=link.share,
                    watched=number in switched,
                    needs=right_of_way(signal.greens[serving[0]].lights[number]) if serving else 1,
                    rescue=len(guard.phases) + serving[0] if serving else NONE,
                    is_crossing=link.turn == "crossing",
                )
            )
            if signal.ring_phases or self.layout.skip_uncalled:
                _wire_calls(states[-1], signal, number, serving or ())
            for lane in link.lanes:
                self._signals_of_lane[lane].add(len(guard.signals))
                self._approaches[lane] = len(guard.signals), link.east_west
                if number in switched:
                    self._links_of_lane[lane].append(len(guard.links) + number)
        return states

    def _changes(self, signal: Signal, old: int, rounds: Rounds, in_order: bool) -> list[Change]:
        changes, max_red = [], signal.max_red or self.layout.max_red
        layout, greens, pairing = self.layout, signal.greens, signal.greens[old].pairing
        sides = [signal.ring_phases[g.pairing.phases[0]].side if g.pairing else 0 for g in greens]
        for new, stages in enumerate(greens[old].changes):
            passed = passed_over(greens, old, new)
            is_barred = (
                (layout.keep_order and (passed or new == old))
                or ((pairing or layout.skip_uncalled) and new in greens[old].forbidden)
                # A vehicle that stops as the change begins must be served in time too.
                or (in_order and rounds.wait_after(old, new) > max_red)
            )
            if pause := greens[old].pauses and greens[old].pauses[new]:
                stages = (*stages[: pause.place], Stage(pause.lights, 0), *stages[pause.place :])
            first_source, end_turning = self._inside(pause.turning if pause else ())
            changes.append(
                Change(
                    *self._stages(stages),
                    seconds=rounds.seconds[old][new],
                    hold=rounds.holds[old][new],
                    allowed=not is_barred,
                    passed=as_bits(passed),
                    kept=as_bits(pairing.kept[new] if pairing else ()),
                    crosses_barrier=sides[old] != sides[new],
                    settling=pairing.settling[new] if pairing else 0,
                    first_source=first_source,
                    end_turning=end_turning,
                    end_source=self._inside(pause.others if pause else ())[1],
                )
            )
        return changes

    def _phase_state(
        self, signal: Signal, number: int, switched: list[int], rounds: Rounds, in_order: bool
    ) -> PhaseState:
        green, first_link = signal.greens[number], len(self.guard.links) - len(signal.links)
        going = [link for link in switched if green.lights[link] in GREEN_LETTERS]
        services = []
        for lane in lanes_of(signal, switched):
            served = sum(lane in signal.links[link].lanes for link in going)
            services.append(Service(lane, served / len(self._links_of_lane[lane])))
        movements = [Movement(first_link + link, gives_way(green.lights[link])) for link in going]
        changes = self._changes(signal, number, rounds, in_order)
        axes = {"east_west" if signal.links[link].east_west else "north_south" for link in going}
        first_service, end_service = append_span(self.senses.services, services)
        first_going, end_going = append_span(self.senses.services, (s for s in services if s.share))
        first_movement, end_movement = append_span(self.senses.movements, movements)
        first_change = append_span(self.guard.changes, changes)[0]
        timers, rings = timers_of(signal.greens, number), signal.ring_phases
        return PhaseState(
            lights=self._lights(green.lights),
            max_green=green.max_green,
            entry=rounds.entries[number],
            turn=rounds.turns[number],
            first_change=first_change,
            first_service=first_service,
            end_service=end_service,
            first_going=first_going,
            end_going=end_going,
            first_movement=first_movement,
            end_movement=end_movement,
            axis=AXES.index(axes.pop() if len(axes) == 1 else "none"),
            following=len(self.guard.phases) + rounds.following[number],
            onward=first_change + rounds.following[number],
            timers=as_bits(timers),
            leading=as_bits(place for place in timers if not rings or rings[place].leads),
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
            len(self._signals_of_lane[number]) > 1,
        )
        self.senses.lanes.append(state)
