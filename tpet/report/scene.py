"""Footage as the data that the page's script draws."""

import base64
import json
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from tpet.control.layout import GREEN_LETTERS, Signal
from tpet.episode.movements import phase_in_words, phase_reader
from tpet.report.filming import FRAME_SECONDS, Footage, Take, signal_waits
from tpet.report.text import printable
from tpet.report.turn_map import arrows_of
from tpet.scenario.streets import SignalMovement

STEPS_PER_METRE = 4


@dataclass(frozen=True)
class Scene:
    """One scenario's map, replay and timeline."""

    data: str  # JSON, deflated, in base64
    note: str  # what was cut to keep it small


def _steps(metres: Any) -> Any:
    return np.rint(np.multiply(metres, STEPS_PER_METRE)).astype(np.int64)


def _tracks(frames: Sequence[Any], centre: Any, reach: float) -> dict[str, list[int]]:
    """Regroup sightings by vehicle, as differences, which compress several times better."""
    frame = np.repeat(np.arange(len(frames)), list(map(len, frames)))
    rows = np.concatenate(frames)
    inside = np.flatnonzero(np.abs(rows[:, 1:] - centre).max(axis=1) < reach)
    order = inside[np.lexsort((frame[inside], rows[inside, 0]))]
    frame, vehicle = frame[order], rows[order, 0]
    begins = (np.diff(vehicle, prepend=np.nan) != 0) | (np.diff(frame, prepend=0) != 1)
    x, y = np.diff(_steps(rows[order, 1:] - centre), axis=0, prepend=0).T
    return {
        "firstFrames": frame[begins].tolist(),
        "lengths": np.diff(np.flatnonzero(begins), append=len(frame)).tolist(),
        "x": x.tolist(),
        "y": y.tolist(),
    }


def _lanes(movements: Sequence[SignalMovement]) -> list[int]:
    return sorted({lane for each in movements for lane in each.lanes})


def _light_changes(
    signal: Signal, movements: Sequence[SignalMovement], changes: Sequence[tuple[int, str]]
) -> list[Any]:
    """Return each change as its second, its phase, and a colour for each lane and each movement.

    A lane that several movements share shows its straight movement's light, or else the strictest.
    """
    read_phase = phase_reader(signal)

    def colour(links: Iterable[int], lights: str) -> str:
        letters = {lights[link] for link in links}
        return "g" if letters & set(GREEN_LETTERS) else "y" if letters & set("yY") else "r"

    def lane_colour(lane: int, lights: str) -> str:
        served = [each for each in movements if lane in each.lanes]
        leading = [each for each in served if each.turn == "straight"] or served
        links = ([n for n in each.links if lane in signal.links[n].lanes] for each in leading)
        return min((colour(each, lights) for each in links), key="ryg".index)

    @cache
    def read(lights: str) -> tuple[int, str, str]:
        of_lanes = "".join(lane_colour(lane, lights) for lane in _lanes(movements))
        return read_phase(lights), of_lanes, "".join(colour(m.links, lights) for m in movements)

    return [(second, *read(lights)) for second, lights in changes]


def _take(footage: Footage, take: Take, reach: float) -> dict[str, Any]:
    layout, shot, film = footage.layout, footage.shot, take.film
    signals = [layout.signals[number] for number in shot.signals]
    movements = footage.streets.by_signal()
    queues = np.rint(film.queues).astype(int).T
    ends = np.cumsum([len(signal.greens) for signal in signals])
    return {
        "name": printable(take.controller),
        "laneWaits": take.lane_waits.astype(int).tolist(),
        "signalWaits": signal_waits(layout, take.lane_waits)[shot.signals].round().tolist(),
        "tracks": _tracks(film.frames, shot.centre, reach),
        "lights": [
            _light_changes(s, movements[s.id], each) for s, each in zip(signals, film.lights)
        ],
        "queues": [each.tolist() for each in np.split(queues, ends[:-1])],
    }


def _cuts(footage: Footage, reach: float) -> str:
    controlled = sum(bool(signal.greens) for signal in footage.layout.signals)
    shown = len(footage.shot.signals)
    cuts = []
    if np.isfinite(reach):
        cuts.append(f"the replay shows the {2 * reach:,.0f} m square around the worst signal")
    if shown < controlled:
        cuts.append(f"{shown} of the {controlled:,} signals can be chosen, those nearest the worst")
    return f"To keep the file small, {', and '.join(cuts)}." if cuts else ""


def scene_of(footage: Footage) -> Scene:
    layout, drawing, streets, shot, takes = footage
    movements, arrows = streets.by_signal(), arrows_of(drawing, streets.movements)
    reach = min(take.film.reach for take in takes)

    def placed(points: Any) -> Any:
        return _steps(np.reshape(points, (-1, 2)) - shot.centre).ravel().tolist()

    signals = [
        {
            "id": printable(signal.id),
            "place": placed(drawing.signals[signal.id]),
            "approaches": _lanes(movements[signal.id]),
            "arrows": [arrows.get((signal.id, m.approach, m.to)) for m in movements[signal.id]],
            "phases": [phase_in_words(signal, g, movements[signal.id]) for g in signal.greens],
            "phaseNumbers": [green.label for green in signal.greens],
        }
        for signal in map(layout.signals.__getitem__, shot.signals)
    ]
    scene = {
        "stepsPerMetre": STEPS_PER_METRE,
        "frameSeconds": FRAME_SECONDS,
        "start": shot.start,
        "end": shot.end,
        "reach": reach if np.isfinite(reach) else None,
        "lanes": list(map(placed, drawing.lanes)),
        "signals": signals,
        "takes": [_take(footage, take, reach) for take in takes],
    }
    packed = zlib.compress(json.dumps(scene, separators=(",", ":")).encode(), level=4)
    return Scene(base64.b64encode(packed).decode(), _cuts(footage, reach))
