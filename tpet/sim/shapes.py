"""Turn distances along lines into points on the map."""

from typing import Any

import numpy as np

from tpet.scenario.geometry import Line


class Shapes:
    """All the lines laid end to end, so that one interpolation places every vehicle."""

    def __init__(self, lines: list[Line]) -> None:
        self._x, self._y = np.array([point for line in lines for point in line]).T.copy()
        self._along = np.append(0, np.hypot(np.diff(self._x), np.diff(self._y)).cumsum())
        self._starts = self._along[np.cumsum([0, *map(len, lines[:-1])])]

    def locate(self, lines: Any, distances: Any) -> tuple[Any, Any]:
        along = self._starts[lines] + distances
        order = along.argsort()  # in which the search for each is far quicker
        x, y = np.empty((2, len(along)))
        x[order], y[order] = (
            np.interp(along[order], self._along, each) for each in (self._x, self._y)
        )
        return x, y
