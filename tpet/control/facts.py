"""The second stage of SSA: measures become the facts of each phase and junction."""

from collections.abc import Sequence

from tpet.control.guard import open_decision, serves
from tpet.control.layout import Thresholds
from tpet.control.measures import measure
from tpet.control.records import LIKELY, Guard, PhaseState, Reading, Senses, SignalState
from tpet.control.vocabulary import AXES, JunctionFacts, PhaseFacts

EAST_WEST, NORTH_SOUTH = AXES.index("east_west"), AXES.index("north_south")


def add_up_lanes(senses: Senses, phase: PhaseState, facts: PhaseFacts) -> None:
    queue = vehicles = approaching = rate = total_wait = stalled = incoming = lanes = opened = 0.0
    servable = soon = later = left_behind = saved = longest_queue = longest_wait = 0.0
    for place in range(phase.first_going, phase.end_going):
        service = senses.services[place]
        lane, share = senses.lanes[service.lane], service.share
        lanes += share
        if senses.needs.empty_lanes:
            opened += max(0.0, share - lane.green_share)
            rate += share * lane.arrival_rate
            incoming += share * lane.incoming
        if lane.vehicles == 0:
            continue
        queue += share * lane.queue
        vehicles += share * lane.vehicles
        approaching += share * lane.approaching
        total_wait += share * lane.total_wait
        stalled += share * lane.stalled
        servable += share * lane.servable
        soon += share * lane.servable_soon
        later += share * lane.servable_later
        left_behind += share * lane.left_behind
        saved += share * lane.delay_saved
        if lane.queue > longest_queue:
            longest_queue = lane.queue
        if lane.longest_wait > longest_wait:
            longest_wait = lane.longest_wait
    facts.queue, facts.vehicles, facts.approaching = queue, vehicles, approaching
    facts.arrival_rate, facts.total_wait, facts.stalled = rate, total_wait, stalled
    facts.incoming, facts.lanes, facts.opened = incoming, lanes, opened
    facts.servable, facts.servable_soon, facts.servable_later = servable, soon, later
    facts.left_behind, facts.delay_saved = left_behind, saved
    facts.longest_queue, facts.longest_wait = longest_queue, longest_wait
    facts.cut_off = facts.cut_off_soon = facts.cut_off_later = 0.0


def add_cut_offs(guard: Guard, senses: Senses, signal: SignalState) -> None:
    """Count the traffic of each green lane against the phases that would shut it."""
    for place in range(signal.first_lane, signal.end_lane):
        number = senses.lane_lists[place]
        lane = senses.lanes[number]
        if lane.green_share * (lane.flowing + lane.flowing_soon + lane.flowing_later) > 0:
            for phase in range(signal.first_phase, signal.end_phase):
                own = guard.phases[phase].first_service + place - signal.first_lane
                shut = max(0.0, lane.green_share - senses.services[own].share)
                facts = senses.phase_facts[phase]
                facts.cut_off += shut * lane.flowing
                facts.cut_off_soon += shut * lane.flowing_soon
                facts.cut_off_later += shut * lane.flowing_later


def add_up_movements(guard: Guard, senses: Senses, phase: PhaseState, facts: PhaseFacts) -> None:
    pressure = efficient = exit_queue = exit_green = blocked = giving_way = 0.0
    room = -1.0
    for place in range(phase.first_movement, phase.end_movement):
        movement = senses.movements[place]
        link = guard.links[movement.link]
        pressure += link.pressure
        efficient += link.efficient_pressure
        exit_queue += link.exit_queue
        exit_green += link.exit_green
        blocked += link.blocked
        if movement.gives_way:
            giving_way += link.queue
        if link.room >= 0:
            room = link.room if room < 0 else min(room, link.room)
    facts.pressure, facts.efficient_pressure = pressure, efficient
    facts.downstream_queue, facts.blocked, facts.giving_way = exit_queue, blocked, giving_way
    facts.room = max(0.0, room)
    if senses.needs.everywhere:
        facts.downstream_green = exit_green / max(1, phase.end_movement - phase.first_movement)


def state_red(guard: Guard, senses: Senses, phase: PhaseState, facts: PhaseFacts, now: int) -> None:
    limits, red_since = senses.thresholds, now
    for place in range(phase.first_movement, phase.end_movement):
        link = guard.links[senses.movements[place].link]
        red_since = min(red_since, now if link.green else link.changed_at)
    facts.time_red = float(now - red_since)
    red = facts.time_red if facts.queue >= limits.starvation_demand else 0.0
    facts.starvation_risk = (
        0.0 + (red > limits.starvation_time / 2) + (red > limits.starvation_time)
    )


def state_congestion(limits: Thresholds, facts: PhaseFacts) -> None:
    load = facts.pressure / max(1.0, facts.lanes)
    facts.congestion = 0.0 + (load >= limits.moderate_queue)
    facts.congestion += 0.0 + (load >= limits.high_queue) + (load >= limits.critical_queue)


