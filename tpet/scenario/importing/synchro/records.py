"""The sections of a UTDF file, as the records of each node."""

import re
from collections import defaultdict
from pathlib import Path

from tpet.errors import InputError
from tpet.files import read_bytes
from tpet.scenario.importing.sheets import CellRow, Spreadsheet, key_of, read_sheets

FOOT, MILE_AN_HOUR, KILOMETRE_AN_HOUR = 0.3048, 0.44704, 1 / 3.6
SECTION = re.compile(r"\[ ?(\w+) ?\]")
NEEDED = ("nodes", "links", "lanes")
TIMING = ("timeplans", "phases")  # a file has both or neither
READ = (*NEEDED, *TIMING, "network")
NEEDED_RECORDS = ("volume", "maxgreen", "yellow", "allred", "recall")
DATA = "data"  # the one column of a section of settings
FLAGS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


class NodeRecords:
    """One node's rows in one section. Records and columns are named as `key_of` gives them."""

    def __init__(self, sheet: Spreadsheet) -> None:
        self._sheet = sheet
        self.rows: dict[str, tuple[CellRow, dict[str, str]]] = {}

    def columns(self, record: str) -> dict[str, str]:
        return self.rows[record][1] if record in self.rows else {}

    def text(self, record: str, column: str = DATA) -> str:
        return self.columns(record).get(column.lower(), "")

    def given(self, record: str, column: str = DATA) -> float | None:
        # Synchro stars a value that its user overrode.
        if not (text := self.text(record, column).strip("*% ").lower()):
            return None
        return FLAGS[text] if text in FLAGS else self._sheet.number(self.rows[record][0], text)

    def number(self, record: str, column: str = DATA, usual: float = 0.0) -> float:
        return usual if (value := self.given(record, column)) is None else value

    def amount(self, record: str, column: str = DATA, usual: float = 0.0) -> float:
        if (value := self.number(record, column, usual)) < 0:
            raise self.error(record, f"{value:g} under {column.upper()} cannot be negative.")
        return value

    def whole(self, record: str, column: str = DATA) -> int:
        return round(self.number(record, column))

    def error(self, record: str, cause: str) -> InputError:
        return self._sheet.error(self.rows[record][0], cause)


class UtdfFile:
    def __init__(self, path: Path) -> None:
        sheets = read_sheets(path)
        self._sheet, *others = [s for s in sheets if any(map(_section_of, s.rows))] or sheets[:1]
        if others:
            raise InputError(f"{others[0].origin} has UTDF sections too. Keep one sheet.")
        self._sections: dict[str, dict[int, NodeRecords]] = defaultdict(dict)
        lacks_rows = self._read(is_whole=bool(self._sheet.title) or _ends_a_line(path))
        if not self._sections:
            raise InputError(
                f"{path}: not a UTDF file, an OpenStreetMap extract or a SUMO network. In Synchro, "
                "save a combined UTDF file. A sheet of counts goes after --counts."
            )
        needed = [*NEEDED, *TIMING * any(map(self._sections.get, TIMING))]
        if missing := [f"[{name.title()}]" for name in needed if not self._sections[name]]:
            raise InputError(
                f"{path}: it has nothing under {' or '.join(missing)}. It may be cut off. In "
                "Synchro, save a combined UTDF file with every section."
            )
        timed, phased = map(self.nodes_in, TIMING)
        self.may_be_cut_off = lacks_rows or not timed or timed[-1] > phased[-1]
        self.settings = self.records("network", 0)
        is_metric = self.settings.whole("metric")
        self.metres = 1.0 if is_metric else FOOT
        self.speed_unit = KILOMETRE_AN_HOUR if is_metric else MILE_AN_HOUR

    def nodes_in(self, section: str) -> list[int]:
        return sorted(self._sections[section])

    def records(self, section: str, node: int) -> NodeRecords:
        return self._sections[section].get(node) or NodeRecords(self._sheet)

    def _read(self, *, is_whole: bool) -> bool:
        """Return whether the last node lacks rows that it can do without."""
        section, header = "", dict[str, int]()
        listed = defaultdict[str, list[str]](list)  # each node's records, in the latest section
        for row in self._sheet.rows:
            if name := _section_of(row):
                if name in self._sections:
                    raise self._sheet.error(row, "this section comes twice. Keep one scenario.")
                section, header = name, {}
                listed.clear()
            elif key_of(next(filter(None, row.cells))) in ("recordname", "intid"):
                header = {key_of(cell): column for column, cell in enumerate(row.cells) if cell}
            elif header and section in READ:
                is_short = len(row.cells) <= max(header.values())
                if is_short and row is self._sheet.rows[-1] and not is_whole:
                    raise self._sheet.error(row, "the file is cut off in the middle of this row.")
                self._add(section, row, {name: row.at(column) for name, column in header.items()})
                listed[row.at(header.get("intid"))].append(row.at(header.get("recordname")))
        lacking = _lacking_at_end(list(listed.values()))
        if needed := [record for record in lacking if key_of(record) in NEEDED_RECORDS]:
            raise self._sheet.error(row, f"the file is cut off before this node's {needed[0]}.")
        return bool(lacking)

    def _add(self, section: str, row: CellRow, cells: dict[str, str]) -> None:
        record, node = key_of(cells.pop("recordname", "")), cells.pop("intid", "0")
        if not (filled := {name: text for name, text in cells.items() if text}):
            return
        number = round(self._sheet.number(row, node))
        rows = self._sections[section].setdefault(number, NodeRecords(self._sheet)).rows
        # A node's own row has a column for each record.
        given = {record: filled} if record else {n: {DATA: text} for n, text in filled.items()}
        rows |= {name: (row, values) for name, values in given.items()}


def _lacking_at_end(nodes: list[list[str]]) -> list[str]:
    """Return the records that follow the last node's last one, wherever another node has that."""
    *earlier, last = nodes or [[]]
    rests = [each[each.index(last[-1]) + 1 :] for each in earlier if last[-1] in each]
    return [record for record in rests[0] if record not in last] if rests and all(rests) else []


def _ends_a_line(path: Path) -> bool:
    return read_bytes(path).rstrip(b"\0").endswith((b"\n", b"\r"))


def _section_of(row: CellRow) -> str:
    found = SECTION.fullmatch(next(filter(None, row.cells)))
    return found[1].lower() if found else ""
