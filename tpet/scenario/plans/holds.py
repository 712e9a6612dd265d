"""How long a green must last after each change, so that the next change cuts nothing short."""

from collections.abc import Mapping, Sequence

from tpet.control.layout import Stage, gives_way, going
from tpet.scenario.plans.changes import Changes, events
from tpet.scenario.plans.times import Start


class Holds:
    """For one green. `exits` has its change to each other green, and `least` each link's least
    green time.
    """

    def __init__(
        self,
        lights: str,
        exits: Mapping[str, Sequence[Stage]],
        changes: Changes,
        least: Sequence[int],
    ) -> None:
        self._lights, self._changes, self._least = lights, changes, least
        leaving = [events(lights, stages, new) for new, stages in exits.items()]
        # What a change does not do can happen in the next one, after a second of green.
        later = min(change.seconds for change in leaving) + 1
        self._first_end = dict.fromkeys(going(lights), later)
        links = range(len(lights))
        self._first_start = {Start(n, from_red=True): later for n in links}
        self._first_start |= {
            Start(n, from_red=False): later for n in links if gives_way(lights[n])
        }
        for change in leaving:
            for time, link in change.ends:
                self._first_end[link] = min(time, self._first_end.get(link, time))
            for time, start in change.starts:
                self._first_start[start] = min(time, self._first_start.get(start, time))

    def after(self, old: str, stages: Sequence[Stage]) -> int:
        change, green = events(old, stages, self._lights), going(self._lights)
        red_for = {link: change.seconds - time for time, link in change.ends if link not in green}
        green_for = {
            start.link: change.seconds - time
            for time, start in change.starts
            if start.from_red and start.link in green
        }
        greens = (self._least[n] - time - self._first_end[n] for n, time in green_for.items())
        intergreens = (
            self._changes.intergreen(link, start) - time - soonest
            for link, time in red_for.items()
            for start, soonest in self._first_start.items()
            if not (start.from_red and start.link in green)
        )
        head_starts = (
            lead - green_for[leader] - self._first_start[Start(follower, from_red=True)]
            for (leader, follower), lead in self._changes.times.head_starts.items()
            if leader in green_for and follower not in green
        )
        return max([0, *greens, *intergreens, *head_starts])
