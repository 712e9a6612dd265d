"""Seeded SUMO programs of the kinds that cities write, each on a junction of its own."""

import random
from itertools import groupby
from typing import NamedTuple
from xml.etree.ElementTree import parse

from tpet.scenario.sumo.tools import run_tool

ARMS = {"n": (0, 90), "e": (90, 0), "s": (0, -90), "w": (-90, 0)}
FEATURES = (
    "split greens",
    "unreached rows",
    "staggered starts and ends",
    "uneven intergreens",
    "fractional intergreens",
    "leading and lagging turns",
    "leading walks",
    "red-yellow",
    "long cycle",
)
TICKS = 2  # in a second
SHORTEST_STAGE = 6  # a change can show a stage's lights too, in passing


class Movement(NamedTuple):
    arm: str  # where it comes from, or the arm that a crossing spans
    turn: str  # s, l or r as in SUMO, or "walk"


def write_network(folder, junctions):
    """Every third junction has three arms, and every second has crossings."""
    nodes, edges, crossings = [], [], []
    for number in range(junctions):
        centre, arms = f"j{number}", "nes" if number % 3 == 2 else "nesw"
        nodes.append(f'<node id="{centre}" x="{300 * number}" y="0" type="traffic_light"/>')
        for arm in arms:
            end, (x, y) = centre + arm, ARMS[arm]
            nodes.append(f'<node id="{end}" x="{300 * number + x}" y="{y}"/>')
            pavement = 'sidewalkWidth="2"' if number % 2 else ""
            edges.append(f'<edge id="in{end}" from="{end}" to="{centre}" numLanes="2" {pavement}/>')
            edges.append(f'<edge id="out{end}" from="{centre}" to="{end}" {pavement}/>')
            if pavement:
                crossings.append(f'<crossing node="{centre}" edges="in{end} out{end}"/>')
    for tag, lines in {"nodes": nodes, "edges": edges, "connections": crossings}.items():
        (folder / f"{tag}.xml").write_text(f"<{tag}>{''.join(lines)}</{tag}>")
    files = "-n=nodes.xml", "-e=edges.xml", "-x=connections.xml", "-o=net.xml"
    run_tool("netconvert", *files, "--no-turnarounds", folder=folder)
    return folder / "net.xml"


def movements_of(net_file):
    """Return each signal's movements, in the order of its letters."""
    import sumolib

    signals = {}
    spans = {edge.get("id"): edge.get("crossingEdges") for edge in parse(net_file).iter("edge")}
    for signal in sumolib.net.readNet(
        str(net_file), withPedestrianConnections=True
    ).getTrafficLights():
        links = {}
        for start, end, link in signal.getConnections():
            if spanned := spans[end.getEdge().getID()]:
                links[link] = Movement(spanned[-1], "walk")
            else:
                turn = start.getConnection(end).getDirection()
                links[link] = Movement(start.getEdge().getID()[-1], turn)
        signals[signal.getID()] = [links[link] for link in sorted(links)]
    return signals


