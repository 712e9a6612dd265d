"""Read a sheet of turning counts, as people save one."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from tpet.errors import InputError
from tpet.scenario.importing.remarks import ImportNotes
from tpet.scenario.importing.roads import HEADINGS, MOVEMENT_NAMES, TURN_ANGLES
from tpet.scenario.importing.sheets import CellRow, Spreadsheet, key_of, read_sheets

DAY = 24 * 60
NO_SUCH_TURN = "n/a"
BLANKS = ("", "na")  # as keys, so also a dash or a star
SIGNAL_TITLES = ("signal", "intid", "intersection", "junction", "node", "id", "site", "location")
TIME_TITLES = ("time", "starttime", "start", "begin", "from", "interval", "period", "timeperiod")
SUMMARY = re.compile(r"\b(sub)?(totals?|sum|peak|phf|average)\b|%", re.IGNORECASE)
STREETS = re.compile(r"[&@/]| and | at ")  # between the names of two
CLOCK = re.compile(r"(?<![\d/.])(\d\d?)[:.h]?(\d\d)(?::\d\d)?(?![\d/.]) ?(?:([ap])\.?m\.?)?")
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\dt?")
DIRECTION_WORDS = {"NB": "north", "SB": "south", "EB": "east", "WB": "west"} | {
    "NE": "northeast",
    "NW": "northwest",
    "SE": "southeast",
    "SW": "southwest",
}
TURN_WORDS = {"U": "uturn ut", "L": "left lt leftturn", "R": "right rt rightturn"} | {
    "T": "thru through th straight",
    "L2": "hardleft",
    "R2": "hardright",
}
SPELLINGS = {
    direction_word + turn_word: direction + turn
    for direction in HEADINGS
    for direction_word in {direction.lower(), f"{DIRECTION_WORDS[direction]}bound"}
    | ({f"{direction.lower()}b"} if HEADINGS[direction] % 90 else set())
    for turn in TURN_ANGLES
    for turn_word in (turn.lower(), *TURN_WORDS[turn].split())
}


class CountRow(NamedTuple):
    place: str  # in the file
    signal: str  # empty if the sheet names none
    start: int | None  # minutes from midnight
    minutes: int | None  # if it states its end
    volumes: dict[str, float]  # by the movement's name


def read_count_rows(path: Path, notes: ImportNotes) -> list[CountRow]:
    sheets = read_sheets(path)
    headed = [sheet for sheet in sheets if any(map(_header, sheet.rows, [None, *sheet.rows]))]
    if not headed:
        raise InputError(f"{path}: no row names the turns. Head the columns NBL, NBT and so on.")
    rows = [row for sheet in headed for row in _rows(sheet, sheet.title * (len(headed) > 1), notes)]
    if not any(any(row.volumes.values()) for row in rows):
        raise InputError(f"{path}: it has no counts. Fill in the vehicles of each turn.")
    return rows


def _header(row: CellRow, above: CellRow | None) -> dict[int, str]:
    """Return the movement of each column, if this is a header. Directions may stand above it."""
    found, direction = {}, ""
    for column, cell in enumerate(row.cells):
        direction = (above and key_of(above.at(column))) or direction
        key = key_of(re.sub(r"\(.*\)|\[.*\]", "", cell))  # a unit may follow
        if f"{direction}thru" in SPELLINGS and key not in SPELLINGS:
            key = direction + key
        if name := SPELLINGS.get(key):
            found[column] = name
    return found


def _titled(titles: tuple[str, ...], *rows: CellRow | None) -> int | None:
    keys = {key_of(cell): n for row in rows if row for n, cell in reversed([*enumerate(row.cells)])}
    endings = ("", "id", "no", "number", "name")
    return next((keys[t + end] for t in titles for end in endings if t + end in keys), None)


def _rows(sheet: Spreadsheet, signal: str, notes: ImportNotes) -> Iterator[CountRow]:
    header: dict[int, str] = {}
    signal_column, time_column, width = None, None, 0
    sums = defaultdict[str, float](float)
    for above, row in pairwise([None, *sheet.rows]):
        assert row
        if found := _header(row, above):
            header, width = found, max(len(row.cells), len(above.cells) if above else 0)
            if twice := [name for name in MOVEMENT_NAMES if [*header.values()].count(name) > 1]:
                raise sheet.error(row, f"two columns are {twice[0]}. Keep one, with every vehicle.")
            signal_column, time_column = (
                _titled(t, above, row) for t in (SIGNAL_TITLES, TIME_TITLES)
            )
            for column, title in enumerate(row.cells):
                is_read = column in (*header, signal_column, time_column)
                if not (is_read or key_of(title) in ("", "streets") or SUMMARY.search(title)):
                    notes.left_out.add("Columns that name no turn", title)
            continue
        named, time = row.at(signal_column), row.at(time_column).lower()
        labels = [time, named * (not STREETS.search(named))] if named else row.cells
        if any(map(SUMMARY.search, labels)):
            continue
        # A merged cell gives its signal once.
        signal = re.sub(r"^(\d+)[.,]0+$", r"\1", named.lstrip("'")) or signal
        cells = {name: row.at(column) for column, name in header.items()}
        filled = {name: text for name, text in cells.items() if key_of(text) not in BLANKS}
        is_words = not any(re.search(r"\d", text) for text in filled.values())
        if not filled or (is_words and not named and not time):
            continue
        if stray := [text for text in row.cells[width:] if text]:
            raise sheet.error(row, f"{stray[0]!r} stands beyond the last column.")
        volumes = {name: sheet.number(row, text) for name, text in filled.items()}
        if min(volumes.values()) < 0:
            raise sheet.error(row, f"a count of {min(volumes.values()):g} cannot be.")
        if not named and not time and sums:
            if all(abs(volume - sums[name]) < 1 for name, volume in volumes.items()):
                continue  # totals without a label
            raise sheet.error(row, "these counts have no signal and no time.")
        for name, volume in volumes.items():
            sums[name] += volume
        start, minutes = _period(sheet, row, time) if time else (None, None)
        yield CountRow(f"{sheet.origin}, line {row.line}", signal, start, minutes, volumes)


def _period(sheet: Spreadsheet, row: CellRow, text: str) -> tuple[int, int | None]:
    """Read a time of day, or two."""
    found = CLOCK.findall(ISO_DATE.sub("", re.sub(r"^(\d\d?) ?([ap]m)$", r"\1:00\2", text)))
    if len(found) not in (1, 2) or any(int(h) > 24 or int(m) > 59 for h, m, _ in found):
        raise sheet.error(row, f"{text!r} is not a time of day, such as 07:15.")
    start, *end = (
        (int(hour) % 12 + 12 * (half == "p") if half else int(hour)) * 60 + int(minute)
        for hour, minute, half in found
    )
    if not end:
        return start % DAY, None
    minutes = (end[0] - start) % (DAY // 2)  # only the end may say whether it is after noon
    return (end[0] - minutes) % DAY, minutes or None
