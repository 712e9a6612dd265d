"""Find and load a scenario, however the user named it."""

import os
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

from tpet.backends import BACKENDS, Backend
from tpet.errors import InputError, nearest
from tpet.files import read_bytes, read_toml, validate, without_collecting
from tpet.folders import files_in
from tpet.patience import telling_progress
from tpet.scenario.base import Scenario
from tpet.scenario.catalogue import catalogue, download, in_data_dir
from tpet.scenario.cityflow.config import pass_over_config, read_config
from tpet.scenario.cityflow.scenario import SourceFile, read_cityflow
from tpet.scenario.generator import GridSpec, generated_specs
from tpet.scenario.settings import Conditions
from tpet.settings import changed, with_values

DEFAULT_SCENARIO = "grid"
AS_IN_FILES = Conditions()
SUMO_ENDINGS = (".sumocfg", ".sumo.cfg", ".xml", ".xml.gz")
IMPORTED_ENDINGS = (".csv", ".xlsx", ".osm", ".osm.xml", ".osm.gz", ".osm.xml.gz")


def open_scenario(
    source: str | Path,
    conditions: Conditions = AS_IN_FILES,
    called: str | None = None,
    backend: str | None = None,
) -> Scenario:
    """Load a catalogue name, a folder, a CityFlow config, a generator spec or a .sumocfg.

    A generated scenario is built in the format that `backend` takes.
    """
    name, path = str(source), Path(os.path.expanduser(source))
    if not (path.is_file() or _holds_scenario(path)):
        if path.name == name and (folder := in_data_dir(name)):
            path = folder
        elif name in generated_specs():
            return generate(name, generated_specs()[name], conditions, backend)
        elif name in catalogue():
            path = download(name)
        elif not path.exists():
            hint = nearest(name, [*catalogue(), *generated_specs()])
            raise InputError(f"{name!r} is not a file, a folder or a known scenario. {hint}")
    if path.is_file() and path.suffix.lower() == ".toml":
        return generate(path.stem, read_spec(path), conditions, backend)
    return _from_folder(path, conditions) if path.is_dir() else _from_file(path, conditions, called)


def read_spec(path: Path) -> GridSpec:
    if not (keys := read_toml(path)):
        raise InputError(f"{path}: the spec is empty.")
    return validate(GridSpec, keys, path)


@without_collecting()
def generate(
    name: str, spec: GridSpec, conditions: Conditions = AS_IN_FILES, backend: str | None = None
) -> Scenario:
    generator = BACKENDS[backend].generator if backend else Backend.generator
    scenario: Scenario = resolve_name(generator)(name, spec, conditions)
    return scenario


def _holds_scenario(folder: Path) -> bool:
    cityflow = files_in(folder, ".json").keys() & {"roadnet", "config"}
    return bool(cityflow or files_in(folder, ".sumocfg"))


def _source(path: Path) -> SourceFile:
    return SourceFile(str(path), read_bytes(path))


def _from_folder(folder: Path, conditions: Conditions) -> Scenario:
    name, found = folder.resolve().name, files_in(folder, ".json")
    sumo_configs = list(files_in(folder, ".sumocfg").values())
    if "config" in found and not (sumo_configs or found.keys() >= {"roadnet", "flow"}):
        return _from_config(name, found["config"], conditions)
    if "roadnet" in found:
        roadnet, flow = found["roadnet"], found.get("flow", folder / "flow.json")
        notes = pass_over_config(found["config"], roadnet, flow) if "config" in found else []
        scenario = read_cityflow(name, _source(roadnet), _source(flow), conditions)
        return replace(scenario, notes=tuple(notes))
    if len(sumo_configs) == 1:
        return _from_sumo(name, sumo_configs[0], conditions)
    raise InputError(
        f"{folder}: a scenario folder holds roadnet.json and flow.json, a config.json, or one "
        ".sumocfg. For files with other names, give the config file itself. For a Synchro file "
        "or a map, use `tpet datasets import`."
    )


def _from_sumo(name: str, path: Path, conditions: Conditions) -> Scenario:
    from tpet.scenario.sumo.reading import read_sumo

    with telling_progress(lambda: f"Loading {name}, and checking its files in SUMO."):
        return read_sumo(name, path, conditions)


def _from_file(path: Path, conditions: Conditions, called: str | None) -> Scenario:
    if path.name.lower().endswith(IMPORTED_ENDINGS):
        raise InputError(f"{path} is not a scenario yet. Make one with `tpet datasets import`.")
    if path.name.lower().endswith(SUMO_ENDINGS):
        return _from_sumo(called or path.stem, path, conditions)
    name = called or (path.resolve().parent.name if path.stem == "config" else path.stem)
    return _from_config(name, path, conditions)


def _from_config(name: str, path: Path, conditions: Conditions) -> Scenario:
    config = read_config(path)
    from_file = {"traffic_seed": config.seed, "lane_change": config.lane_change}
    conditions = with_values(conditions, from_file | changed(conditions))
    scenario = read_cityflow(name, _source(config.roadnet), _source(config.flow), conditions)
    return replace(scenario, notes=tuple(config.notes))
