"""Make a SUMO scenario of a Synchro file, or of a map with counts or routes."""

import logging
import os
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Unpack

from tpet.api.keywords import ImportKeywords
from tpet.archive.outputs import check_output, new_folder
from tpet.errors import InputError, require_extra
from tpet.files import without_collecting
from tpet.folders import files_in
from tpet.patience import telling_progress
from tpet.report.text import csv_text
from tpet.scenario.importing.counts import read_count_rows
from tpet.scenario.importing.maps import is_xml, read_map
from tpet.scenario.importing.matching import blank_sheet, matched_counts
from tpet.scenario.importing.remarks import ImportNotes
from tpet.scenario.importing.synchro.reading import read_utdf
from tpet.scenario.importing.trips import TurnCounts, route_file
from tpet.scenario.importing.volumes import CountedVolume, counted_volumes, impossible_volumes
from tpet.scenario.importing.writing import NETWORK, ROUTES, indented, note_traffic, write_scenario
from tpet.scenario.settings import MOST_SIMULATED_TRIPS, Conditions, ImportSettings
from tpet.scenario.sumo.documents import read_document
from tpet.scenario.sumo.reading import read_sumo
from tpet.scenario.sumo.tools import CONFIG_FILE, write_files
from tpet.settings.reading import read_settings

BLANK_SHEET, VOLUMES, NOTES = "counts.csv", "volumes.csv", "notes.txt"


@dataclass(frozen=True, kw_only=True)
class Imported:
    """With no traffic to import there is no `scenario` yet, but a `blank_sheet` to fill in."""

    folder: Path
    signals: tuple[str, ...]
    assumed: tuple[str, ...]
    left_out: tuple[str, ...]
    scenario: Path | None = None
    blank_sheet: Path | None = None
    demand: str = ""
    warnings: tuple[str, ...] = ()
    volumes: tuple[CountedVolume, ...] = field(default=(), repr=False)

    def remarks(self) -> str:
        parts = {"Assumed": self.assumed, "Left out": self.left_out, "Suspect": self.warnings}
        return "\n".join(
            "\n- ".join([f"{title}:", *lines]) for title, lines in parts.items() if lines
        )


@without_collecting()
def import_scenario(
    source: str | Path, out: str | Path, **settings: Unpack[ImportKeywords]
) -> Imported:
    """Write a SUMO scenario from a UTDF file, an OpenStreetMap extract or a .net.xml.

    The result says what was assumed and left out, and sets each movement's count against the
    volume that SUMO serves under the file's own control.
    """
    chosen, folder = read_settings(ImportSettings, settings), Path(out).expanduser()
    require_extra("libsumo", "sumo")
    path = Path(source).expanduser()
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name the Synchro file, map or .net.xml in it.")
    stages = [f"Building the streets of {path.name}."]
    with telling_progress(lambda: stages[-1]):
        return _import(path, folder, chosen, begin=stages.append)


