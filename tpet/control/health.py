"""Check a signal's detectors against each other and against its lights.

A silent detector reads like an empty lane. What gives it away is traffic that drives onto an
exit without having left any approach.
"""

from collections.abc import Hashable, Mapping

from tpet.control.detector import CHECK_SECONDS, Detector
from tpet.control.estimate import EstimatedTraffic
from tpet.control.layout import Layout, Signal, going

CROSSING_SECONDS = 10  # from the end of a green until its last vehicle reaches the exit
INSIDE_SECONDS = 90  # the longest that a turn is expected to wait inside the junction
QUIET_SECONDS = 30  # a lane that had a moving vehicle more lately than this is not silent
UNSEEN_VEHICLES = 4.0  # it takes this many to call a detector silent
FLOW_MEMORY = 600.0
FADING = 1 - CHECK_SECONDS / FLOW_MEMORY  # at each check
LOOK_SECONDS = 10  # of green, before an unseen queue shows on the exits
GAP_SECONDS = 6  # with no unseen vehicle for this long, that queue has gone
LONGEST_HOLD = 45


class Approach:
    """A lane that leads to the stop line, and what is known of traffic that it fails to report."""

    def __init__(
        self,
        number: int,
        signal: Signal,
        *,
        layout: Layout,
        detectors: Mapping[int, Detector],
    ) -> None:
        self.lane, self.detector = layout.lanes[number], detectors[number]
        self._model = layout.thresholds
        served = set().union(*(going(green.lights) for green in signal.greens))
        links = {n: signal.links[n] for n in served if number in signal.links[n].lanes}
        self.exits = {n: link.exits for n, link in links.items()}
        self.main_links = {n for n, k in links.items() if k.turn == "straight"} or set(links)
        feeders = [(detectors[each.lane], each.offset) for each in self.lane.feeders]
        self.upstream = [self.detector, *(feeder for feeder, _ in feeders)]
        # A vehicle can pass a very short lane between two readings.
        self.last_metres = [
            self.detector,
            *(f for f, offset in feeders if offset < self.lane.speed),
        ]
        self.alongside: list[Approach] = []  # itself, and any that has a link in common with it
        self.estimate: EstimatedTraffic | None = None
        self.silent = False
        self.unseen = 0.0  # vehicles that seem to have come from it, over the last `_span` seconds
        self._span = 0.0
        self._green_span = 0.0  # how many of those seconds it had a green
        self.green_since = 0
        self.unseen_at = 0  # when it was last the likely source of such a vehicle
        self._red_since = 0
        self._trial_green = 0  # seconds of green that it is still owed

    def seen_at(self) -> int:
        return max(detector.seen_at for detector in self.last_metres)

    def moved_at(self) -> int:
        return max(detector.moved_at for detector in self.last_metres)

    def unseen_rate(self) -> float:
        """Return the vehicles that it seems to miss in a second of green."""
        return (self.unseen + 0.3) / max(QUIET_SECONDS, self._green_span)

    def check(self, now: int, green: set[int]) -> None:
        if self.main_links & green:
            self._red_since = now
            self._trial_green = max(0, self._trial_green - CHECK_SECONDS)
        if now - self.moved_at() < CHECK_SECONDS or self.detector.unread:
            self.unseen = self._span = self._green_span = 0.0
            self._trial_green = 0
        elif now - max(self.seen_at(), self._red_since) >= self.detector.quiet_limit:
            self._trial_green = 2 * CHECK_SECONDS  # only a green can show whether anyone is there
        self.unseen *= FADING
        self._span = self._span * FADING + CHECK_SECONDS
        self._green_span *= FADING
        self._green_span += 0 if green.isdisjoint(self.exits) else CHECK_SECONDS
        # Lanes that share a movement also share the blame for it.
        shared = sum(each.unseen for each in self.alongside)
        self.silent = self.unseen >= 1.0 and (self.silent or shared >= UNSEEN_VEHICLES)
        self.detector.misses_traffic = self.silent
        if not (self.silent or self._trial_green or self.detector.frozen):
            self.estimate = None
        elif not self.estimate:
            self.estimate = EstimatedTraffic(self.lane, self._model, waiting=3)

    def may_be_flowing(self, now: int) -> bool:
        """Whether unseen traffic may still be using its green, to judge by the exits."""
        seconds = now - self.green_since
        is_fresh = seconds < LOOK_SECONDS or now - self.unseen_at < GAP_SECONDS
        return is_fresh and seconds < LONGEST_HOLD

    def stand_in(self, green: set[int]) -> None:
        """Put this second's estimated traffic in place of the readings."""
        assert self.estimate
        flow = (self.unseen + 1) / max(QUIET_SECONDS, self._span)
        self.estimate.advance(flow, green=bool(self.main_links & green))
        if not self.detector.rows:
            self.detector.rows = self.estimate.rows
        self.detector.halted = max(1, self.detector.halted)


