"""Where an episode's delay arose, and which changes of phase the guard forced."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from tpet.caf.critique import Share, Whereabouts
from tpet.caf.log import Log
from tpet.episode.movements import phase_in_words
from tpet.episode.study import MovementStudy

MOST_SHOWN = 4
LEVELS = (0.25, 0.5, 0.75)
READS = {("junction", "queue"), ("junction", "vehicles")}


def whereabouts(log: Log, study: MovementStudy) -> Whereabouts:
    turns = [each for each in study.results if each.is_turn and each.turn != "crossing"]
    changes, forced = log.changes()
    movements = study.streets.by_signal()
    served: Counter[str] = Counter()
    for phase, count in Counter(forced.tolist()).items():
        signal = log.layout.signals[log.signals[phase]]
        green = signal.greens[phase - log.first_phases[phase]]
        served[phase_in_words(signal, green, movements[signal.id])] += count
    return Whereabouts(
        signals=_shares((each.signal, each.total_delay, each.volume) for each in turns),
        movements=_shares((each.name, each.total_delay, each.volume) for each in turns),
        levels=_levels(log),
        changes=changes,
        forced=dict(served.most_common()),
    )


def _levels(log: Log) -> tuple[Share, ...]:
    """Each signal counts once at each decision instant."""
    firsts = np.unique(log.first_phases)
    queues, vehicles = (log.table("junction", n)[:, firsts].ravel() for n in ("queue", "vehicles"))
    limits = np.unique(np.quantile(vehicles, LEVELS).round().astype(int))
    names = [f"up to {limits[0]}", *map("{} to {}".format, limits + 1, limits[1:])]
    names = [f"{each} vehicles" for each in (*names, f"over {limits[-1]}")]
    level = np.searchsorted(limits, vehicles)
    return _shares(zip(names, np.bincount(level, queues).tolist(), np.bincount(level).tolist()))


def _shares(parts: Iterable[tuple[str, float, float]]) -> tuple[Share, ...]:
    """Each part is a name, its delay and its traffic."""
    delays: dict[str, float] = {}
    volumes: dict[str, float] = {}
    for name, delay, volume in parts:
        delays[name], volumes[name] = delays.get(name, 0) + delay, volumes.get(name, 0) + volume
    all_delay, all_traffic = sum(delays.values()) or 1, sum(volumes.values()) or 1
    return tuple(
        Share(name, round(delays[name] / all_delay, 3), round(volumes[name] / all_traffic, 3))
        for name in sorted(delays, key=lambda name: -delays[name])[:MOST_SHOWN]
    )