class DrawnPlan:
    """A program as a timing sheet has it: a letter for each link in each half second."""

    def __init__(self, name, movements, chance, features):
        self.name, self.features = name, features
        self._movements, self._chance = movements, chance
        self._has_walks = any(each.turn == "walk" for each in movements)
        self._yellows = {arm: self._seconds(3, 5) for arm in ARMS}
        stages = [stage for axis in ("ns", "ew") for stage in self._stages(axis)]
        if self._has_walks and chance.random() < 0.15:
            stages.append(self._lights({"walk": "G"}, "", spanning="nesw"))
        ticks = []
        for old, new in zip(stages, stages[1:] + stages[:1]):
            ticks += [old] * (TICKS * chance.randint(SHORTEST_STAGE, 30)) + self._change(old, new)
        self.rows = [
            row
            for lights, run in groupby(ticks)
            for seconds in [len(list(run)) / TICKS]
            for row in self._rows(lights, seconds, lights in stages and seconds >= SHORTEST_STAGE)
        ]

    def _seconds(self, least, most):
        """Return a time of a change, in ticks."""
        if "fractional intergreens" in self.features:
            return self._chance.randint(least * TICKS, most * TICKS)
        uneven = "uneven intergreens" in self.features
        return TICKS * (self._chance.randint(least, most) if uneven else (least + most) // 2)

    def _lights(self, letters, arms, spanning=""):
        return "".join(
            letters.get(turn, "r") if arm in (spanning if turn == "walk" else arms) else "r"
            for arm, turn in self._movements
        )

    def _stages(self, axis):
        chance, beside = self._chance, set(ARMS) - set(axis)
        arms = [arm for arm in axis if Movement(arm, "s") in self._movements]
        if not arms:  # the stem of a T
            return [self._lights({"l": "g", "r": "g", "walk": "G"}, axis, spanning=beside)]
        right = "g" if self._has_walks else "G"
        main = {"s": "G", "l": "g", "r": right, "walk": "G"}
        if "leading and lagging turns" not in self.features:
            return [self._lights(main, axis, spanning=beside)]
        alone = [self._lights(dict.fromkeys("slr", "G"), arm) for arm in chance.sample(arms, 2)]
        turns = self._lights({"l": "G"}, axis)
        both = self._lights(main, axis, spanning=beside)
        straight = self._lights(main | {"l": "r"}, axis, spanning=beside)
        return chance.choice(
            [
                [alone[0], both],
                [both, alone[0]],
                [alone[0], both, alone[1]],
                [turns, both],
                [both, turns],
                [turns, straight],
                [alone[0], straight, alone[1]],
                alone,
            ]
        )

    def _change(self, old, new):
        chance, staggered = self._chance, "staggered starts and ends" in self.features
        walks = [each.turn == "walk" for each in self._movements]
        walk_ends = any(w and a != "r" == b for w, a, b in zip(walks, old, new))
        walk_starts = any(w and a == "r" != b for w, a, b in zip(walks, old, new))
        flashing = TICKS * chance.randint(4, 14) if walk_ends else 0
        late_end, late_start = (
            {key: TICKS * chance.randint(0, 2) if staggered else 0 for key in self._movements}
            for _ in range(2)
        )
        cleared = flashing + max(late_end.values()) + max(self._yellows.values())
        cleared += self._seconds(0, 3)
        lead = (
            TICKS * chance.randint(3, 7) if walk_starts and "leading walks" in self.features else 0
        )
        warning = TICKS if "red-yellow" in self.features else 0
        length = cleared + warning + lead + max(late_start.values())
        columns = []
        for movement, is_walk, was, becomes in zip(self._movements, walks, old, new):
            ends = 0 if is_walk else flashing + late_end[movement]
            starts = cleared + warning + (0 if is_walk else lead + late_start[movement])
            yellow = "" if is_walk or was == "r" else "y" * self._yellows[movement.arm]
            if was == becomes or (was, becomes) == ("g", "G"):
                column = was * starts
            elif becomes == "r":
                column = was * ends + yellow
            else:
                shut = (was * ends + yellow).ljust(starts, "r")
                column = shut[: starts - warning].ljust(starts, "r" if is_walk else "u")
            columns.append(column.ljust(length, becomes))
        return list(map("".join, zip(*columns)))

    def _rows(self, lights, seconds, is_stage):
        chance, row = self._chance, {"state": lights, "duration": seconds}
        if is_stage and "long cycle" in self.features:
            return [row | {"duration": 70, "minDur": chance.randint(40, 70), "maxDur": 90}]
        if is_stage and "split greens" in self.features:
            fixed = [chance.randint(1, 3) for _ in range(chance.randint(1, 2))]
            parts = [row | dict.fromkeys(("duration", "minDur", "maxDur"), each) for each in fixed]
            free = row | {"minDur": chance.randint(3, int(seconds)), "maxDur": seconds + 20}
            return chance.sample([*parts, free], len(parts) + 1)
        return [row]

    def xml(self):
        rows = self.rows
        if "unreached rows" in self.features:
            night = {"state": "O" * len(self._movements), "duration": 30, "next": len(rows)}
            rows = [*rows[:-1], rows[-1] | {"next": 0}, night]
        phases = (" ".join(f'{key}="{value}"' for key, value in row.items()) for row in rows)
        body = "".join(f"<phase {each}/>\n" for each in phases)
        return f'<tlLogic id="{self.name}" type="static" programID="drawn">\n{body}</tlLogic>\n'


def write_scenario(folder, net_file, seed):
    """Return a configuration, and its plans. Each feature is drawn alone, and among others."""
    chance, plans = random.Random(seed), {}
    for number, (name, movements) in enumerate(movements_of(net_file).items()):
        others = chance.sample(FEATURES, chance.choice([0, 2, 5]))
        features = {FEATURES[(number + seed) % len(FEATURES)], *others}
        plans[name] = DrawnPlan(name, movements, chance, features)
    programs = "".join(plan.xml() for plan in plans.values())
    (folder / "plans.xml").write_text(f"<additional>\n{programs}</additional>")
    (folder / "trips.xml").write_text(
        '<routes><trip id="one" depart="0" from="inj0n" to="outj0s"/></routes>'
    )
    options = {
        "net-file": net_file,
        "additional-files": "plans.xml",
        "route-files": "trips.xml",
        "step-length": 0.5 if seed % 2 else 1,
        "end": 900,
    }
    lines = "".join(f'<{name} value="{value}"/>' for name, value in options.items())
    (folder / "drawn.sumocfg").write_text(f"<configuration>{lines}</configuration>")
    return folder / "drawn.sumocfg", plans
