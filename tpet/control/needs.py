"""Which parts of the work on the facts are needed, for what is read."""

from tpet.control.records import Needs
from tpet.control.viewing import Reads
from tpet.control.vocabulary import JUNCTION_FACTS

_LINKS = {"room", "blocked", "giving_way"}
_PRESSURES = {
    "pressure", "efficient_pressure", "downstream_queue", "congestion", "is_dominant",
    "top_pressure", "dominant_flow",
}  # fmt: skip
_EMPTY_LANES = {"arrival_rate", "opened", "green"}
_CROSSINGS = {
    "servable", "servable_soon", "servable_later", "left_behind", "delay_saved",
    "cut_off", "cut_off_soon", "cut_off_later",
}  # fmt: skip
_REDS = {"time_red", "starvation_risk"}
_PLAIN = {
    "queue", "vehicles", "longest_queue", "approaching", "total_wait", "longest_wait", "stalled",
    "queue_urgency", "imbalance", "time_green", "horizon", "is_current", "is_next", "is_legal",
    "index", "axis", "min_green", "max_green", "time", "interval", "headway", "current", "memory",
    "phases", "lanes", "services", "changes", "expected", "turn", "length", "speed_limit",
    "distance", "speed", "wait", "arrival", "share", "kind", "can_stop", "value",
    "lane", "gives_way", "yields_to", "seconds", "duration", "allowed",
}  # fmt: skip
# Any other name needs all the work, so a new fact is right before it is listed here.
_LISTED = _LINKS | _PRESSURES | _EMPTY_LANES | _CROSSINGS | _REDS | _PLAIN
_SUMMED_UP = JUNCTION_FACTS.keys() - {"time_green", "horizon"}


def needs_of(*readers: Reads | None) -> Needs:
    """A reader of None may read anything."""
    known = [reads for reads in readers if reads is not None]
    names = {name for reads in known for own in reads.values() for name in own}
    if len(known) < len(readers) or not names <= _LISTED:
        return Needs()
    of_junctions = {name for reads in known for name in reads.get("junction", ())}
    return Needs(
        everywhere=False,
        empty_lanes=bool(names & _EMPTY_LANES),
        crossings=bool(names & _CROSSINGS),
        links=bool(names & (_LINKS | _PRESSURES)),
        pressures=bool(names & _PRESSURES),
        reds=bool(names & _REDS),
        junctions=bool(of_junctions & _SUMMED_UP) or "is_dominant" in names,
    )
