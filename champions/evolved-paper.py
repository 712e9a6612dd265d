"""Tabulate what each phase saves with every subset of the next greens, then share those greens
out by dynamic programming. All sequences are weighed, once per decision, in `remember`."""
import math

HEADWAY = 2.2  # seconds between vehicles that leave a queue, and before the first of them:
START_UP = 2.7
FULL_EXIT = 6.0  # more seconds between them when the exit is backed up
GRACE = 1.2  # seconds after a green's end in which a vehicle still gets across
BLUR = 1.8  # seconds of doubt about that edge
FORESIGHT = 0.88  # the weight of a vehicle that a neighbour is about to send
UNSEEN = 0.78  # the weight of traffic beyond sight
FADE = 0.62  # how much less a second of delay counts at the far end of the plan
TAIL = 25.0  # further wait of those left at the end, and a cost on a phase that is seldom served:
SELDOM = 6.0
HOLD_COST = 0.6  # vehicle-seconds that a hold costs for each vehicle at the signal
OPTIONS = 10.0  # vehicle-seconds within which a second plan is still worth having
WARM_UP = 300.0  # seconds before a phase's long-run flow is learnt, and how fast it then is:
LEARNING = 0.06
STEADY = 0.7  # the share of the long-run flow in the forecast
depth = 7

def arrivals(lane, rate, horizon):
    """List who will reach the line: when, as how many vehicles, and with what weight."""
    found = [(each.arrival, each.share, 1.0) for each in lane.vehicles if each.can_stop]
    found += [(group.arrival, group.share, FORESIGHT) for group in lane.expected]
    time = lane.expected[-1].arrival if lane.expected else lane.length / lane.speed_limit
    while time < horizon:  # beyond sight, traffic comes at its usual rate
        until = (int(time / 10) + 1) * 10.0
        found.append(((time + until) / 2, max(0.0, rate) * (until - time) / 60, UNSEEN))
        time = until
    return found

def table(phase, junction, flow, extra):
    """Return what a phase saves with each set of greens, indexed by the set in binary."""
    span, clearance = max(1.0, junction.horizon), max(way.seconds for way in phase.changes)
    release, totals = depth * span + abs(TAIL), [0.0] * int(2 ** depth)
    for service in phase.services:
        lane = service.lane
        rate = lane.arrival_rate + STEADY * (flow - phase.arrival_rate) / len(phase.services)
        queue, gap = arrivals(lane, rate, depth * span), HEADWAY + FULL_EXIT * lane.blocked
        states = [(0.0, 0, 1.0, 0.0 if lane.green else -1.0)]
        for step in range(depth):
            now, end = step * span, (step + 1) * span
            for n in range(len(states)):
                saved, place, left, free = states[n]
                free = free if free >= now else now + clearance + START_UP
                while place < len(queue):
                    arrival, size, weight = queue[place]
                    crossing = max(arrival, free)
                    part = max(0.0, min(1.0, 0.5 + (end + GRACE - crossing) / max(0.1, BLUR)))
                    rest = max(0.0, release - crossing)
                    worth = rest * (1 - FADE * (1 - rest / release / 2)) + extra
                    saved += weight * size * left * part * worth
                    if part < 1:
                        left *= 1 - part
                        break
                    place, left, free = place + 1, 1.0, crossing + gap * size * left
                states.append((saved, place, left, max(free, end)))
        totals = [total + state[0] for total, state in zip(totals, states)]
    return totals

def remember(junction):
    """Keep each phase's long-run flow, followed by the worth of starting with each phase."""
    phases, memory, soft = junction.phases, junction.memory, max(0.1, OPTIONS)
    if 2 * len(phases) > len(memory):
        return memory
    gain = 1.0 if junction.time <= WARM_UP else LEARNING
    flows = [memory[p.index] + gain * (p.arrival_rate - memory[p.index]) for p in phases]
    odds = [min(2.0, math.sqrt((max(flows) + 0.5) / (abs(flow) + 0.5)) - 1) for flow in flows]
    tables = [table(p, junction, flows[p.index], SELDOM * odds[p.index]) for p in phases]
    pairs, bit, values = [(0, 0)], 1, []
    for step in range(1, depth):  # every two sets of later greens that do not overlap
        pairs = pairs + [(a + bit, b) for a, b in pairs] + [(a, b + bit) for a, b in pairs]
        bit *= 2
    for first in range(len(phases)):
        best = [tables[first][2 * n + 1] for n in range(bit)]
        for other in range(len(phases)):
            if other != first:
                merged, own = [-1e9] * bit, tables[other]
                for a, b in pairs:
                    value, old = best[a] + own[2 * b], merged[a + b]
                    apart = abs(value - old) / soft
                    bonus = soft * math.log(1 + math.exp(-apart)) if apart < 6 else 0.0
                    merged[a + b] = max(value, old) + bonus
                best = merged
        values.append(best[bit - 1])
    return tuple(flows + [value - max(values) for value in values])

def score(phase, junction):
    if not phase.is_legal or not (phase.is_current or phase.servable or phase.queue):
        return -1e6
    if 2 * len(junction.phases) > len(junction.memory):
        return phase.delay_saved
    value = junction.memory[len(junction.phases) + phase.index]
    return value - HOLD_COST * phase.is_current * junction.vehicles


# TPET timing: {"protocol": "paper"}
