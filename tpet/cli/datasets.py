from collections import defaultdict
from signal import SIGTERM, default_int_handler
from signal import signal as handle_signal
from typing import TYPE_CHECKING, Any

import click

import tpet
from tpet.api.settings import CheckSettings
from tpet.cli.options import SCENARIO_HELP, Group, json_option, with_settings
from tpet.cli.terminal import say, show_json, show_table
from tpet.scenario.settings import GenerateSettings, ImportSettings

if TYPE_CHECKING:
    from tpet.api.importing import Imported

GOOD_GEH = 5
SHOWN_VOLUMES = 300  # beyond that, only the movements that fit badly


@click.group(cls=Group, invoke_without_command=True)
@json_option
def datasets(json: bool) -> None:
    """List, check, import and generate scenarios."""
    if (context := click.get_current_context()).invoked_subcommand is None:
        context.invoke(list_all, json=json)


@datasets.command("list")
@json_option
def list_all(json: bool) -> None:
    """List the scenarios that have a name."""
    from tpet.report.tables import Table

    found = tpet.list_scenarios()
    if json:
        show_json({"scenarios": found})
        return
    note = "A public one is read from $TPET_DATA_DIR/NAME/, or else downloaded on first use."
    show_table(Table("Scenarios", list(found[0]), [list(e.values()) for e in found], [note]), 4)


@with_settings(CheckSettings)
@datasets.command(epilog=SCENARIO_HELP)
@click.argument("scenario")
@json_option
def check(scenario: str, json: bool, **settings: Any) -> None:
    """Show what was understood of a scenario, and anything suspect. It fetches it if need be."""
    from tpet.report.tables import Table

    found = tpet.check_scenario(scenario, **settings)
    if json:
        show_json(found)
        return
    signals = found["signals"]
    red = found["max_red"]
    say(f"{found['scenario']}: {len(signals):,} signal(s), {found['lanes']:,} lanes", "bold")
    say(f"Demand: {found['demand']}.")
    limit = f"a longest red of {red} s" if red else "no longest red"
    say(f"Protocol: {found['protocol']}, with a decision every {found['interval']} s and {limit}.")
    say(found["paper_protocol"])
    alike = defaultdict(list)
    for signal in signals:
        greens = tuple(tuple(green.values()) for green in signal["greens"])
        rings = tuple(tuple(phase.values()) for phase in signal["ring_phases"])
        alike[signal["turns"] if greens else "", greens, rings].append(signal["id"])
    for (turns, greens, rings), names in alike.items():
        say()
        if not greens:
            say(f"On their own plan: {', '.join(names)}")
            continue
        rows = list(map(_cells, greens))
        header = "file phase", "lights", "clearance", "min green", "max green"
        show_table(Table(", ".join(names), header, [*rows, ["turns", turns, "", "", ""]]), 2)
        if rings:
            titles = "phase", "lights", "side", "min green", "max green", "with walk", "recall"
            show_table(Table("Each phase of the dual ring", titles, list(map(_cells, rings))), 2)
    say()
    if found["warnings"]:
        say("\n".join(found["warnings"]), "yellow")
    else:
        say("Nothing looks suspect.")


def _cells(values: tuple[object, ...]) -> list[str]:
    words: dict[object, str] = {"None": "none", "True": "yes", "False": "no"}
    return [words.get(str(value), str(value)) for value in values]


@with_settings(GenerateSettings)
@datasets.command()
@click.argument("folder")
def generate(folder: str, **settings: Any) -> None:
    """Write a grid or an arterial as CityFlow files."""
    say(f"Wrote {folder}: {tpet.generate_scenario(folder, **settings)}.")


@with_settings(ImportSettings)
@datasets.command("import")
@click.argument("file")
@click.option("--out", required=True, metavar="FOLDER", help="A new folder for the scenario.")
@json_option
def import_file(file: str, out: str, json: bool, **settings: Any) -> None:
    """Make a SUMO scenario of a Synchro UTDF file, an OpenStreetMap extract or a .net.xml."""
    usual = handle_signal(SIGTERM, default_int_handler)  # so `kill` stops SUMO too, as Ctrl-C does
    try:
        found = tpet.import_scenario(file, out, **settings)
    finally:
        handle_signal(SIGTERM, usual)
    if json:
        show_json(vars(found) | {"volumes": [each._asdict() for each in found.volumes]})
        return
    if is_simulated := any(each.geh is not None for each in found.volumes):
        _show_volumes(found)
    if remarks := found.remarks():
        say(f"{remarks}\n")
    wrote = f"Wrote {found.folder}: {len(found.signals):,} signal(s)"
    if found.blank_sheet:
        say(f"{wrote}, but no traffic.", "bold")
        say(f"Fill in {found.blank_sheet}, and import again with --counts {found.blank_sheet}.")
    else:
        say(f"{wrote}, and {found.demand}.", "bold")
    if found.volumes and not is_simulated:
        say(
            "It was not simulated, so volumes.csv has only the counts. To set them against SUMO's "
            "volumes, import with --simulate, which takes minutes for a city, or with --only."
        )


def _show_volumes(found: "Imported") -> None:
    from tpet.report.tables import Table

    used = [each for each in found.volumes if each.counted or each.simulated]
    poor = [each for each in used if (each.geh or 0) >= GOOD_GEH]
    notes = [f"{len(used) - len(poor):,} of {len(used):,} movements have a GEH below {GOOD_GEH}."]
    if len(used) > SHOWN_VOLUMES:
        used, notes = poor, [f"{notes[0]} Only the others are shown, and volumes.csv has all."]
    rows = [[e.signal, e.movement, str(e.counted), str(e.simulated), str(e.geh)] for e in used]
    header = "signal", "movement", "counted", "simulated", "GEH"
    show_table(Table("Volumes under the signals' own control", header, rows, notes), 2)
    say()
