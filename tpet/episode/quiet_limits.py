"""How long each approach may read empty before an exported controller doubts its detector."""

from typing import Any

import numpy as np

from tpet.episode.baselines import SOURCELESS
from tpet.episode.episode import Episode, Observer
from tpet.episode.evaluator import Evaluator, Traffic
from tpet.episode.progress import play_with_progress

HOUR = 3600
SHORTEST_LIMIT = 180


class EmptySpells(Observer):
    """Finds the longest that each lane stays empty."""

    def began(self, episode: Episode) -> None:
        lanes = len(episode.control.layout.lanes)
        self._empty_for, self.longest = np.zeros((2, lanes), int)
        self.used = np.zeros(lanes, bool)

    def deciding(self, episode: Episode, scores: Any) -> None:
        lanes = episode.control.senses.lanes
        occupied = lanes["end_reading"] > lanes["first_reading"]
        if occupied.any():  # the time after all traffic has left says nothing of a lane
            self.used |= occupied
            longer = self._empty_for + episode.control.layout.interval
            self._empty_for = np.where(occupied, 0, longer)
            self.longest = np.maximum(self.longest, self._empty_for)


def quiet_limits(evaluator: Evaluator) -> dict[str, int]:
    """Return twice the longest that each approach stays empty under the network's own plan."""
    plan, spells = SOURCELESS["file-plan"], EmptySpells()
    until = min(evaluator.scenarios[0].duration, HOUR)
    play_with_progress(evaluator, plan, Traffic(), spells, until=until)
    layout = evaluator.control(0, plan.mode).layout
    limits = np.maximum(SHORTEST_LIMIT, 2 * np.where(spells.used, spells.longest, HOUR))
    approaches = {lane for signal in layout.signals for link in signal.links for lane in link.lanes}
    return {layout.lanes[lane].id: int(limits[lane]) for lane in sorted(approaches)}
