"""What a user should know about a CityFlow scenario that loads but looks wrong."""

from tpet.scenario.cityflow.demand import Demand
from tpet.scenario.cityflow.network import Network
from tpet.scenario.cityflow.phases import find_clearances, junction_plan
from tpet.scenario.cityflow.routing import Router
from tpet.scenario.plans.plan import LONGEST_INTERGREEN, PlanCycle, long_clearances
from tpet.scenario.settings import DEFAULT_CLEARANCE

CAR_LENGTH = 5.0


def _count(number: int, noun: str, plural: str | None = None) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {plural or noun + 's'}"


def _some(names: list[str]) -> str:
    return ", ".join(names[:3]) + (", ..." if len(names) > 3 else "")


def in_demand(demand: Demand, network: Network) -> list[str]:
    found = []
    invalid = demand.trips["entry"][~demand.is_valid()].tolist()
    if invalid:
        entries = _count(len(invalid), "flow entry", "flow entries")
        places = _some([f"[{entry}]" for entry in sorted(invalid)])
        found.append(f"Dropped for an invalid route (one road, or no path): {entries} ({places}).")
    can_strand = Router(network).can_strand(demand.routes)
    at_risk = int(can_strand[demand.trips["route"]].sum())
    if at_risk:
        found.append(
            f"{_count(at_risk, 'trip')} can be stranded, on a lane with no link that continues the "
            "route. A stranded vehicle blocks its lane for good."
        )
    if demand.late_trips:
        found.append(
            f"{_count(demand.late_trips, 'trip')} would depart after the episode ends at "
            f"{demand.duration:,} s. A longer --duration includes them."
        )
    return found


def _stands_idle(plan: PlanCycle) -> bool:
    return sum(not row.in_change for row in plan.rows) > len(plan.greens)


def in_network(network: Network) -> list[str]:
    signals = [network.junctions[number] for number in network.signals()]
    plans = {j.id: junction_plan(j) for j in signals}
    controlled = [j for j in signals if len(plans[j.id].places()) > 1]
    one_choice = [j.id for j in signals if len(plans[j.id].places()) < 2]
    idle = [j.id for j in controlled if _stands_idle(plans[j.id])]
    slow = [j.id for j in controlled if any(long_clearances(plans[j.id]))]
    uncleared = [j.id for j in controlled if not find_clearances(j)]
    never_green = [
        j.id
        for j in network.junctions
        if len({link for phase in j.phases for link in phase.links}) < len(j.road_links)
    ]
    unlisted = [
        j.id for j in network.junctions if {link.end for link in j.road_links} - set(j.exits)
    ]
    ends = {j.id for j in signals}
    short = [
        road.id
        for road in network.roads
        if network.junctions[road.end].id in ends
        and min(network.lanes[lane].length for lane in road.lanes) < CAR_LENGTH
    ]
    notes = (
        (one_choice, "signal", "Left on the file's plan, with only one real green"),
        (uncleared, "signal", f"No clearance in the file, so {DEFAULT_CLEARANCE} s by default"),
        (idle, "signal", "A long light phase that lets nothing go, and is skipped"),
        (slow, "signal", f"A suspiciously long clearance, of over {LONGEST_INTERGREEN:g} s"),
        (never_green, "junction", "A road link that no phase makes green"),
        (unlisted, "junction", 'An exit that "roads" leaves out, so that no route can take it'),
        (short, "road", "An approach shorter than a car, where vehicles may overrun a red"),
    )
    found = [
        f"{note}: {_count(len(names), noun)} ({_some(names)})."
        for names, noun, note in notes
        if names
    ]
    if not controlled:
        found.append("No signal has two greens to choose from, so a policy changes nothing.")
    return found
