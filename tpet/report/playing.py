"""The episodes that a report plays itself: its films, and any close-ups that the run lacks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from tpet.episode.close_up import CloseUp, play_and_survey, play_close_up, play_for_delays
from tpet.episode.controllers import Controller
from tpet.episode.episode import Observer
from tpet.episode.evaluator import Evaluator, Traffic, play
from tpet.patience import telling_progress
from tpet.report.filming import Camera, FilmLimits, Footage, Take, plan_shot
from tpet.search.plan import OWN_PLAN

HOUR = 3600
# Signals times seconds, for one controller: on the untouched demand, and again on all its samples.
MOST_PLAYED = 1000 * HOUR


def played_seconds(evaluator: Evaluator) -> int:
    """Return how much of an episode a report may play: whole hours, and at least one."""
    hours = MOST_PLAYED // HOUR // len(evaluator.control(0).layout.signals)
    return min(evaluator.scenarios[0].duration, max(1, hours) * HOUR)


class PageEpisodes:
    """The first controller is the policy, and the second one's queues choose the shot."""

    def __init__(
        self,
        evaluator: Evaluator,
        controllers: Sequence[Controller],
        kept: Mapping[str, CloseUp],
        samples: Sequence[int],
    ) -> None:
        self._evaluator, self._controllers = evaluator, controllers
        self._scenario, self._layout = evaluator.scenarios[0], evaluator.control(0).layout
        names = [each.name for each in controllers]
        self._compared = (names[0], OWN_PLAN) if OWN_PLAN in names else ()
        self._until = played_seconds(evaluator)
        affordable = MOST_PLAYED // (len(self._layout.signals) * self._scenario.duration)
        self._samples = samples[:affordable] if affordable > 1 else ()  # one has no spread
        self.close_ups, self.activity = dict(kept), ""

    def footage(self, limits: FilmLimits) -> Footage:
        evaluator, chooser, takes = self._evaluator, self._controllers[1], []
        if chooser.name not in self.close_ups:
            self._look_closely(chooser)
        shot = plan_shot(evaluator, self.close_ups[chooser.name], limits, self._until)
        for controller in self._controllers:
            camera = Camera(self._layout, shot)
            if controller.name in self.close_ups:
                self._say(controller, "for the replay")
                play(evaluator, controller, Traffic(), until=max(1, shot.end), observers=[camera])
            else:
                self._look_closely(controller, camera)
            waits = np.array(self.close_ups[controller.name].lane_waits)
            takes.append(Take(controller.name, waits, camera.film))
        return Footage(
            self._layout, self._scenario.drawing(), self._scenario.streets(), shot, takes
        )

    def _look_closely(self, controller: Controller, *observers: Observer) -> None:
        given, until = (self._evaluator, controller), self._until
        self._say(controller, "on the untouched demand")
        if controller.name in self._compared:
            _, found = play_close_up(*given, Traffic(), *observers, until=until)
            for place, sample in enumerate(self._samples, 1):
                self._say(controller, f"on sample {place} of {len(self._samples)}")
                _, delays = play_for_delays(*given, Traffic(0, sample))
                found = replace(found, sampled_delays=(*found.sampled_delays, delays))
        else:
            found = play_and_survey(*given, Traffic(), *observers, until=until)
        self.close_ups[controller.name] = found

    def _say(self, controller: Controller, purpose: str) -> None:
        self.activity = f"{self._scenario.name}: the report plays {controller.name} {purpose}."


def play_for_page(
    evaluator: Evaluator,
    controllers: Sequence[Controller],
    kept: Mapping[str, CloseUp],
    samples: Sequence[int],
    limits: FilmLimits,
) -> tuple[Footage, dict[str, CloseUp]]:
    """A job."""
    episodes = PageEpisodes(evaluator, controllers, kept, samples)
    with telling_progress(lambda: episodes.activity):
        return episodes.footage(limits), episodes.close_ups
