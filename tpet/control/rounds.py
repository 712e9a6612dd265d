"""How long it can take the guard to serve every link of a signal."""

from tpet.control.greens import change_seconds, following_green, hold_after, serving_phases
from tpet.control.layout import Signal


class Rounds:
    """The longest that a signal's links can wait, under the guard's two ways of serving them."""

    def __init__(self, signal: Signal) -> None:
        greens, self.serving = signal.greens, serving_phases(signal)
        self._count = len(greens)
        self.following = [following_green(greens, old) for old in range(self._count)]
        phases = range(self._count)
        self.seconds = [list(map(change_seconds, green.changes)) for green in greens]
        self.holds = [[hold_after(greens, old, new) for new in phases] for old in phases]
        self.entries = [max(row[new] for row in self.seconds) for new in phases]
        self.turns = [max(self._turn(old, new) for old in phases if old != new) for new in phases]
        opening = signal.opening
        if opening:
            self.entries[0] = max(self.entries[0], change_seconds(opening.stages))
            self.turns[0] = max(self.turns[0], change_seconds(opening.stages) + opening.hold)
        first = change_seconds(opening.stages) + opening.hold if opening else 0
        self._first_turn = max([first, *(green.min_green for green in greens[:1])])

    def _turn(self, old: int, new: int) -> int:
        return self.seconds[old][new] + self.holds[old][new]

    def oldest_first(self) -> int:
        """A link waits for the phase on show and for the others' turns, but never for its own."""
        rescues = {phases[0] for phases in self.serving.values()}
        on_show = max((t for n, t in enumerate(self.turns) if n not in rescues), default=0)
        every_turn = on_show + sum(self.turns[phase] for phase in rescues)
        return max((every_turn - self.turns[n] + self.entries[n] for n in rescues), default=0)

    def in_order(self) -> int:
        if not self._count:
            return 0
        waits = (self.wait_after(old, new) for old, new in enumerate(self.following))
        return max(*waits, self._longest_from(0, self._first_turn))

    def prefer_order(self, max_red: int) -> bool:
        """Whether serving the oldest first is so slow that it would leave a policy little say."""
        return self.oldest_first() > max(self.in_order(), max_red // 2)

    def longest_detour(self) -> int:
        phases = range(self._count)
        return max(self.wait_after(old, new) for old in phases for new in phases if old != new)

    def wait_after(self, old: int, new: int) -> int:
        """Return the longest wait that can begin with a change, if the rest go in order."""
        return max(self.seconds[old][new], self._longest_from(new, self._turn(old, new)))

    def _longest_from(self, first: int, busy: int) -> int:
        old, wait, hold = first, 0, busy
        unserved = [phases for phases in self.serving.values() if first not in phases]
        while unserved:
            new = self.following[old]
            wait, hold = wait + hold + self.seconds[old][new], self.holds[old][new]
            old, unserved = new, [phases for phases in unserved if new not in phases]
        return wait


def least_max_red(signal: Signal, follows_order: bool) -> int:
    """Return the least longest red that the guard can promise at a signal."""
    rounds = Rounds(signal)
    if follows_order or signal.ring_phases:
        return rounds.in_order()
    return min(rounds.in_order(), rounds.oldest_first())
