"""Find and load a scenario, however the user named it."""

import json
from pathlib import Path

from tpet.errors import InputError, nearest
from tpet.scenario.base import Conditions, Scenario
from tpet.scenario.catalogue import catalogue, download, in_data_dir
from tpet.scenario.cityflow import CityFlowScenario, SourceFile, read_cityflow
from tpet.scenario.files import parse_json, parse_toml, read_bytes, read_text, validate
from tpet.scenario.generator import GridSpec, generate_flow, generate_roadnet, generated_specs
from tpet.scenario.schema import Config

DEFAULT_SCENARIO = "grid"
AS_IN_FILES = Conditions()


def open_scenario(
    source: str | Path, conditions: Conditions = AS_IN_FILES, called: str | None = None
) -> Scenario:
    """Load a catalogue name, a folder, a CityFlow config, a generator spec or a .sumocfg."""
    name, path = str(source), Path(source)
    if not (path.is_file() or _holds_scenario(path)):
        if folder := in_data_dir(name):
            path = folder
        elif name in generated_specs():
            return generate(name, generated_specs()[name], conditions)
        elif name in catalogue():
            path = download(name)
        elif not path.exists():
            hint = nearest(name, [*catalogue(), *generated_specs()])
            raise InputError(f"{name!r} is not a file, a folder or a known scenario. {hint}")
    return _from_folder(path, conditions) if path.is_dir() else _from_file(path, conditions, called)


def generate(name: str, spec: GridSpec, conditions: Conditions = AS_IN_FILES) -> CityFlowScenario:
    roadnet = SourceFile(name, json.dumps(generate_roadnet(spec)).encode())
    flow = SourceFile(name, json.dumps(generate_flow(spec)).encode())
    return read_cityflow(name, roadnet, flow, _or_else(conditions, duration=spec.duration))


def _or_else(conditions: Conditions, **from_file: object) -> Conditions:
    return conditions.model_copy(update=from_file | conditions.model_dump(exclude_none=True))


def _holds_scenario(folder: Path) -> bool:
    return (folder / "roadnet.json").exists() or any(folder.glob("*.sumocfg"))


def _source(path: Path) -> SourceFile:
    return SourceFile(str(path), read_bytes(path))


def _from_folder(folder: Path, conditions: Conditions) -> Scenario:
    name, configs = folder.resolve().name, sorted(folder.glob("*.sumocfg"))
    if (folder / "roadnet.json").exists():
        files = _source(folder / "roadnet.json"), _source(folder / "flow.json")
        return read_cityflow(name, *files, conditions)
    if len(configs) == 1:
        return _from_sumo(name, configs[0], conditions)
    raise InputError(
        f"{folder}: a scenario folder holds roadnet.json and flow.json, or one .sumocfg. "
        "For files with other names, give the config file itself."
    )


def _from_sumo(name: str, path: Path, conditions: Conditions) -> Scenario:
    from tpet.scenario.sumo.reading import read_sumo

    return read_sumo(name, path, conditions)


def _from_file(path: Path, conditions: Conditions, called: str | None) -> Scenario:
    if path.suffix.lower() == ".sumocfg":
        return _from_sumo(called or path.stem, path, conditions)
    if path.suffix.lower() == ".toml":
        spec = validate(GridSpec, parse_toml(read_text(path), path), path)
        return generate(path.stem, spec, conditions)
    data = parse_json(read_bytes(path), path)
    if isinstance(data, list) or (isinstance(data, dict) and "roads" in data):
        raise InputError(f"{path}: a roadnet or flow file. Give its folder, or a config file.")
    config = validate(Config, data, path)
    if config.get("interval", 1) != 1:
        raise InputError(
            f"{path}: interval: TPET simulates steps of 1 s, not {config['interval']:g} s. "
            'Set "interval" to 1.'
        )
    conditions = _or_else(
        conditions,
        traffic_seed=config.get("seed", 0) % 2**32,
        lane_change=config.get("laneChange", False),
    )
    roadnet = _locate(path, config.get("dir", ""), config["roadnetFile"])
    flow = _locate(path, config.get("dir", ""), config["flowFile"])
    name = called or (path.resolve().parent.name if path.stem == "config" else path.stem)
    return read_cityflow(name, _source(roadnet), _source(flow), conditions)


def _locate(config: Path, folder: str, file: str) -> Path:
    """Find a file that a config names, relative to a working directory that we do not know.

    That directory is usually the config's own or one above it. Those come before the current
    one, so that the result does not depend on where TPET is started.
    """
    folder, file = folder.replace("\\", "/"), file.replace("\\", "/")
    bases = [*config.resolve().parents, Path.cwd()]
    places = [base / name for base in bases for name in (folder + file, Path(folder, file))]
    for place in [*places, config.parent / file]:
        if place.is_file():
            return place
    raise InputError(
        f"{config}: cannot find {folder + file!r} from its folder, from any folder above that, "
        "or from the current one."
    )
