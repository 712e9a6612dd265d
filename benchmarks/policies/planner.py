"""Plan the coming greens, vehicle by vehicle. A phase scores the worth of its best plan."""
HORIZON = 6.2  # a plan covers this many changes of phase, each with its minimum green
PATIENCE = 1.9  # after this many horizons, a second of delay would count for nothing
TAIL = 0.28  # whoever a plan leaves behind waits this part of a horizon more
QUEUED = 0.99  # times the usual headway, behind a vehicle that was held up
ROLLING = 0.8  # and behind one that was not
START_UP = 0.24  # seconds that starting costs, for each m/s of the speed limit
GRACE = 1.0  # a vehicle that is due this soon after a green still gets across
TURNING = 0.92  # seconds lost in slowing for a left turn
UNSEEN = 0.55  # the weight of traffic that is beyond sight
AGE = 0.0046  # the weight that a vehicle gains with each second of its wait
SHARED_LANE = 21.0  # these two are seconds that each vehicle loses at a green
GIVING_WAY = 0.3
CHANGE = 0.055  # the cost of a change, for each vehicle at the signal
never = 1e6

def due(car, lane):
    cruise = car.distance / car.speed if car.speed > 0.7 * lane.speed_limit else car.arrival
    slowing = TURNING * min(car.distance / 30, 1) if lane.turn == "left" else 0.0
    return 0.6 * car.arrival + 0.4 * cruise + slowing

def traffic(lane, horizon):
    """List who will reach the line: when, as how many vehicles, and with what weight."""
    cars = [(due(car, lane), car.share, 1 + AGE * car.wait) for car in lane.vehicles
            if car.wait or car.can_stop and car.distance or not lane.green]
    cars += [(group.arrival, 0.9 * group.share, 1.0) for group in lane.expected]
    time = lane.expected[-1].arrival if lane.expected else lane.length / lane.speed_limit
    while (time := time + 5) < horizon:
        cars.append((time - 2.5, abs(UNSEEN) * lane.arrival_rate / 12, 1.0))
    return cars + [(never, 0.0, 0.0)]

def stall(lane, junction):
    """Seconds until a lane that stands at a green will move, unless the lights change."""
    stood = min(lane.vehicles[0].wait, junction.time_green) if lane.green and lane.vehicles else 0
    return 3.3 + 0.6 * stood / lane.green**3 if stood and junction.time_green > 3 else 0.0

def outlet(service, shares, lanes):
    """A lane that goes, with the seconds lost to a leader who may not go, and to other traffic."""
    lane, opposing = service.lane, sum(lanes[n].arrival_rate for n in service.yields_to)
    stuck = SHARED_LANE * (1 - service.share / max(each[lane.index] for each in shares))
    lost = GIVING_WAY * service.gives_way**2 * opposing + 5 * lane.blocked
    return lane.index, stuck / 3 if lane.stalled else stuck, lost, START_UP * lane.speed_limit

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
    outlets = [[outlet(service, shares, lanes) for service in p.services] for p in phases]
    far, toll = PATIENCE * horizon, CHANGE * (junction.vehicles + 4)

    def advance(before, old, new, start, end):
        """A state has each lane's next vehicle, when each is free, the worth and those served."""
        state = before.copy()
        for i, stuck, lost, start_up in outlets[new]:
            k, free, is_first = int(state[i]), state[count + i], shares[new][i] > shares[old][i]
            if is_first or new != old and free > start + start_up:
                free = start + start_up
            while cars[i][k][0] < end + 4:
                arrival, size, weight = cars[i][k]
                held = max(free + lost * min(size, 1.0) - arrival, 0.0)
                held *= min(held / 3, 1.0) if is_first else 1.0  # it may only have to slow down
                leave, queued = arrival + held + stuck * min(size, 1.0), min(held / 4, 1.0)
                if leave > end + GRACE + 0.4 * queued:
                    break
                state[-2] += size * weight * (far - leave) * (far - leave) / (2 * far)
                state[-1] += size * weight
                free = leave + junction.headway * size * (ROLLING + (QUEUED - ROLLING) * queued)
                k, is_first = k + 1, False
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
                    later = far - stop * step - TAIL * horizon
                    merit = state[-2] - state[-1] * later * later / (2 * far)
                    if merit > merits[stop * n + new]:
                        merits[stop * n + new], states[stop * n + new] = merit, state
    return max(merits[slots * n:])
