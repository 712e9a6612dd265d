"""What a signal shows between any two of its greens."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, groupby, pairwise
from operator import attrgetter
from typing import NamedTuple

from tpet.control.layout import GREEN_LETTERS, Stage, gives_way, going, has_priority, right_of_way
from tpet.scenario.plans.plan import RED_YELLOW, YELLOW_LETTERS, Pair, PlanCycle, whole_seconds
from tpet.scenario.plans.times import PlanTimes, Start, starts


class Events(NamedTuple):
    """When things happen in a change, in seconds from its beginning."""

    seconds: int
    ends: list[tuple[int, int]]  # (time, link), in the order of time
    starts: list[tuple[int, Start]]


def events(old: str, stages: Sequence[Stage], new: str) -> Events:
    times = list(accumulate((whole_seconds(stage.seconds) for stage in stages), initial=0))
    steps = list(zip(times, pairwise([old, *(stage.lights for stage in stages), new])))
    return Events(
        times[-1],
        [(time, link) for time, (a, b) in steps for link in going(a) - going(b)],
        [(time, start) for time, (a, b) in steps for start in starts(a, b)],
    )


class Changes:
    """`clearance` and `stated`, an intergreen matrix, are the user's."""

    def __init__(self, plan: PlanCycle, clearance: int | None, stated: Mapping[Pair, int]) -> None:
        self._plan, self._clearance, self._stated = plan, clearance, stated
        self.times = PlanTimes(plan)
        self._places, self._never_stopped = plan.places(), plan.never_stopped()
        self._lags, self._leads = self._staggers()

    def between(self, old: str, new: str) -> tuple[Stage, ...]:
        if old == new:
            return ()
        own = self._own_change(old, new)
        return self._built_change(old, new) if own is None else own

    def opening(self, new: str) -> tuple[Stage, ...]:
        """Return the way into a green when nothing has been green before."""
        starting = going(new) - self._never_stopped
        shut = "".join("r" if link in starting else letter for link, letter in enumerate(new))
        return self._built_change(shut, new)

    def intergreen(self, ending: int, start: Start) -> int:
        """Return the least time between the end of a link's green and a start, or 0."""
        pair, times = (ending, start.link), self.times
        seconds = 0
        if pair in self._plan.foes and not (self._clearance and self._plan.clearances):
            seconds = max(times.intergreen(ending, start), times.yellow[ending])
            seconds += self._added_yellow(ending)
        return max(seconds, self._stated.get(pair, 0))

    def _yellow(self, link: int) -> int:
        planned = self.times.yellow[link]
        return planned and (self._clearance or planned)

    def _added_yellow(self, link: int) -> int:
        """A longer yellow than the plan's does not eat the red that follows it."""
        return max(0, self._yellow(link) - self.times.yellow[link])

    def _shut(self, old: str, link: int) -> int:
        """Return how long after a link's green the new green may begin."""
        if self._plan.clearances:
            return self._clearance or self._red_after(old) - self._lags[old][link]
        return self.times.clearance[link] + self._added_yellow(link)

    def _red_after(self, green: str) -> int:
        plan = self._plan
        return max(time for (_, each), time in zip(plan.greens, plan.clearances) if each == green)

    def _own_change(self, old: str, new: str) -> tuple[Stage, ...] | None:
        """Return the plan's own rows between two greens, if it has them and they will do."""
        plan = self._plan
        if self._clearance or plan.clearances:
            return None
        found = []
        for place in self._places[old]:
            rows, following = plan.change_after(place)
            if (plan.rows[place].lights, plan.rows[following].lights) == (old, new):
                stages = tuple(Stage(r.lights, whole_seconds(r.seconds)) for r in rows if r.seconds)
                found.append((events(old, stages, new), stages))
        if not found:
            return None
        change, stages = max(found, key=lambda each: each[0].seconds)
        stops_vehicles = any(link not in plan.crossings for _, link in change.ends)
        if stops_vehicles and not any(set(YELLOW_LETTERS) & set(s.lights) for s in stages):
            return None
        if change.ends and not stages:
            return None
        too_soon = (
            started < ended + self._stated[link, start.link]
            for ended, link in change.ends
            for started, start in change.starts
            if (link, start.link) in self._stated
        )
        return None if any(too_soon) else stages

    def _staggers(self) -> tuple[dict[str, dict[int, int]], dict[str, dict[int, int]]]:
        """Return, for each green, how long after it each link ends, and how long before it each
        starts. A link that outlasts the green has the time of the change in which it does end.
        """
        plan = self._plan
        ends: dict[int, dict[int, int]] = {}
        begins: dict[int, dict[int, int]] = {}
        for place in (n for n, row in enumerate(plan.rows) if not row.in_change):
            rows, following = plan.change_after(place)
            old, new = plan.rows[place].lights, plan.rows[following].lights
            change = events(old, [Stage(row.lights, row.seconds) for row in rows], new)
            first = min((time for time, _ in change.ends), default=0)
            ends[place] = {link: time - first for time, link in reversed(change.ends)}
            if plan.clearances:  # a link that only pauses for the all-red does not end late
                ends[place] |= dict.fromkeys(ends[place].keys() & going(new), 0)
            begins[following] = {
                start.link: change.seconds - time for time, start in change.starts if start.from_red
            }
        lags: dict[str, dict[int, int]] = {lights: {} for lights in self._places}
        leads: dict[str, dict[int, int]] = {lights: {} for lights in self._places}
        for place, lights in plan.greens:
            onward = [at for at, _ in plan.after(place - 1)]
            for link in going(lights):
                lag = _first_time(link, (ends.get(at, {}) for at in onward))
                if plan.clearances and lag >= self._red_after(lights):
                    lag = 0  # the plan leaves it no time to clear, so it ends with the others
                lead = _first_time(link, (begins.get(at, {}) for at in [place, *onward[:0:-1]]))
                lags[lights][link] = max(lag, lags[lights].get(link, 0))
                leads[lights][link] = max(lead, leads[lights].get(link, 0))
        return lags, leads

    def _built_change(self, old: str, new: str) -> tuple[Stage, ...]:
        ends = self._end_times(old, new)
        rising = [s for s in starts(old, new) if s.link not in ends]
        stopping = ends.keys() - self._never_stopped  # the others only lose their priority
        rising += [Start(link, from_red=True) for link in going(new) & stopping]
        leads = self._lead_times(new, rising)
        seconds = max(
            [
                0,
                *(time + self._shut(old, link) for link, time in ends.items()),
                *(self._earliest(start, old, new, ends) + leads[start.link] for start in rising),
            ]
        )
        timetable = {
            link: [(0, "r" if a != b and a not in GREEN_LETTERS else a)]
            for link, (a, b) in enumerate(zip(old, new))
        }
        for link, time in ends.items():
            if link in stopping:
                yellow = self._yellow_letter(old, link, ends)
                timetable[link] += (time, yellow), (time + self._yellow(link), "r")
            else:
                timetable[link].append((time, new[link]))
        for link, from_red in rising:
            time = seconds - leads[link]
            if from_red:
                timetable[link].append((time - self.times.red_yellow[link], RED_YELLOW))
            timetable[link].append((time, new[link]))
        return stages_of(list(timetable.values()), seconds)

    def _end_times(self, old: str, new: str) -> dict[int, int]:
        """Return when each link ends. Some that both greens have must stop and start again."""
        plan, times = self._plan, self.times
        was_going, staying = going(old), going(old) & going(new)
        lags = self._lags.get(old, {})
        ends = {n: lags[n] for n in was_going if right_of_way(new[n]) < right_of_way(old[n])}
        stoppable = was_going - self._never_stopped
        crossed = [
            (turn, foe)
            for turn, foe in plan.foes - times.traps
            if gives_way(old[turn]) and foe in stoppable and not {turn, foe} & plan.crossings
        ]
        while True:
            before = dict(ends)
            starting = (going(new) - staying) | (staying & ends.keys())
            for leader, follower in times.head_starts:
                if leader in starting and follower in staying:
                    ends.setdefault(follower, lags[follower])
            # No yellow trap: a turn that gives way ends no sooner than the traffic that it crosses.
            for turn, foe in crossed:
                if turn in ends:
                    ends[turn] = max(ends[turn], ends.setdefault(foe, lags[foe]))
            if ends == before:
                return ends

    def _lead_times(self, new: str, rising: list[Start]) -> dict[int, int]:
        """Return how long before the new green each link starts."""
        leads = {link: self._leads[new][link] if from_red else 0 for link, from_red in rising}
        fresh = {link for link, from_red in rising if from_red}
        pairs = [(pair, time) for pair, time in self.times.head_starts.items() if {*pair} <= fresh]
        for _ in fresh:  # enough rounds for the longest chain of head starts
            for (leader, follower), time in pairs:
                leads[leader] = max(leads[leader], leads[follower] + time)
        return leads

    def _earliest(self, start: Start, old: str, new: str, ends: Mapping[int, int]) -> int:
        """Return when a link may start, given when the others end."""
        link, times = start.link, self.times
        warning = times.red_yellow[link] if start.from_red else 0
        waits = [warning]
        for ending, time in ends.items():
            if ending == link:
                # One that only loses its priority may go straight from yellow to giving way.
                least_red = 0 if right_of_way(new[link]) < right_of_way(old[link]) else 1
                waits.append(time + self._yellow(link) + least_red + warning)
                continue
            wait = self.intergreen(ending, start)
            if has_priority(new[link]):
                wait = max(wait, self.intergreen(ending, Start(link, from_red=False)))
            if (ending, link) not in times.together:  # the plan's author may know of a conflict
                shut = self._shut(old, ending)
                wait = max(wait, min(shut, times.least_gap.get((ending, link), shut)))
            if self._plan.clearances:  # with no yellow, nothing starts inside the clearance
                wait = max(wait, self._shut(old, ending))
            if wait:
                waits.append(time + wait)
        return max(waits)

    def _yellow_letter(self, old: str, link: int, ends: Iterable[int]) -> str:
        if has_priority(old[link]) and any(row.lights[link] == "Y" for row in self._plan.rows):
            return "Y"
        return yellow_letter(old, link, ends, self._plan.foes)


def yellow_letter(old: str, link: int, ends: Iterable[int], foes: frozenset[Pair]) -> str:
    """Keep a link's priority (Y) over the turns that end with it, or they would collide."""
    crossed = any(gives_way(old[other]) and (link, other) in foes for other in ends)
    return "Y" if crossed and has_priority(old[link]) else "y"


def _first_time(link: int, changes: Iterator[Mapping[int, int]]) -> int:
    return next((times[link] for times in changes if link in times), 0)


def stages_of(timetable: list[list[tuple[int, str]]], seconds: int) -> tuple[Stage, ...]:
    """`timetable` has each link's letters, with the time from which each shows."""
    times = sorted({time for letters in timetable for time, _ in letters} | {seconds})
    stages = (
        Stage("".join([x for at, x in each if at <= time][-1] for each in timetable), until - time)
        for time, until in pairwise(times)
    )
    runs = groupby(stages, key=attrgetter("lights"))
    return tuple(Stage(lights, sum(stage.seconds for stage in run)) for lights, run in runs)
