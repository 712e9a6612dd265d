"""Plan five greens ahead in brisk, normal and sluggish versions of the traffic, and choose the
first green with the lowest mean cost. Long waits are priced per unbroken stop."""

PLAN_WEIGHT = 0.79
ACCELERATION = 1.97
HEADWAY = 2.72
HEADWAY_SPREAD = 0.34
PACE_SPREAD = 0.0567
PLATOON_SPREAD = 8.29
CLEARANCE_LOSS = 2.54
END_MARGIN = -0.0643
TAIL_DELAY = 7.35
TAIL_RECENT = 51.6
LONG_WAIT = 0.0235
FADE_TIME = 192.0
FORECAST_SHARE = 0.72
UNSEEN_FROM = 15.4
SERVABLE_SOON_ROOT = -12.7
DELAY_SAVED_PER_ARRIVAL_RATE = 0.45
DELAY_SAVED_WEIGHT = 0.0403
depth = 5

def arrivals(lane, span, slow):
    top, accel, trust = max(1.0, lane.speed_limit), max(0.5, ACCELERATION), max(0.0, FORECAST_SHARE)
    shift, pace = slow * PLATOON_SPREAD, max(0.5, 1.0 + slow * PACE_SPREAD)
    cars = [(max(0.0, v.arrival + shift), v.share * trust, 0.0) for v in lane.expected]
    for v in lane.vehicles:
        lag = (top - min(top, v.speed)) ** 2 / (2.0 * accel * top)
        cars.append((pace * max(0.0, v.distance) / top + lag, v.share, v.wait))
    t = lane.length / top + max(0.0, UNSEEN_FROM + shift)
    while t < span:
        cars.append((t, trust * lane.arrival_rate / 3.0, 0.0))
        t += 20.0
    fade = max(10.0, FADE_TIME)
    return [(a, s, w, s / (1.0 + (a / fade) ** 2)) for a, s, w in sorted(cars) if a < span]

def lane_cost(lane, cars, on, step, headway):
    recent = max([k + 1 if on[k] else 0 for k in range(depth)]) / depth
    tail = max(0.0, TAIL_DELAY + TAIL_RECENT * recent)
    starts = [depth * step + tail for k in range(depth + 1)]  # Next green from step k.
    for k in range(depth - 1, -1, -1):
        held = on[k - 1] if k > 0 else lane.green > 0.5
        starts[k] = k * step + (0.0 if held else CLEARANCE_LOSS) if on[k] else starts[k + 1]
    cost, free = 0.0, 0.0
    for arrival, share, wait, weight in cars:
        t = max(arrival, free)
        k = min(depth, int(t / step))
        if k < depth and not on[k + 1] and t > (k + 1) * step - END_MARGIN:
            k += 1
        t = max(t, starts[k])
        free = t + share * headway
        delay = t - arrival
        stop = min(delay, max(0.0, starts[int(arrival / step)] - arrival))
        cost += weight * (delay + LONG_WAIT * (stop * (stop + 2.0 * wait) + (delay - stop) ** 2))
    return cost

def search(tables, masks, p, bit):
    change = tables[p][masks[p] + bit] - tables[p][masks[p]]
    if 2 * bit >= len(tables[p]):
        return change
    masks[p] += bit
    best = 1e9
    for q in range(len(masks)):
        if q != p or bit < 4 or len(masks) < 3:
            best = min(best, search(tables, masks, q, 2 * bit))
    masks[p] -= bit
    return change + best

def plan_costs(junction, slow):
    step, n, size = max(5.0, junction.horizon), len(junction.phases), int(2 ** depth)
    tables = [[0.0 for m in range(size)] for p in range(n)]
    lanes = [lane for lane in junction.lanes if 0 < len(lane.phases) < n]
    traffic = [arrivals(lane, depth * step, slow) for lane in lanes]
    for m in range(size):
        if n < 3 or ((m // 4) % 4 != 3 and (m // 8) % 4 != 3):  # No late holds.
            on = [(m // int(2 ** k)) % 2 == 1 for k in range(depth + 1)]  # Green in step k.
            for lane, cars in zip(lanes, traffic):
                cost = lane_cost(lane, cars, on, step, HEADWAY + slow * HEADWAY_SPREAD)
                for p in lane.phases:
                    tables[p][m] += cost
    masks = [0 for p in range(n)]
    return [search(tables, masks, p, 1) if p < n else 0.0 for p in range(8)]

def remember(junction):
    worlds = [plan_costs(junction, w - 1.0) for w in range(3)]
    return tuple([sum([costs[p] for costs in worlds]) / 3.0 for p in range(8)])

def score(phase, junction):
    value = -PLAN_WEIGHT * junction.memory[phase.index] if len(junction.phases) <= 8 else 0.0
    value += SERVABLE_SOON_ROOT * max(0.0, phase.servable_soon) ** 0.5
    value += DELAY_SAVED_PER_ARRIVAL_RATE * phase.delay_saved / (1 + phase.arrival_rate)
    return value + DELAY_SAVED_WEIGHT * phase.delay_saved


# TPET timing: {"protocol": "paper"}
