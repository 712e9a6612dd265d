"""Load a .sumocfg, with every file that it needs."""

import math
import zlib
from pathlib import Path

from tpet.errors import InputError, require_extra
from tpet.scenario.settings import MAX_DURATION, Conditions
from tpet.scenario.sumo.adjusting import scale_stated_speeds
from tpet.scenario.sumo.bundle import NET_FILE, Bundle
from tpet.scenario.sumo.config import DEFAULT_SEED, fit_step_length, is_on, read_config
from tpet.scenario.sumo.demand import SumoDemand
from tpet.scenario.sumo.departures import Period
from tpet.scenario.sumo.documents import seconds
from tpet.scenario.sumo.loops import read_loops
from tpet.scenario.sumo.network import SumoNetwork
from tpet.scenario.sumo.programs import read_programs
from tpet.scenario.sumo.scenario import SumoScenario, in_users_names
from tpet.scenario.sumo.state import STATE_FILE, SavedState, state_time
from tpet.scenario.sumo.vehicle_types import type_mixes
from tpet.scenario.weather import Weather, weather_named

RUN_OUT = 600  # seconds after the last departure, when the configuration gives no end
SHOWN_WARNINGS = 5


def read_sumo(name: str, path: Path, conditions: Conditions) -> SumoScenario:
    require_extra("libsumo", "sumo")
    if conditions.lane_change is not None:
        raise InputError(
            f"{path}: the lane-change setting is CityFlow's. In SUMO, vehicles change lanes as "
            "their types say. Leave it out."
        )
    weather, config = weather_named(conditions.weather), read_config(path)
    bundle = Bundle(config)
    try:
        fit_step_length(config)
        bundle.options |= config.options
        return _scenario(name, bundle, conditions, weather, config.notes)
    except InputError as error:
        raise InputError(f"{path}: {in_users_names(str(error), bundle.origins)}") from None


def _scenario(
    name: str, bundle: Bundle, conditions: Conditions, weather: Weather, notes: list[str]
) -> SumoScenario:
    options, documents = dict(bundle.options), dict(bundle.documents)
    if (saved := documents.pop(STATE_FILE, None)) is not None:
        notes += _begin_with_state(options, state_time(saved))
    period = _period(options, conditions.duration)
    adjusted, adjustments = bundle.adjust(period.begin, weather)
    scale_stated_speeds(options, weather.speed)
    state = None if saved is None else SavedState(saved, period)
    with_demand = {file: root for file, root in documents.items() if root.tag != "net"}
    demand = SumoDemand(with_demand, options, period, state)  # which refuses too much for SUMO
    warnings = bundle.check(adjusted, options, period.begin)[:SHOWN_WARNINGS]
    network = SumoNetwork(documents[NET_FILE])
    all_off = is_on(bundle.options, "tls.all-off")
    if not (programs := read_programs(documents.values(), network, all_off=all_off)):
        raise InputError(f"{NET_FILE} has no traffic light with a program.")
    duration = conditions.duration or _duration(demand, period)
    if not demand.has_vehicles(duration):
        raise InputError(f"no trip to simulate in the {duration:,} s from time {period.begin:g}.")
    notes += [f"SUMO warns: {in_users_names(text, bundle.origins)}" for text in warnings]
    seed = conditions.traffic_seed
    return SumoScenario(
        name=name,
        conditions=conditions,
        begin=period.begin,
        duration=duration,
        seed=int(options.get("seed", DEFAULT_SEED)) if seed is None else seed,
        weather=weather,
        fingerprint=bundle.fingerprint(),
        options=bundle.options,
        adjusted_options=options,
        packed_files=_packed(bundle.files),
        adjusted_files=_packed(adjusted),
        origins=bundle.origins,
        network=network,
        programs=programs,
        loops=tuple(read_loops(documents.values(), network.lanes)),
        demand=demand,
        type_mixes=frozenset(type_mixes(list(bundle.documents.values()))),
        notes=notes + adjustments + demand.notes,
    )


def _begin_with_state(options: dict[str, str], begin: float) -> list[str]:
    if seconds(options.get("load-state.offset", "0")):
        raise InputError(
            "load-state.offset: SUMO shifts a state's vehicles, but not its flows. Leave it out, "
            f"and begin at {begin:g} s."
        )
    given, options["begin"] = seconds(options.get("begin", str(begin))), str(begin)
    return [] if given == begin else [f"begin is ignored: the saved state starts at {begin:g} s."]


def _packed(files: dict[str, bytes]) -> dict[str, bytes]:
    return {name: zlib.compress(content, 1) for name, content in files.items()}


def _period(options: dict[str, str], duration: int | None) -> Period:
    begin, given = seconds(options.get("begin", "0")), seconds(options.get("end", "-1"))
    if 0 <= given <= begin:
        raise InputError(f"the end time, {given:g}, is not after the begin time, {begin:g}.")
    end = given if given >= 0 else None
    return Period(begin, end, horizon=begin + duration if duration else end)


def _duration(demand: SumoDemand, period: Period) -> int:
    end = period.end
    duration = math.ceil(demand.last_departure() + RUN_OUT if end is None else end - period.begin)
    if duration > MAX_DURATION:
        raise InputError(f"{duration:,} s is over the limit of {MAX_DURATION:,} s. Set a duration.")
    return duration
