"""Seeded NEMA programs of the kinds that cities write, each on a junction of its own."""

import random

from support.drawn_plans import movements_of

# For each side of the barrier: the arms of the first and the second ring's through phases.
SIDES = ("ns", "ew")
BESIDE = {"n": "w", "s": "e", "e": "n", "w": "s"}  # the arm that an approach's right turn enters


class DrawnRings:
    def __init__(self, name, movements, chance):
        self.name, self._movements, self._chance = name, movements, chance
        self.lights, self.rings = {}, ([], [])
        arms = {movement.arm for movement in movements}
        for side, (one, other) in enumerate(SIDES):
            first = 1 + 2 * side
            if other not in arms:  # the stem of a T, which both rings repeat
                self._through(first + 1, one, left="G")
                self._extend([0, first + 1], [0, first + 1])
            elif side and chance.random() < 0.25:  # split phasing
                self._through(first, one, left="G")
                self._through(first + 1, other, left="G")
                self._extend([first, first + 1], [first, first + 1])
            else:
                self._extend(self._half(first, one, other), self._half(first + 4, other, one))
        self.rows = {number: self._times() for number in self.lights}
        self.parameters = self._parameters()

    def _extend(self, *halves):
        for ring, half in zip(self.rings, halves):
            ring += half

    def _letters(self, number, letters):
        self.lights[number] = "".join(letters.get(tuple(each), "r") for each in self._movements)

    def _through(self, number, arm, left):
        walk = (BESIDE[arm], "walk")
        self._letters(number, {(arm, "s"): "G", (arm, "r"): "g", (arm, "l"): left, walk: "G"})

    def _half(self, turn, arm, oncoming):
        """Return a through phase, and maybe the oncoming left turn's, which leads it or lags."""
        chance, has_left = self._chance, (oncoming, "l") in self._movements
        self._through(turn + 1, arm, left="g")
        if not has_left or chance.random() < 0.25:
            return [0, turn + 1]
        letters = {(oncoming, "l"): "G"}
        if chance.random() < 0.3 and not any(each.turn == "walk" for each in self._movements):
            letters[BESIDE[arm], "r"] = "G"  # an overlap
        self._letters(turn, letters)
        return [turn, turn + 1][:: chance.choice([1, 1, -1])]

    def protect_lefts(self):
        """Take the green that gives way from some of the turns that have their own phase."""
        for link, movement in enumerate(self._movements):
            letters = {lights[link] for lights in self.lights.values()}
            if movement.turn == "l" and {"G", "g"} <= letters and self._chance.random() < 0.5:
                for number, lights in self.lights.items():
                    if lights[link] == "g":
                        self.lights[number] = f"{lights[:link]}r{lights[link + 1 :]}"

    def _times(self):
        chance, least = self._chance, self._chance.choice([3, 5, 6.5, 10, 20])
        return {
            "minDur": least,
            "maxDur": least + chance.choice([0.5, 3, 12.6, 40]),
            "yellow": chance.choice([3, 3.5, 4.4]),
            "red": chance.choice([0, 1, 2.4, 4]),
        }

    def _parameters(self):
        chance, (first, second) = self._chance, self.rings

        def some(share):
            return ",".join(str(number) for number in self.lights if chance.random() < share)

        return {
            "ring1": ",".join(map(str, first)),
            "ring2": ",".join(map(str, second)),
            "barrier2Phases": f"{first[1]},{second[1]}",
            "barrierPhases": f"{first[3]},{second[3]}",
            "minRecall": some(chance.choice([0, 0.3, 1])),
            "maxRecall": some(0.1),
        } | {
            f"{key}:{number}": seconds
            for number in self.lights
            if chance.random() < 0.5
            for key, seconds in (("walk", 7), ("pedClearance", 11.5))
        }

    def xml(self):
        lines = [f'<param key="{key}" value="{value}"/>' for key, value in self.parameters.items()]
        for number, times in self.rows.items():
            given = times | {
                "duration": 90,
                "vehext": 2,
                "name": number,
                "state": self.lights[number],
            }
            lines.append("<phase " + " ".join(f'{k}="{v}"' for k, v in given.items()) + "/>")
        return "\n".join(
            [f'<tlLogic id="{self.name}" type="NEMA" programID="drawn">', *lines, "</tlLogic>"]
        )


def write_rings(folder, net_file, seed):
    """Return a configuration with a drawn program at each junction, and the programs."""
    chance, plans, flows = random.Random(seed), {}, []
    for name, movements in movements_of(net_file).items():
        plans[name] = DrawnRings(name, movements, chance)
        plans[name].protect_lefts()
        arms = sorted({movement.arm for movement in movements})
        flows += [
            f'<flow id="{name}{a}{b}" from="in{name}{a}" to="out{name}{b}" end="900" '
            f'probability="{chance.choice([0.003, 0.03])}"/>'
            for a in arms
            for b in arms
            if a != b
        ]
    programs = "\n".join(plan.xml() for plan in plans.values())
    (folder / "rings.add.xml").write_text(f"<additional>{programs}</additional>")
    (folder / "rings.rou.xml").write_text(f"<routes>{''.join(flows)}</routes>")
    (folder / "rings.sumocfg").write_text(
        f'<configuration><net-file value="{net_file}"/><route-files value="rings.rou.xml"/>'
        '<additional-files value="rings.add.xml"/><end value="900"/></configuration>'
    )
    return folder / "rings.sumocfg", plans
