"""Play an episode for which a person is waiting."""

from typing import Any

from tpet.episode.controllers import Controller
from tpet.episode.episode import Episode, Observer
from tpet.episode.evaluator import Evaluator, Traffic, play
from tpet.episode.metrics import Metrics
from tpet.patience import telling_progress


class EpisodeClock(Observer):
    def __init__(self) -> None:
        self._episode: Episode | None = None
        self.reads = {}

    def began(self, episode: Episode) -> None:
        self._episode = episode

    def in_words(self) -> str:
        if self._episode and (now := self._episode.simulator.time):
            return f"Simulated {now:,} of {self._episode.end:,} s."
        return ""


def play_with_progress(
    evaluator: Evaluator, /, controller: Controller, traffic: Traffic, *others: Observer, **how: Any
) -> Metrics:
    """A job. `how` is for `play`."""
    clock = EpisodeClock()
    with telling_progress(clock.in_words):
        return play(evaluator, controller, traffic, observers=[clock, *others], **how)
