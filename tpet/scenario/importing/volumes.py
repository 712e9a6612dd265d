"""Set the counts against what the lanes can carry, and against what SUMO serves."""

import math
import re
import tempfile
from collections import Counter
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from tpet.patience import telling_progress
from tpet.scenario.importing.trips import HOUR, MOST_A_LANE, UNDER_WAY, TurnCounts
from tpet.scenario.sumo.departures import Period, split_file
from tpet.scenario.sumo.documents import is_route_file
from tpet.scenario.sumo.scenario import SumoScenario
from tpet.scenario.sumo.tools import run_tool

SHORTEST_JUDGED = 900  # seconds, since a few vehicles in a short episode prove nothing
ARRIVAL, TAIL_BYTES = re.compile(rb' arrival="(\d+)\.'), 1 << 16


class CountedVolume(NamedTuple):
    """A movement's vehicles over the whole episode."""

    signal: str
    movement: str  # such as NBL
    approach: str  # the roads before and after, as in the results by movement
    to: str
    counted: int
    simulated: int | None
    geh: float | None


def geh(counted: float, simulated: float) -> float:
    """Compare two hourly volumes."""
    return math.sqrt(2 * (simulated - counted) ** 2 / (simulated + counted or 1))


def counted_volumes(counts: TurnCounts, config: Path | None) -> list[CountedVolume]:
    """With a configuration, plain SUMO plays it under the signals' own programs."""
    served = _served(config, counts) if config else None
    hours, rows = counts.duration / HOUR, []
    for (signal, name, roads), volumes in counts.volumes.items():
        row = CountedVolume(signal, name, roads[0], roads[-1], round(sum(volumes)), None, None)
        if served is not None:
            fit = round(geh(row.counted / hours, served[roads] / hours), 1)
            row = row._replace(simulated=served[roads], geh=fit)
        rows.append(row)
    return rows


def _how_far(output: Path, duration: int) -> str:
    """SUMO writes each trip as it ends."""
    with suppress(FileNotFoundError), output.open("rb") as file:
        file.seek(max(0, output.stat().st_size - TAIL_BYTES))
        if times := ARRIVAL.findall(file.read()):
            return f"Simulated {int(times[-1]):,} of {duration:,} s."
    return ""


def _served(config: Path, counts: TurnCounts) -> Counter[tuple[str, ...]]:
    served, lengths = Counter[tuple[str, ...]](), {len(each.roads) for each in counts.volumes}
    with tempfile.TemporaryDirectory(prefix="tpet-import-") as folder:
        output = Path(folder, "driven.xml")
        details = "--vehroute-output.exit-times", "--vehroute-output.write-unfinished"
        quiet = "--no-warnings", "--no-step-log"
        arguments = "-c", config.name, f"--vehroute-output={output}", *details, *quiet
        with telling_progress(lambda: _how_far(output, counts.duration)):
            run_tool("sumo", *arguments, folder=config.parent)
        for _, element in ElementTree.iterparse(output):
            if element.tag == "route":
                left = sum(
                    not time.startswith("-") for time in element.get("exitTimes", "").split()
                )
                roads = element.attrib["edges"].split()[: left + 1]
                for length in lengths:
                    served.update(zip(*(roads[step:] for step in range(length))))
            element.clear()
    return served


def impossible_volumes(scenario: SumoScenario) -> list[str]:
    """Name each movement that has more traffic than its lanes could pass in one long green."""
    volumes = Counter[tuple[str, str]]()
    for route, trips in _trips_by_route(scenario).items():
        for turn in pairwise(route.split()):
            volumes[turn] += trips
    hours = max(scenario.duration, SHORTEST_JUDGED) / HOUR
    return [
        f"Signal {m.signal!r}: the volume {m.direction} {m.turn}, from road {m.approach!r}, is "
        f"impossible: {hourly:,.0f} vehicles an hour on {len(m.lanes)} lane(s). A lane passes at "
        f"most about {MOST_A_LANE:,}, even if it is always green. Check the count."
        for m in scenario.streets().movements
        if (hourly := volumes[m.approach, m.to] / hours) > MOST_A_LANE * len(m.lanes)
    ]


def _trips_by_route(scenario: SumoScenario) -> Counter[str]:
    """Count the trips whose roads the files spell out. The others are routed as they depart."""
    begin, end = scenario.begin, scenario.begin + scenario.duration
    named, trips = dict[str, str](), Counter[str]()
    for name, content in scenario.episode_files(None, None).items():
        if not (is_route_file(name) or name.startswith("additional-files")):
            continue
        root = ElementTree.fromstring(content)
        named |= {r.attrib["id"]: r.get("edges", "") for r in root.iterfind(".//route[@id]")}
        for each in split_file(root)[1]:
            own = each.element.find("route")
            route = named.get(each.element.get("route", "")) if own is None else own.get("edges")
            if route and not each.id.startswith(UNDER_WAY):
                trips[route] += each.timing(Period(begin, end, end), begin).between(begin, end)
    return trips