def state_balance(senses: Senses, signal: SignalState, junction: JunctionFacts) -> None:
    east_west = north_south = vehicles = 0.0
    for place in range(signal.first_lane, signal.end_lane):
        number = senses.lane_lists[place]
        lane = senses.lanes[number]
        vehicles += lane.vehicles
        if lane.east_west:
            east_west += lane.queue
        else:
            north_south += lane.queue
    junction.queue, junction.vehicles = east_west + north_south, vehicles
    ratio = senses.thresholds.imbalance_ratio
    junction.imbalance = 0.0
    if east_west >= ratio * max(1.0, north_south):
        junction.imbalance = EAST_WEST
    elif north_south >= ratio * max(1.0, east_west):
        junction.imbalance = NORTH_SOUTH


def compare_phases(senses: Senses, signal: SignalState, junction: JunctionFacts) -> None:
    phases = senses.phase_facts[signal.first_phase : signal.end_phase]
    top, longest_wait, congestion = phases[0].efficient_pressure, 0.0, 0.0
    dominant, most = -1.0, 0.0
    for facts in phases:
        if facts.efficient_pressure > top:
            top = facts.efficient_pressure
        if facts.longest_wait > longest_wait:
            longest_wait = facts.longest_wait
        if facts.congestion > congestion:
            congestion = facts.congestion
        if facts.pressure > most:
            dominant, most = facts.index, facts.pressure
    junction.top_pressure, junction.longest_wait = top, longest_wait
    junction.congestion, junction.dominant_flow = congestion, dominant
    for facts in phases:
        facts.is_dominant = facts.index == dominant


def state_facts(
    guard: Guard, senses: Senses, signal: SignalState, junction: JunctionFacts, now: int
) -> None:
    junction.time_green, junction.horizon = float(signal.time_green), float(signal.horizon)
    needs, limits = senses.needs, senses.thresholds
    skipping = signal.deciding and signal.in_sequence
    following = signal.next_up if skipping else guard.phases[signal.current].following
    for number in range(signal.first_phase, signal.end_phase):
        phase, facts = guard.phases[number], senses.phase_facts[number]
        add_up_lanes(senses, phase, facts)
        if needs.links:
            add_up_movements(guard, senses, phase, facts)
        if needs.pressures:
            state_congestion(limits, facts)
        if needs.reds:
            state_red(guard, senses, phase, facts, now)
        wait = facts.longest_wait
        facts.queue_urgency = 0.0 + (wait > limits.urgent_wait) + (wait > limits.critical_wait)
        facts.index, facts.axis = float(number - signal.first_phase), phase.axis
        facts.is_current, facts.is_next = number == signal.current, number == following
        facts.time_green = junction.time_green if number == signal.current else 0.0
    if needs.crossings:
        add_cut_offs(guard, senses, signal)
    if needs.junctions:
        state_balance(senses, signal, junction)
        compare_phases(senses, signal, junction)


def is_anyone_on(senses: Senses, readings: Sequence[Reading], number: int) -> bool:
    """With loops, most lanes hold the mere chance of a vehicle, which is no call."""
    lane = senses.lanes[number]
    is_anyone = lane.first_reading == lane.end_reading  # so those in sight are on its feeders
    for place in range(lane.first_reading, lane.end_reading):
        is_anyone |= readings[place].share >= LIKELY
    return is_anyone and lane.vehicles > 0


def skip_uncalled(
    guard: Guard, senses: Senses, readings: Sequence[Reading], signal: SignalState
) -> None:
    """Take off offer the phases for which nobody waits, and nobody is in sight."""
    current, called = guard.phases[signal.current], 0
    for number in range(signal.first_link, signal.end_link):
        link = guard.links[number]
        is_wanted = link.call > 0
        for place in range(link.first_lane, link.end_lane):
            is_wanted |= is_anyone_on(senses, readings, senses.lane_lists[place])
        if is_wanted and not serves(guard, signal, signal.current, number):
            called |= link.callers
    for number in range(signal.first_phase, signal.end_phase):
        phase = guard.phases[number]
        is_called = (
            phase.timers & ~current.timers & called != 0
            and phase.leading & ~current.timers & ~called == 0
        )
        is_needed = number == signal.next_up and signal.oldest_call > 0
        if not (is_called or is_needed or number == signal.current):
            phase.legal = False


def observe(guard: Guard, senses: Senses, readings: Sequence[Reading], now: int) -> None:
    """Open a decision, and bring the facts of every deciding signal up to date."""
    open_decision(guard, now)
    measure(guard, senses, readings, now)
    for number in range(len(guard.signals)):
        signal = guard.signals[number]
        if signal.deciding:
            if signal.in_sequence:
                skip_uncalled(guard, senses, readings, signal)
            state_facts(guard, senses, signal, senses.junction_facts[number], now)
