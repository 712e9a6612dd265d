"""Pass the guard's lights to SUMO, and follow the signals that SUMO runs itself."""

from typing import Any

import libsumo

from tpet.control.records import NONE
from tpet.sim.compiled_control import show_lights
from tpet.sim.sumo.wire import NetworkDigest

STOP_LETTERS = "ryYu"
FOR_EVER = 1e8  # seconds
# These run every second, so they skip libsumo's Python wrappers.
lights_of = libsumo._libsumo.trafficlight_getRedYellowGreenState
set_lights = libsumo._libsumo.trafficlight_setRedYellowGreenState


def _take_over(name: str, lights: str) -> None:
    """Show a signal's first lights, as the first phase of the program that `set_lights` rewrites.

    A vehicle that would depart too fast to stop at a red is held back if the running program ever
    gives it priority, and is otherwise discarded. So the plan's phases follow, never to be reached.
    """
    signals = libsumo.trafficlight
    own = {each.programID: each for each in signals.getAllProgramLogics(name)}
    phases = [signals.Phase(0.001, lights)] + [
        signals.Phase(each.duration, each.state[: len(lights)])
        for each in own[signals.getProgram(name)].phases
    ]
    # This comes first: a program that `set_lights` makes never learns how many links it has.
    signals.setProgramLogic(name, signals.Logic("online", 0, 0, phases))
    set_lights(name, lights)
    signals.setPhaseDuration(name, FOR_EVER)


class Lights:
    def __init__(self, guard: Any, digest: NetworkDigest) -> None:
        self._guard, self._names, self._texts = guard, digest.signals, digest.lights_text
        self._starts = guard.signals["lights"]
        self._sent = self._starts.tolist()
        links = guard.links
        self._green, self._call, self._waited = links["green"], links["call"], links["waited"]
        signals = zip(self._names, guard.signals)
        unguarded = {name: s for name, s in signals if s["first_phase"] == s["end_phase"]}
        self._unguarded = {name: int(s["first_link"]) for name, s in unguarded.items()}
        self._seen = {n: "r" * int(s["end_link"] - s["first_link"]) for n, s in unguarded.items()}
        self._hidden: list[int] = []

    def show(self, now: int) -> None:
        show_lights(self._guard, now)
        starts = self._starts.tolist()
        if starts != self._sent:
            for name, start, sent in zip(self._names, starts, self._sent):
                if sent == NONE != start:
                    _take_over(name, self._texts[start])
                elif start != sent:
                    set_lights(name, self._texts[start])
            self._sent = starts

    def shown(self) -> list[str]:
        return list(map(lights_of, self._names))

    def follow_unguarded(self) -> None:
        """Tell the guard what SUMO's own programs just showed, so that it can time their reds."""
        if self._hidden:
            self._green[self._hidden], self._hidden = True, []
        for name, first in self._unguarded.items():
            lights = lights_of(name)
            if lights != self._seen[name]:
                self._seen[name] = lights = lights[: len(self._seen[name])]
                for link, letter in enumerate(lights, first):
                    self._green[link] = green = letter not in STOP_LETTERS
                    if green:
                        self._call[link] = self._waited[link] = 0

    def hide_unguarded(self) -> None:
        """Keep those lights out of the facts, since an exported controller cannot see them."""
        self._hidden = [
            link
            for name, first in self._unguarded.items()
            for link, letter in enumerate(self._seen[name], first)
            if letter not in STOP_LETTERS
        ]
        if self._hidden:
            self._green[self._hidden] = False
