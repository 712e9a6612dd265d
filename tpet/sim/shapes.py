"""Turn distances along lines into points on the map."""

from typing import Any

import numpy as np

from tpet.scenario.geometry import Line


class Shapes:
    """All the lines laid end to end, so that one interpolation places every vehicle."""

    def __init__(self, lines: list[Line]) -> None:
        self._x, self._y = np.array([point for line in lines for point in line]).T
        self._along = np.append(0, np.hypot(np.diff(self._x), np.diff(self._y)).cumsum())
        self._starts = self._along[np.cumsum([0, *map(len, lines[:-1])])]

    def locate(self, lines: Any, distances: Any) -> tuple[Any, Any]:
        along = self._starts[lines] + distances
        return np.interp(along, self._along, self._x), np.interp(along, self._along, self._y)
