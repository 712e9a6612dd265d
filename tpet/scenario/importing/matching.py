"""Match the rows of a sheet with a network's turns, and make a blank sheet for them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import pairwise, takewhile
from statistics import fmean

from tpet.errors import InputError
from tpet.scenario.importing.counts import DAY, NO_SUCH_TURN, STREETS, CountRow
from tpet.scenario.importing.remarks import ImportNotes
from tpet.scenario.importing.roads import HEADINGS, MOVEMENT_NAMES, NamedMovement, angle_between
from tpet.scenario.importing.sheets import key_of
from tpet.scenario.importing.sites import ImportedSite, named_movements
from tpet.scenario.importing.trips import HOUR, TurnCounts

WIDEST_MISS = 60  # degrees by which an approach may differ from the direction that a sheet gives

Turns = dict[str, NamedMovement]  # one signal's, by name


def _by_signal(movements: Sequence[NamedMovement]) -> dict[str, Turns]:
    found: dict[str, Turns] = defaultdict(dict)
    for movement in movements:
        found[movement.signal][movement.name] = movement
    return dict(found)


def _streets(site: ImportedSite, turns: Turns) -> str:
    names = (site.roads.roads[movement.roads[0]].street for movement in turns.values())
    return " & ".join(dict.fromkeys(filter(None, names)))


def blank_sheet(site: ImportedSite) -> list[list[str]]:
    used = {movement.name for movement in site.movements}
    names = [name for name in MOVEMENT_NAMES if name in used]
    return [
        ["signal", "streets", "time", *names],
        *(
            [
                signal,
                _streets(site, turns),
                "",
                *("" if n in turns else NO_SUCH_TURN for n in names),
            ]
            for signal, turns in _by_signal(site.movements).items()
        ),
    ]


def matched_counts(site: ImportedSite, rows: list[CountRow], notes: ImportNotes) -> TurnCounts:
    """The sheet's counts replace those that the network's own file has for the same signals."""
    signals = _by_signal(site.movements)
    found = {name: _turns_at(name, site, signals) for name in dict.fromkeys(r.signal for r in rows)}
    if not any(found.values()):
        known = ", ".join(list(signals)[:10]) + ", ..." * (len(signals) > 10)
        cause = f"there is no signal {rows[0].signal!r}" if rows[0].signal else "it names no signal"
        raise InputError(
            f"{rows[0].place}: {cause}. A column `signal` must give the network's ids: {known}. "
            "Import without --counts to get a sheet that lists them."
        )
    for name in (name for name, turns in found.items() if not turns):
        notes.left_out.add("The counts of signals that are not in the network", name)
    rows = [row for row in rows if found[row.signal]]
    minutes, starts = _intervals(rows, notes)
    timed: dict[NamedMovement, dict[int | None, float]] = defaultdict(dict)
    columns = defaultdict[str, set[str]](set)
    for row in rows:
        columns[row.signal] |= {name[:2] for name, volume in row.volumes.items() if volume}
    for row in rows:
        for name, volume in row.volumes.items():
            movement = _movement(name, found[row.signal], columns[row.signal], site, notes)
            if not movement and volume:
                notes.left_out.add("Counts of turns that the network lacks", f"{row.signal} {name}")
            elif movement and (volume or movement.name == name):
                if row.start in timed[movement] and movement.name == name:
                    raise InputError(
                        f"{row.place}: {name} is counted twice for one signal and time. Keep one "
                        "day's counts, and give each row its start in a column `time`."
                    )
                timed[movement][row.start] = volume
    counted = defaultdict[str, set[int | None]](set)
    for movement, given in timed.items():
        counted[movement.signal] |= given.keys()
    hourly = {m: each[0] for m, each in site.counts.volumes.items() if m.signal not in counted}
    volumes = {m: [volume * minutes / 60] * len(starts) for m, volume in hourly.items()}
    for movement, given in timed.items():
        if given.keys() != {None}:  # in a row of counts, a blank or a dash is how people write 0
            given = dict.fromkeys(counted[movement.signal] - {None}, 0.0) | given
        known_volumes = [given[start] for start in starts if start in given]
        label = f"{movement.signal} {movement.name}"
        if not known_volumes and None not in given:
            notes.left_out.add("Counts from another time of day, at", movement.signal)
            continue
        usual = fmean(known_volumes) if known_volumes else given[None] * minutes / 60
        if 0 < len(known_volumes) < len(starts):
            notes.assumed.add("An interval with no count has the mean of the others", label)
        volumes[movement] = [given.get(start, usual) for start in starts]
    approaches = {movement.roads[0] for movement in volumes}
    for movement in site.movements:
        if movement not in volumes and movement.roads[0] in approaches and movement.name[2] != "U":
            label = f"{movement.signal} {movement.name}"
            notes.assumed.add("Turns that the sheet leaves blank have no traffic", label)
    return site.counts._replace(volumes=volumes, interval=minutes * HOUR // 60)


def _turns_at(name: str, site: ImportedSite, signals: dict[str, Turns]) -> Turns:
    """Find a signal by its id, that of its junction or of a node on the map, or by its streets."""
    if name in signals or (not name and len(signals) == 1):
        return signals[name] if name else next(iter(signals.values()))

    def streets(text: str) -> set[str]:
        return set(map(key_of, STREETS.split(text))) - {""}

    def is_called(signal: str, turns: Turns) -> bool:
        ids = {signal, *(site.roads.roads[each.roads[0]].end for each in turns.values())}
        nodes = {part for each in ids if "_" in each for part in each.split("_") if part.isdigit()}
        return name in ids | nodes or streets(name) == streets(_streets(site, turns)) != set()

    if matches := [turns for signal, turns in signals.items() if is_called(signal, turns)]:
        return matches[0] if len(matches) == 1 else {}
    return _by_signal(named_movements(site.roads, {name: {name}})).get(name, {})


def _movement(
    name: str, turns: Turns, counted: Collection[str], site: ImportedSite, notes: ImportNotes
) -> NamedMovement | None:
    """A counter may call an approach northbound that is north-eastbound here."""
    if any(known[:2] == name[:2] for known in turns):
        return turns.get(name)

    def miss(movement: NamedMovement) -> float:
        approach = site.roads.roads[movement.roads[0]]
        return abs(angle_between(HEADINGS[name[:2]], approach.last_heading))

    near = {m.name[:2]: miss(m) for m in turns.values() if m.name[:2] not in counted}
    (best, direction), (second, _), *_ = sorted([*zip(near.values(), near), *[(180.0, "")] * 2])
    if name[:2] not in counted or best > WIDEST_MISS or second - best < 5:
        return None
    place = f"{next(iter(turns.values())).signal} {name[:2]} as {direction}"
    notes.assumed.add("Directions that the network lacks are taken as the nearest", place)
    return turns.get(direction + name[2:])


def _intervals(rows: list[CountRow], notes: ImportNotes) -> tuple[int, list[int | None]]:
    """Return the minutes of an interval, and the start of each in the busiest unbroken period."""
    traffic, times = defaultdict[int, float](float), defaultdict(set)
    for row in rows:
        if row.start is not None:
            traffic[row.start] += sum(row.volumes.values())
            times[row.signal].add(row.start)
    if not traffic:
        return 60, [None]
    steps = {
        signal: min(later - start for start, later in pairwise(sorted(starts)))
        for signal, starts in times.items()
        if len(starts) > 1
    }
    lengths = {row.minutes for row in rows if row.minutes}
    if lengths and all(row.minutes for row in rows if row.start is not None):
        lengths = {-(-length // 5) * 5 for length in lengths}  # 07:00 to 07:14
    else:
        lengths = {min(step, 60) for step in steps.values()} or {60}
    if len(lengths) > 1:
        listed = " and ".join(map(str, sorted(lengths)))
        raise InputError(f"{rows[0].place}: the rows cover {listed} minutes. Give all one length.")
    (minutes,) = lengths
    periods = []
    for start in [at for at in sorted(traffic) if (at - minutes) % DAY not in traffic] or [0]:
        later = (at % DAY for at in range(start, start + DAY, minutes))
        periods.append(list(takewhile(traffic.__contains__, later)))
    period = max(periods, key=lambda starts: sum(traffic[start] for start in starts))
    begin, end = (f"{at % DAY // 60:02}:{at % 60:02}" for at in (period[0], period[-1] + minutes))
    notes.assumed.add(f"Each row counts {minutes} minutes, and second 0 is {begin}")
    if len(periods) > 1:
        notes.left_out.add(f"Counts outside the busiest unbroken period, from {begin} to {end}")
    return minutes, list(period)