class SignalHealth:
    def __init__(
        self, signal: Signal, first_link: int, layout: Layout, detectors: Mapping[int, Detector]
    ) -> None:
        lanes = sorted({lane for link in signal.links for lane in link.lanes})
        approaches = (Approach(lane, signal, layout=layout, detectors=detectors) for lane in lanes)
        self._approaches = [each for each in approaches if each.exits]
        self._exits = {lane: detectors[lane] for link in signal.links for lane in link.exits}
        self._stop_lines = [
            (d, a) for a in self._approaches for d in a.last_metres if not d.is_crossing
        ]
        self._first_link = first_link
        self._lights = ""
        self._green: set[int] = set()
        self._green_until: dict[int, int] = {}
        self._departures: dict[Hashable, tuple[int, Approach]] = {}  # when and where last seen
        self._matched = self._unmatched = 0  # vehicles on the exits, by whether their id was known
        self._on_exits: set[Hashable] = set()  # the vehicles near their starts
        self._strays: dict[int, float] = {}  # by exit: vehicles that no green can have let through
        self._estimated: list[Approach] = []
        for approach in self._approaches:
            approach.alongside = [a for a in self._approaches if a.exits.keys() & approach.exits]
            for detector in approach.upstream:
                detector.links.update(first_link + link for link in approach.exits)

    def show(self, lights: str, now: int) -> None:
        if lights == self._lights:
            return
        self._lights = lights
        self._green_until |= dict.fromkeys(self._green, now)
        for approach in self._approaches:
            if not approach.main_links & self._green:
                approach.green_since = now
        self._green = going(lights)

    def count(self, now: int) -> None:
        """Match the vehicles that reach an exit with those that have left a stop line."""
        departures = self._departures
        before, self._on_exits, unmatched = self._on_exits, set(), []
        for lane, detector in self._exits.items():
            for vehicle in detector.back:
                self._on_exits.add(vehicle)
                if vehicle in before:  # it has at most changed lane
                    continue
                if departures.pop(vehicle, None):
                    self._matched += 1
                elif vehicle in detector.entered:
                    unmatched.append(lane)
        # Only now, since a short lane between two stop lines is both an exit and an approach.
        for detector, approach in self._stop_lines:
            for vehicle in detector.front:
                departures[vehicle] = now, approach
        for lane in unmatched:
            self._explain(lane, now)

    def _explain(self, exit_lane: int, now: int) -> None:
        """Find where a vehicle on an exit came from. If ids are mostly new, it may be anyone."""
        self._unmatched += 1
        keeps_ids = self._matched > self._unmatched
        departures = () if keeps_ids else self._departures.items()
        gone = [(name, source) for name, (time, source) in departures if time < now]
        for vehicle, source in gone:
            if any(exit_lane in lanes for lanes in source.exits.values()):
                del self._departures[vehicle]
                return
        lately = {link for link, end in self._green_until.items() if now - end <= CROSSING_SECONDS}
        sources = [
            approach
            for approach in self._approaches
            if any(exit_lane in approach.exits.get(link, ()) for link in self._green | lately)
        ]
        quiet = [approach for approach in sources if now - approach.moved_at() >= QUIET_SECONDS]
        strays = self._strays.get(exit_lane, 0.0)
        if not (sources or gone):  # traffic starts on this exit, so it proves less
            self._strays[exit_lane] = strays + 1
        if gone and not quiet:  # an earlier match was wrong, so put the count right
            del self._departures[gone[0][0]]
        # The more that a lane seems to have missed, the likelier it is to have missed this one.
        odds = sum(approach.unseen_rate() for approach in quiet)
        for approach in quiet:
            blame = approach.unseen_rate() / odds
            approach.unseen += blame / (1 + strays)
            if blame * len(quiet) > 0.5:
                approach.unseen_at = now
            if approach.estimate and approach.main_links & self._green:
                approach.estimate.extend()

    def check(self, now: int) -> None:
        """Judge each approach, and tell its detectors where their traffic is free to go."""
        recent = self._departures.items()
        self._departures = {name: each for name, each in recent if now - each[0] < INSIDE_SECONDS}
        self._strays = {lane: count * FADING for lane, count in self._strays.items()}
        is_blocked = any(detector.is_backed_up() for detector in self._exits.values())
        for approach in self._approaches:
            approach.check(now, self._green)
            links = self._green.intersection(approach.exits)
            for detector in approach.upstream if links and not is_blocked else ():
                detector.open_links.update(self._first_link + link for link in links)
                if detector.halted and not detector.frozen:
                    break  # those further back are queueing
        self._estimated = [approach for approach in self._approaches if approach.estimate]

    def stand_in(self) -> None:
        for approach in self._estimated:
            approach.stand_in(self._green)

    def holds_green(self, now: int) -> bool:
        """Whether to keep this green for traffic that the policy cannot see."""
        return any(
            each.main_links & self._green and each.may_be_flowing(now) for each in self._estimated
        )

    def silent_lanes(self) -> list[str]:
        return [a.lane.id for a in self._estimated if a.silent and not a.detector.stuck]

    def is_blind(self, now: int) -> bool:
        """Whether no approach at all is known to work."""
        approaches = self._approaches
        if any(each.silent or each.detector.frozen for each in self._estimated):
            return all(now - each.moved_at() >= 2 * QUIET_SECONDS for each in approaches)
        limit = min((each.detector.quiet_limit for each in approaches), default=0)
        return all(now - each.seen_at() >= limit for each in approaches)
