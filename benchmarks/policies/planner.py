"""Plan the coming greens, vehicle by vehicle. A phase scores the worth of its best plan."""
HORIZON = 6.0  # a plan covers this many changes of phase, each with its minimum green
TAIL = 0.21  # whoever a plan leaves behind waits this part of a horizon more
QUEUED = 0.36  # the share of a headway that is added behind a vehicle that was held up
START_UP = 0.265  # seconds that starting costs, for each m/s of the speed limit
GRACE = 0.81  # a vehicle that is due this soon after a green still gets across
STRETCH = 1.1  # more grace, since a green can be stretched if decisions come every second
UNSEEN = 0.44  # the weight of traffic that is beyond sight
AGE = 0.0064  # the weight that a vehicle gains with each second of its wait
SPILL = 0.45  # and when its queue fills the road
ONWARD = 0.95  # the worth of sending a vehicle toward a green
SHARED_LANE = 26.0  # seconds that each vehicle loses behind a leader who may not go
CHANGE = 0.067  # the cost of a change, for each vehicle at the signal
never = 1e6

def due(car, lane):
    time = car.distance / car.speed if car.speed > 0.7 * lane.speed_limit else car.arrival
    return time + 0.94 * min(car.distance / 30, 1) * (lane.turn == "left")

def traffic(lane, horizon):  # who will reach the line: when, as how many, and with what weight
    weight = 1 + SPILL * min(7.5 * lane.queue / max(lane.length, 7.5), 1.0)
    cars = [(due(car, lane), car.share, weight * (1 + AGE * car.wait)) for car in lane.vehicles
            if car.wait or car.can_stop and car.distance or not lane.green]
    cars += [(group.arrival, 0.66 * group.share, weight) for group in lane.expected]
    time = lane.expected[-1].arrival if lane.expected else lane.length / lane.speed_limit
    while (time := time + 5) < horizon:
        cars.append((time - 2.5, abs(UNSEEN) * lane.arrival_rate / 12, weight))
    return cars + [(never, 0.0, 0.0)]

def stall(lane, junction):  # seconds until a lane that stands at a green will move
    stood = min(lane.vehicles[0].wait, junction.time_green) if lane.green and lane.vehicles else 0
    return 4.8 + 1.1 * stood / lane.green**3 if stood and junction.time_green > 3 else 0.0

def outlet(service, shares, lanes):  # a lane that goes, and the seconds that its vehicles lose
    lane, opposing = service.lane, sum(lanes[n].arrival_rate for n in service.yields_to)
    stuck = SHARED_LANE * (1 - service.share / max(each[lane.index] for each in shares))
    lost = 0.39 * service.gives_way**2 * opposing + 5 * lane.blocked
    foes = [n for n in service.yields_to if service.gives_way > 0.7 and not lanes[n].stalled]
    return lane.index, stuck / 3 if lane.stalled else stuck, lost, START_UP * lane.speed_limit, foes

def score(phase, junction):
    phases, lanes, step = junction.phases, junction.lanes, junction.interval
    is_free = all(way.allowed for way in phases[junction.current].changes)
    rivals = [p.index for p in phases if p.is_legal and (p.is_current or p.servable or not is_free)]
    if phase.index not in rivals or len(rivals) == 1:
        return 0.0 if phase.index in rivals else -never
    turns = [way.duration for old in phases for way in old.changes if way.seconds] or [8.0]
    horizon, n, count = HORIZON * sum(turns) / len(turns), len(phases), len(lanes)
    cars, slots = [traffic(lane, horizon) for lane in lanes], int(horizon / step)
    shares = [[sum(s.share for s in p.services if s.lane.index == i) for i in range(count)]
              for p in phases]
    outlets = [[outlet(s, shares, lanes) for turn in range(2) for s in p.services
                if int(s.gives_way > 0.7) == turn] for p in phases]  # those with priority first
    far, toll, grace = 2.3 * horizon, CHANGE * (junction.vehicles + 4), GRACE + STRETCH / step

    def advance(before, old, new, start, end):
        state = before.copy()  # each lane's next vehicle and free time, the worth, those served
        for i, stuck, lost, start_up, foes in outlets[new]:
            k, free, is_first = int(state[i]), state[count + i], shares[new][i] > shares[old][i]
            if is_first or new != old and free > start + start_up:
                free = start + start_up
            for foe in foes:
                free = max(free, min(state[count + foe], end + 4) - 0.7)
            while cars[i][k][0] < end + 2 * grace:
                arrival, size, weight = cars[i][k]
                held = max(free + lost * min(size, 1.0) - arrival, 0.0)
                held *= min(held / 4, 1.0) if is_first else 1.0  # it may only have to slow down
                leave, queued = arrival + held + stuck * min(size, 1.0), min(held / 4, 1.0)
                if leave > end + grace * (1 + queued):
                    break
                state[-2] += size * weight * (far - leave) * (far - leave) / (2 * far)
                free = leave + junction.headway * size * (0.75 + QUEUED * queued)
                k, is_first, state[-1] = k + 1, False, state[-1] + size * weight
            state[i], state[count + i] = float(k), free
        return state

    first = [0.0] * count + [stall(lane, junction) for lane in lanes] + [0.0, 0.0]
    merits, states = [-never] * ((slots + 1) * n), [first] * ((slots + 1) * n)
    merits[junction.current] = 0.0
    for slot in range(slots):  # keep the best plan for each time and phase, on a widening grid
        now, cell = slot * step, slot * n
        grid = int(max((1 if now < 8 else 2 if now < 20 else 4) / step, 1))
        ranked = sorted([(-merits[cell + p], p) for p in range(n) if merits[cell + p] > -never])
        for rank, (_, old) in enumerate(ranked):
            for new, way in enumerate(phases[old].changes):
                if way.allowed and (rank < 2 or new == old) if slot else new == phase.index:
                    stop = min((slot + int(way.duration / step) + grid - 1) // grid * grid, slots)
                    state = advance(states[cell + old], old, new, now + way.seconds, stop * step)
                    state[-2] -= toll * (1 - slot / slots) * (new != old)
                    merit = state[-2] - state[-1] * (far - stop * step - TAIL * horizon)**2 / far/2
                    if merit > merits[stop * n + new]:
                        merits[stop * n + new], states[stop * n + new] = merit, state
    return max(merits[slots * n:]) + ONWARD * phase.downstream_green * phase.servable