def _import(
    path: Path, folder: Path, chosen: ImportSettings, *, begin: Callable[[str], None]
) -> Imported:
    """`begin` is told of each stage of the work."""
    sheet, routes = chosen.counts, chosen.routes
    if sheet and not routes and is_xml(sheet):
        routes, sheet = (sheet,), None
    if routes and (sheet or chosen.only):
        raise InputError("Route files go with neither a sheet of counts nor --only.")
    _check_folder(folder, sheet)
    notes = ImportNotes()
    rows = read_count_rows(sheet, notes) if sheet else []
    only = [name.strip() for names in chosen.only for name in names.split(",")]
    site = (read_map if is_xml(path) else read_utdf)(path, only, notes)
    begin(f"Making the traffic of {len(site.roads.signal_at):,} signalled junctions.")
    counts = matched_counts(site, rows, notes) if rows else site.counts
    if routes:
        counts = TurnCounts({})
    traffic = {f"traffic.{n}.rou.xml": read_document(each) for n, each in enumerate(routes, 1)}
    if any(map(any, counts.volumes.values())):
        traffic[ROUTES] = route_file(counts, site.roads)
        note_traffic(site, counts, notes)
    result = Imported(
        folder=folder,
        signals=tuple(dict.fromkeys(site.roads.signal_at.values())),
        assumed=tuple(notes.assumed.sentences()),
        left_out=tuple(notes.left_out.sentences()),
        warnings=tuple(notes.suspect.sentences()),
    )
    if sheet and not traffic:
        raise InputError(f"{sheet}: none of its counts fits a turn.\n{result.remarks()}")
    # The slow work is done elsewhere, so that a kill leaves nothing in the user's folders.
    with tempfile.TemporaryDirectory(prefix="tpet-import-") as temporary:
        draft = Path(temporary)
        if traffic:
            write_scenario(site, traffic, counts, draft)
            trips = sum(len(root.findall("vehicle")) for root in traffic.values())
            simulate = trips <= MOST_SIMULATED_TRIPS if chosen.simulate is None else chosen.simulate
            traffic.clear()  # loading reads it again, and a city's takes much memory
            result = _tried(
                result, draft, counts, simulate=simulate, inputs=[path, *routes], begin=begin
            )
        else:
            header, *lines = blank_sheet(site)
            files = {NETWORK: indented(site.net), BLANK_SHEET: _csv(header, lines)}
            write_files(files, draft)
            result = replace(result, blank_sheet=folder / BLANK_SHEET)
        _deliver({file.name: file.read_bytes() for file in draft.iterdir()}, folder)
    return result


def _deliver(files: Mapping[str, bytes], folder: Path) -> None:
    for name, content in files.items():
        if (old := folder / name).exists() and old.read_bytes() != content:
            raise InputError(f"{old} would be replaced. Name a new folder with --out.")
    with new_folder(folder) as draft:
        write_files(files, draft)


def _check_folder(folder: Path, sheet: Path | None) -> None:
    """The folder of a blank sheet may take the scenario once the sheet is filled in."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        holds_sheet = sheet and sheet.resolve().parent == folder.resolve()
        if not holds_sheet or files_in(folder, ".sumocfg"):
            raise InputError(f"{folder} exists and is not an empty folder. Name a new one.")
    check_output(folder / CONFIG_FILE)


def _csv(header: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    return csv_text(header, rows).encode("utf-8-sig")  # Excel needs the mark to read UTF-8


def _tried(
    result: Imported,
    draft: Path,
    counts: TurnCounts,
    *,
    simulate: bool,
    inputs: list[Path],
    begin: Callable[[str], None],
) -> Imported:
    """Load what was written as any command would, and write down how it fares."""
    begin("Checking that SUMO loads the new scenario.")
    try:
        scenario = read_sumo(result.folder.name, draft / CONFIG_FILE, Conditions())
        reported = [] if counts.volumes else scenario.rehearse()
    except InputError as error:
        cause = str(error).removeprefix(f"{draft / CONFIG_FILE}: ").replace(f"{draft}{os.sep}", "")
        raise InputError(f"{', '.join(map(str, inputs))}: {cause}") from None
    volumes = []
    if counts.volumes:
        if simulate:
            begin("")  # the simulation tells its own progress
            logging.getLogger(__name__).info("Simulating %s.", scenario.describe_demand())
        volumes = counted_volumes(counts, draft / CONFIG_FILE if simulate else None)
        (draft / VOLUMES).write_bytes(_csv(CountedVolume._fields, volumes))
    result = replace(
        result,
        scenario=result.folder / CONFIG_FILE,
        demand=scenario.describe_demand(),
        warnings=(*result.warnings, *impossible_volumes(scenario), *reported),
        volumes=tuple(volumes),
    )
    (draft / NOTES).write_text(f"{result.remarks()}\n", encoding="utf-8")
    return result
