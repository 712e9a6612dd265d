"""Build the network, signals, detectors and counts of a UTDF file."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path
from xml.etree.ElementTree import Element

from tpet.errors import InputError
from tpet.scenario.importing.remarks import ImportNotes
from tpet.scenario.importing.roads import NamedMovement, RoadMap, add, netconvert
from tpet.scenario.importing.sites import ImportedSite, named_movements
from tpet.scenario.importing.synchro.detectors import call_zones, detector_file, detectors_of
from tpet.scenario.importing.synchro.fixed import fixed_program
from tpet.scenario.importing.synchro.junctions import UtdfMap, UtdfTurn, chosen_signals
from tpet.scenario.importing.synchro.lights import PhaseLights
from tpet.scenario.importing.synchro.nema import nema_program
from tpet.scenario.importing.synchro.plain import PlainNetwork
from tpet.scenario.importing.synchro.records import UtdfFile
from tpet.scenario.importing.synchro.timing import PRETIMED, TimingPlan, shared_controllers
from tpet.scenario.importing.trips import STANDING_GAP, USUAL_HEAVY_SHARE, TurnCounts
from tpet.scenario.sumo.documents import xml_bytes
from tpet.scenario.sumo.network import SumoNetwork

UNREAD = {
    "peds": "Pedestrians and their crossings, at",
    "bicycles": "Bicycles, at",
    "busstops": "Bus stops, at",
    "midblock": "The stated shares of mid-block traffic, which follow from the counts instead, at",
    "detectdelay1": "Detectors' delays, at",
    "switchphase": "Detectors' switch phases, at",
}


def read_utdf(path: Path, only: Collection[str], notes: ImportNotes) -> ImportedSite:
    file = UtdfFile(path)
    streets, controllers = UtdfMap(file, notes), shared_controllers(file)
    if not (signals := streets.signals()):
        raise InputError(f"{path}: it has no signal with a link.")
    if file.may_be_cut_off:
        notes.suspect.add("The file may be cut off: it ends before all of its timing is given")
    if only:
        chosen = {controllers.get(node, node) for node in chosen_signals(signals, only)}
        streets.keep_only([node for node in signals if controllers.get(node, node) in chosen])
    if not file.settings.text("metric"):
        notes.assumed.add("The file does not state its units, so they are feet and miles an hour")
    for turn in streets.turns():
        for record in filter(turn.value, UNREAD):
            notes.left_out.add(UNREAD[record], str(turn.node))
    for node in streets.signals():
        if node in controllers:
            place = f"{node} under {controllers[node]}"
            notes.assumed.add("Junctions on one controller are one signal", place)
    plain = PlainNetwork(streets, controllers, notes)
    turns = {plain.roads_of(turn): turn for turn in streets.turns()}
    net = _with_programs(plain, file, turns, notes)
    roads = RoadMap(net)
    movements = {
        NamedMovement(str(turn.node), turn.name, way): turn
        for way, turn in turns.items()
        if way[1] in roads.turns[way[0]]
    }
    lengths = {lane.attrib["id"]: float(lane.attrib["length"]) for lane in net.iter("lane")}
    signalled = [turn for each, turn in movements.items() if each.signal in roads.signal_at]
    bare = sorted(roads.signal_at.keys() - {each.signal for each in movements}, key=int)
    if bare:
        notes.assumed.add("The file lists no lanes, so netconvert chose the turns, at", *bare)
    return ImportedSite(
        net=net,
        roads=roads,
        movements=[*movements, *named_movements(roads, {name: {name} for name in bare})],
        counts=_counts(file, movements, notes),
        detectors=detector_file(signalled, file.metres, plain, lengths, notes),
    )


def _counts(
    file: UtdfFile, turns: Mapping[NamedMovement, UtdfTurn], notes: ImportNotes
) -> TurnCounts:
    counted = {turn.node for turn in turns.values() if turn.value("volume")}
    usual_share = 100 * file.settings.amount("hv", usual=USUAL_HEAVY_SHARE)
    if counted:
        notes.assumed.add("Volumes have their growth factor, and are spread evenly over the hour")
    car, truck = (
        max(2 * STANDING_GAP, file.settings.amount(record) * file.metres or usual)
        for record, usual in zip(("vehlength", "heavyvehlength"), TurnCounts({}).spacings)
    )
    return TurnCounts(
        volumes={
            movement: [turn.value("volume") * turn.value("growth", usual=100) / 100]
            for movement, turn in turns.items()
            if turn.node in counted
        },
        heavy_shares={
            m: turn.value("heavyvehicles", usual_share) / 100 for m, turn in turns.items()
        },
        spacings=(car, truck),
    )


def _with_programs(
    plain: PlainNetwork,
    file: UtdfFile,
    turns: Mapping[tuple[str, str], UtdfTurn],
    notes: ImportNotes,
) -> Element:
    """Build the network twice: who gives way to whom depends on lights that need its conflicts."""
    first = netconvert(plain.inputs(), "--no-turnarounds")
    network, letters = SumoNetwork(first), defaultdict[str, dict[int, dict[str, str]]](dict)
    for way in (each.attrib for each in first.iterfind("connection[@tl]")):
        letters[way["tl"]][int(way["linkIndex"])] = way
    programs, stand_ins = {}, Element("tlLogics")
    for signal in sorted(letters, key=int):
        ways = [way for _, way in sorted(letters[signal].items())]
        try:
            if not file.records("phases", int(signal)).rows:
                raise InputError("the file has none")
            plan = TimingPlan(file, int(signal), notes)
            if not all((way["from"], way["to"]) in turns for way in ways):
                raise InputError("the file gives its turns no phases")
        except InputError as error:
            cause = str(error).rstrip(".")
            notes.assumed.add(f"SUMO's own actuated timing is used, as {cause}, at", signal)
            continue
        governed = [turns[way["from"], way["to"]] for way in ways]
        lights = PhaseLights(plan, governed, network.foes(signal, len(ways)), notes)
        programs[signal] = _program(plan, lights, file.metres, notes)
        # netconvert looks at one row at a time, so it is shown every pair of phases as a row.
        logic = add(stand_ins, "tlLogic", {"id": signal, "type": "static", "programID": 0})
        for state in lights.together():
            add(logic, "phase", {"duration": 1, "state": state})
        for way in ways:
            kept = "from", "to", "fromLane", "toLane", "tl", "linkIndex"
            add(stand_ins, "connection", {key: way[key] for key in kept})
    net = netconvert(plain.inputs() | {"tllogic-files": xml_bytes(stand_ins)}, "--no-turnarounds")
    net[:] = [programs.get(e.attrib["id"], e) if e.tag == "tlLogic" else e for e in net]
    return net


def _program(plan: TimingPlan, lights: PhaseLights, metres: float, notes: ImportNotes) -> Element:
    if plan.control == PRETIMED:
        return fixed_program(plan, lights)
    try:
        logic = nema_program(plan, lights, call_zones(lights.turns, metres), notes)
    except InputError as error:
        notes.assumed.add(f"The signal runs its splits as fixed times, as {error}, at", plan.id)
        return fixed_program(plan, lights)
    notes.assumed.add("Actuated signals' minimum greens, yellows and all-reds are rounded up")
    if not any(detectors_of(turn, metres) for turn in lights.turns):
        remark = "The file has no detectors, so the controller has SUMO's at the stop lines, at"
        notes.assumed.add(remark, plan.id)
    if any(
        one is not other and not one.can_run_with(other) and ("G", "G") in zip(shown, also)
        for one, shown in lights.of.items()
        for other, also in lights.of.items()
    ):
        notes.assumed.add("Overlaps stop between their phases, at", plan.id)
    return logic
