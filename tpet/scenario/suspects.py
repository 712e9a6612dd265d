"""What a user should know about a CityFlow scenario that loads but looks wrong."""

from collections import Counter

from tpet.scenario.demand import Demand
from tpet.scenario.network import Network
from tpet.scenario.phases import find_choices, find_clearances
from tpet.scenario.routing import Router
from tpet.scenario.rules import DEFAULT_CLEARANCE


def _some(names: list[str]) -> str:
    return ", ".join(names[:3]) + (", ..." if len(names) > 3 else "")


def in_demand(demand: Demand, network: Network) -> list[str]:
    found = []
    invalid = demand.trips["entry"][~demand.is_valid()].tolist()
    if invalid:
        found.append(
            f"{len(invalid):,} flow entries have an invalid route (one road, or no path) and are "
            f"dropped: {_some([f'[{entry}]' for entry in invalid])}."
        )
    router, at_risk = Router(network), 0
    for route, trips in Counter(demand.trips["route"].tolist()).items():
        roads = demand.routes[route]
        if roads and any(router.path(roads, lane).stranded for lane in router.first_lanes(roads)):
            at_risk += trips
    if at_risk:
        found.append(
            f"{at_risk:,} trips can be stranded, on a lane with no link that continues their "
            "route. They block that lane for good."
        )
    if demand.late_entries:
        found.append(
            f"{demand.late_entries:,} flow entries have demand that departs after the episode "
            f"ends at {demand.duration:,} s. Set --duration to include it."
        )
    return found


def in_signals(network: Network) -> list[str]:
    signals = [network.junctions[number] for number in network.signals()]
    one_choice = [j.id for j in signals if len(find_choices(j.phases)) < 2]
    uncleared = [j.id for j in signals if j.id not in one_choice and not find_clearances(j.phases)]
    never_green = [
        j.id
        for j in network.junctions
        if len({link for phase in j.phases for link in phase.links}) < len(j.road_links)
    ]
    notes = (
        (one_choice, "signals have only one real green, and keep their own plan"),
        (uncleared, f"signals have no clearance in the file; it defaults to {DEFAULT_CLEARANCE} s"),
        (never_green, "junctions have a road link that no phase makes green"),
    )
    return [f"{len(names)} {note}: {_some(names)}." for names, note in notes if names]
