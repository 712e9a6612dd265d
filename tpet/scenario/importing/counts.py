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
START_TITLES = ("time", "starttime", "start", "begin", "from", "datetime", "timestamp")
TIME_TITLES = (*START_TITLES, "interval", "period", "timeperiod")
END_TITLES = ("end", "endtime", "to", "until")
SUMMARY = re.compile(r"\b(sub)?(totals?|sum|peak|phf|average)\b|%", re.IGNORECASE)
TOTAL = re.compile(r"\b(sub)?(totals?|sum|phf|average)\b", re.IGNORECASE)
UNIT = re.compile(r"\(.*\)|\[.*\]")
DAY_FRACTION = re.compile(r"(?:0|\d{5})[.,](\d+)")  # a time in Excel that has lost its format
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
        raise InputError(
            f"{path}: it has no counts. Fill in the vehicles of each turn. Rows that are called a "
            "total or a peak are not read."
        )
    return rows


def _header(row: CellRow, above: CellRow | None) -> dict[int, str]:
    """Return the movement of each column, if this is a header. Directions may stand above it."""
    found, direction = {}, ""
    for column, cell in enumerate(row.cells):
        direction = (above and key_of(above.at(column))) or direction
        key = key_of(UNIT.sub("", cell))
        if f"{direction}thru" in SPELLINGS and key not in SPELLINGS:
            key = direction + key
        if name := SPELLINGS.get(key):
            found[column] = name
    return found


def _check_header(sheet: Spreadsheet, row: CellRow, header: dict[int, str]) -> None:
    if twice := [name for name in MOVEMENT_NAMES if [*header.values()].count(name) > 1]:
        raise sheet.error(row, f"two columns are {twice[0]}. Keep one, with every vehicle.")
    # Under directions that are centred, each left turn would go to the direction before its own.
    if (first := min(header)) and f"nb{key_of(row.at(first - 1))}" in SPELLINGS:
        cause = f"{row.at(first - 1)!r} has no direction. Put each one above its first turn."
        raise sheet.error(row, cause)


def _titled(titles: tuple[str, ...], row: CellRow, above: CellRow | None) -> int | None:
    """A title may begin in the row above, as one that is merged over two rows does."""
    endings, keys = ("", "id", "no", "number", "name"), dict[str, int]()
    for column, cell in enumerate(row.cells):
        for title in cell, f"{above.at(column) if above else ''} {cell}":
            keys.setdefault(key_of(UNIT.sub("", title)), column)
    return next((keys[t + end] for t in titles for end in endings if t + end in keys), None)


def _rows(sheet: Spreadsheet, signal: str, notes: ImportNotes) -> Iterator[CountRow]:
    header: dict[int, str] = {}
    signal_column, time_column, end_column, width = None, None, None, 0
    sums = defaultdict[str, float](float)
    for above, row in pairwise([None, *sheet.rows]):
        assert row
        if found := _header(row, above):
            header, width = found, max(len(row.cells), len(above.cells) if above else 0)
            _check_header(sheet, row, header)
            signal_column, time_column, end_column = (
                _titled(titles, row, above) for titles in (SIGNAL_TITLES, TIME_TITLES, END_TITLES)
            )
            for column, title in enumerate(row.cells):
                is_read = column in (*header, signal_column, time_column, end_column)
                if not (is_read or key_of(title) in ("", "streets") or SUMMARY.search(title)):
                    notes.left_out.add("Columns that name no turn", title)
            continue
        named, time = row.at(signal_column), row.at(time_column).lower()
        if _is_summary(row, named, time, min(header, default=0)):
            continue
        if time and (end := row.at(end_column).lower()):
            time = f"{_as_clock(time)} - {_as_clock(end)}"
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


def _is_summary(row: CellRow, named: str, time: str, first_count: int) -> bool:
    """A row that has a time is a count, whatever note, share or name of a period is beside it."""
    if SUMMARY.search(time) or (SUMMARY.search(named) and not STREETS.search(named)):
        return True
    if named:
        return False
    if time:
        labels = row.cells[:first_count]
        return any(TOTAL.search(cell) or key_of(cell) == "peakhour" for cell in labels)
    return any(map(SUMMARY.search, row.cells))


def _as_clock(text: str) -> str:
    """Spell out a time that is a whole hour, or that Excel has made a number of."""
    if fraction := DAY_FRACTION.fullmatch(text):
        minutes = float(f"0.{fraction[1]}") * DAY
        if abs(minutes - (whole := 5 * round(minutes / 5))) < 0.1:
            return f"{whole // 60}:{whole % 60:02}"
    if text in ("0", "15", "30", "45"):  # of Synchro's 0000 to 0045
        return text.zfill(4)
    return re.sub(r"^(\d\d?) ?([ap]m)$", r"\1:00\2", text)


def _period(sheet: Spreadsheet, row: CellRow, text: str) -> tuple[int, int | None]:
    """Read a time of day, or two."""
    found = CLOCK.findall(ISO_DATE.sub("", _as_clock(text)))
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
