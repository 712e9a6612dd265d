"""Which parts of the work on the facts are needed, for what is read."""

from tpet.control.records import Needs
from tpet.control.viewing import Reads
from tpet.control.vocabulary import JUNCTION_FACTS

CROSSINGS = {
    "servable", "servable_soon", "servable_later", "left_behind", "delay_saved",
    "cut_off", "cut_off_soon", "cut_off_later",
}  # fmt: skip
PRESSURES = {
    "pressure", "efficient_pressure", "downstream_queue", "congestion", "is_dominant",
    "top_pressure", "dominant_flow",
}  # fmt: skip
SUMMED_UP = JUNCTION_FACTS.keys() - {"time_green", "horizon"}


def needs_of(*readers: Reads | None) -> Needs:
    """A reader of None may read anything."""
    if None in readers:
        return Needs()

    def read_of(entity: str) -> set[str]:
        return {name for reads in readers if reads for name in reads.get(entity, ())}

    phase, junction, lane = map(read_of, ("phase", "junction", "lane"))
    names = phase | junction
    if "neighbours" in junction or phase & {"incoming", "downstream_green"}:
        return Needs()
    return Needs(
        everywhere=False,
        empty_lanes=bool(phase & {"arrival_rate", "opened"} or lane & {"arrival_rate", "green"}),
        crossings=bool(phase & CROSSINGS),
        links=bool(names & PRESSURES or (phase | lane) & {"room", "blocked", "giving_way"}),
        pressures=bool(names & PRESSURES),
        reds=bool(phase & {"time_red", "starvation_risk"}),
        junctions=bool(junction & SUMMED_UP or "is_dominant" in phase),
    )
