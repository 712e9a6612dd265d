"""What a decision cost: fork the simulation, decide otherwise, run on, and compare."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple, cast

from tpet.caf.log import Log
from tpet.episode.controllers import Decide
from tpet.episode.episode import Episode
from tpet.sim.simulator import Forkable

HORIZON_SECONDS = 120


class Trial(NamedTuple):
    cost: float  # vehicle-seconds that the other phase would have saved; negative if it was worse
    contrast: Any  # each fact of the other phase, less the chosen one's


def try_otherwise(
    episode: Episode, decide: Decide, log: Log, decisions: Iterable[tuple[int, int]]
) -> dict[tuple[int, int], Trial]:
    """Play a logged episode again, and at each (row, other phase) fork it and take that phase."""
    rows = math.ceil(HORIZON_SECONDS / log.interval)
    episode.duration, others = log.seconds, defaultdict(set)
    for row, other in decisions:
        others[row].add(other)
    main, lost, forks = cast(Forkable, episode.simulator), [], {}
    facts = episode.control.phase_facts
    for row in range(len(log.legal)):
        lost.append(main.lost_time())
        episode.observe()
        scores = log.scores_for(row)
        for other in sorted(others.get(row, ())):
            fork = main.fork()
            branch = Episode(fork, min(episode.duration, main.time + rows * log.interval))
            otherwise = scores.copy()
            otherwise[other] = 2.0
            branch.act(otherwise)
            branch.run(decide)
            contrast = facts[other] - facts[log.chosen_at(row, other)]
            forks[row, other] = Trial(fork.lost_time(), contrast)
        episode.act(scores)
    lost.append(main.lost_time())
    return {
        (row, other): fork._replace(cost=lost[min(row + rows, len(lost) - 1)] - fork.cost)
        for (row, other), fork in forks.items()
    }
