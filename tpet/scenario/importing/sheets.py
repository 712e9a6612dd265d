"""Read a CSV file or a workbook as rows of text, and its cells as numbers."""

import csv
import io
import re
import unicodedata
import warnings
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from tpet.errors import InputError, require_extra
from tpet.files import read_bytes

ZIP_MARK, OLD_EXCEL_MARK = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
FILE_MARKS = "\ufeff\x1a"  # a byte order mark, and the end mark of DOS
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # those that Synchro and Excel write
DELIMITERS = ",;\t|"
WORD = re.compile(r"[A-Za-z][\w .-]*")
PLAIN = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,2})?")
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([., '\u2019])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
EITHER = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")  # a fraction, or thousands
FRACTION = re.compile(r"[-+]?\d+([.,])(\d{1,2}|\d{4,})")
LARGEST = 1e9


class CellRow(NamedTuple):
    line: int
    cells: list[str]

    def at(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""


class Spreadsheet:
    """One sheet, without its empty rows."""

    def __init__(self, origin: str, rows: list[CellRow], title: str, usual_mark: str) -> None:
        self.origin, self.title, self._usual_mark = origin, title, usual_mark
        tidied = (CellRow(line, list(map(_tidy, cells))) for line, cells in rows)
        self.rows = [row for row in tidied if any(row.cells)]

    def error(self, row: CellRow, cause: str) -> InputError:
        return InputError(f"{self.origin}, line {row.line}: {cause}")

    def number(self, row: CellRow, text: str) -> float:
        if either := EITHER.fullmatch(text):
            if not self._decimal_mark:
                whole = text.replace(either[1], "")
                raise self.error(row, f"{text} may be a fraction or {whole}. Write it plainly.")
            grouped = None if either[1] == self._decimal_mark else either
        else:
            grouped = GROUPED.fullmatch(text)
        digits = text.replace(grouped[1], "") if grouped else text
        if not PLAIN.fullmatch(digits) or abs(value := float(digits.replace(",", "."))) > LARGEST:
            raise self.error(row, f"{text[:40]!r} is not a number that can be used.")
        return value

    @cached_property
    def _decimal_mark(self) -> str:
        cells = (cell for row in self.rows for cell in row.cells)
        marks = {found[1] for found in map(FRACTION.fullmatch, cells) if found}
        return marks.pop() if len(marks) == 1 else self._usual_mark


def _tidy(cell: str) -> str:
    plain = unicodedata.normalize("NFKC", cell).replace("\u2212", "-").replace("\u200b", "")
    return " ".join(plain.split())


def key_of(text: str) -> str:
    """Return a name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", text).lower()


def read_sheets(path: Path) -> list[Spreadsheet]:
    content = read_bytes(path)
    if content.startswith(OLD_EXCEL_MARK):
        raise InputError(f"{path}: an old or a locked workbook. Save it as .xlsx or as CSV.")
    return _workbook(path, content) if content.startswith(ZIP_MARK) else [_text(path, content)]


def _text(path: Path, content: bytes) -> Spreadsheet:
    from charset_normalizer import from_bytes

    decoded = from_bytes(content, cp_isolation=ENCODINGS, threshold=1).best()
    if decoded is None or "\0" in (text := str(decoded).strip(FILE_MARKS)):
        raise InputError(f"{path}: not a CSV file or a workbook. Save it as CSV in UTF-8.")

    def split(text: str, delimiter: str) -> list[CellRow]:
        lines = io.StringIO(text, newline="")
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        return [CellRow(reader.line_num, cells) for cells in reader]

    def words(delimiter: str) -> int:
        """Count the cells that are names. A decimal comma makes none."""
        rows = split(text[:20_000], delimiter)
        return sum(bool(WORD.fullmatch(cell)) for row in rows for cell in row.cells)

    try:
        delimiter = max(DELIMITERS, key=words)
        return Spreadsheet(str(path), split(text, delimiter), "", "." if delimiter == "," else "")
    except csv.Error as error:
        raise InputError(f"{path}: not readable as CSV: {error}.") from None


def _workbook(path: Path, content: bytes) -> list[Spreadsheet]:
    require_extra("openpyxl", "sumo")
    from openpyxl import load_workbook

    def cells(*, data_only: bool) -> dict[str, list[Any]]:
        book = load_workbook(io.BytesIO(content), read_only=True, data_only=data_only)
        shown = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        for sheet in shown:
            sheet.reset_dimensions()  # some programs state them wrongly
        return {sheet.title: list(sheet.rows) for sheet in shown}

    try:
        with warnings.catch_warnings(action="ignore"):  # of styles and charts that it skips
            values, typed = cells(data_only=True), cells(data_only=False)
    except Exception as error:  # noqa: BLE001  (it passes on the errors of zipfile and its parser)
        raise InputError(f"{path}: not a readable .xlsx workbook: {error}") from None
    if not values:
        raise InputError(f"{path}: every sheet of cells in it is hidden. Show the one to import.")
    return [
        Spreadsheet(
            origin=f"{path}, sheet {title!r}",
            rows=[
                CellRow(line, list(map(_as_text, *both)))
                for line, both in enumerate(zip(rows, typed[title]), 1)
            ],
            title=title,
            usual_mark="",
        )
        for title, rows in values.items()
    ]


def _as_text(cell: Any, typed: Any) -> str:
    if (value := cell.value) is None and (cell.data_type, typed.data_type) == ("n", "f"):
        return "a formula with no saved value"  # as a script writes one, and must not count as 0
    if isinstance(value, float):  # six decimals cannot be taken for thousands
        return f"{value:.6f}".removesuffix(".000000")
    return "" if value is None else str(value)
