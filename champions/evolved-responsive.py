"""Plan 55 s ahead with brisk and with slow discharge; a phase scores its mean best plan.
Lanes that are partly green, give way or are stalled lose time for each vehicle."""
import math

HEADWAY = 2.15
STARTUP = 2.2
DISCOUNT = 0.0135
TAIL = 16.0
EXPECTED = 1.1
CHANGE = 0.11
OVERRUN = 1.0
FLOW_HEADWAY = 1.6
SPREAD = 0.09
SHARED_LANE = 5.5
GIVING_WAY = 0.1
STALLED = 3.0
KEEP = 0.2
slots = 11
beam = 4
step = 5.0
unseen = -1000000.0

def traffic(lane):
    """(arrival, share) of those who depend on the light, in road order, then an end mark."""
    cars = [(float(v.arrival), float(v.share)) for v in lane.vehicles
            if v.can_stop or lane.green < 0.5]
    cars = cars + [(float(v.arrival), v.share * max(EXPECTED, 0.0)) for v in lane.expected]
    return cars + [(-unseen, 0.0)]

def hindrance(phase, lanes):
    """Seconds that each vehicle loses on each lane in this phase; endless at a red."""
    lost = [-unseen] * len(lanes)
    for s in phase.services:
        opposing = sum([lanes[j].arrival_rate for j in s.yields_to])
        usual = SHARED_LANE * (1.0 - s.share) + GIVING_WAY * s.gives_way * opposing
        stuck = STALLED if phase.is_current and s.lane.stalled > 0 else 0.0
        lost[s.lane.index] = min(usual, 0.9 * step) + stuck
    return lost

def advance(junction, cars, lost, state, old, new, slot, stop, pace):
    """Run one green. State: each lane's next vehicle, when each is free, the number served."""
    count, after, gain = len(cars), list(state), 0.0
    for service in junction.phases[new].services:
        i = service.lane.index
        k, free = int(state[i]), max(state[count + i], slot * step)
        if old != new and old not in service.lane.phases:
            free = slot * step + junction.phases[old].changes[new].seconds + pace * STARTUP
            gain -= CHANGE * junction.vehicles * (1.0 - slot / slots)
        while k < len(cars[i]):
            arrival, share = cars[i][k]
            leave = max(arrival, free + lost[new][i] * min(share, 1.0))
            rolling = max(1.0 - (leave - arrival) / 4.0, 0.0)
            if leave >= stop * step + (OVERRUN + 3.0 * (1.0 - pace)) * rolling:
                break
            gain += share * (slots * step + TAIL - leave) * math.exp(-DISCOUNT * leave)
            free = leave + (HEADWAY + (FLOW_HEADWAY - HEADWAY) * rolling) * share * pace
            after[2 * count] += share
            k += 1
        after[i], after[count + i] = float(k), free
    return gain, after

def useful(cars, state, before, after, end):
    for i in range(len(cars)):
        if after[i] < before[i] and cars[i][int(state[i])][0] < end + OVERRUN:
            return True
    return False

def plan(first, junction, cars, lost, pace):
    n, served, start = len(junction.phases), 2 * len(cars), [0.0] * (2 * len(cars) + 1)
    later = [(slots - s) * step * math.exp(-DISCOUNT * (s * step + TAIL))
             for s in range(slots + 1)]  # What a vehicle still unserved can yet earn.
    merits = [unseen] * ((slots + 1) * 2 * n)
    states = [start for _ in range(len(merits))]
    merits[junction.current] = 0.0
    for slot in range(slots):
        cells = range(slot * 2 * n, (slot + 1) * 2 * n)
        ranked = sorted([(-merits[c], c) for c in cells if merits[c] > unseen])
        for rank in range(min(2 * beam, len(ranked))):
            here = ranked[rank][1]
            old, state = here % n, states[here]
            so_far = merits[here] + later[slot] * state[served]
            for new in range(n):
                stop = min(slot + (1 if new == old else 2), slots)
                if (new == first if slot == 0 else new == old or rank < beam and
                        useful(cars, state, lost[old], lost[new], stop * step)):
                    gain, after = advance(junction, cars, lost, state, old, new, slot, stop, pace)
                    merit = so_far + gain - later[stop] * after[served]
                    there = stop * 2 * n + new + (0 if new == old else n)
                    if merit > merits[there]:
                        merits[there], states[there] = merit, after
    return max(merits[slots * 2 * n:])

def score(phase, junction):
    cars = [traffic(lane) for lane in junction.lanes]
    lost = [hindrance(each, junction.lanes) for each in junction.phases]
    total = sum([plan(phase.index, junction, cars, lost, 1.0 + SPREAD * k) for k in [-1, 1]])
    return total / 2 + (KEEP if phase.is_current else 0.0)


# TPET timing: {"protocol": "responsive"}
