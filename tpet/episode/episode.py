"""One episode: a simulator stepped from decision to decision."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any, Self, cast

from tpet.audit.auditor import Auditor
from tpet.episode.controllers import Controller
from tpet.episode.measuring import measure
from tpet.episode.metrics import Metrics
from tpet.episode.observation import Observation
from tpet.errors import PolicyError
from tpet.sim.jit import working_clock
from tpet.sim.sensing.simulator import truth_of
from tpet.sim.simulator import Forkable, Simulator, Stops

SAMPLE_SECONDS = 30


class Observer:
    """Watches an episode, and unlike a controller sees its truth. Override what you need."""

    def began(self, episode: "Episode") -> None: ...

    def deciding(self, episode: "Episode", scores: Any) -> None:
        """The controller has scored the phases, and the guard is about to choose."""

    def decided(self, episode: "Episode", scores: Any) -> None:
        """The guard has chosen, and time has not yet moved on."""

    def each_second(self, episode: "Episode") -> None:
        """The traffic has moved. To override this makes the built-in engine much slower."""

    def ended(self, episode: "Episode") -> None: ...


class Episode:
    """`run` a controller, or call `observe` and then `act` until `done`."""

    def __init__(
        self,
        simulator: Simulator,
        end: int,
        observers: Sequence[Observer] = (),
        auditor: Auditor | None = None,
    ) -> None:
        self.simulator, self.control, self.end = simulator, simulator.control, end
        self._observers, self._auditor = observers, auditor
        self._advance = (auditor or simulator).advance
        self._each_second = [
            each for each in observers if type(each).each_second is not Observer.each_second
        ]
        self._stops: list[Stops] = []
        self._started = working_clock()

    @property
    def done(self) -> bool:
        return self.simulator.time >= self.end

    def observe(self) -> Observation:
        self.readings = readings = self.simulator.read()
        self.control.observe(readings, self.simulator.time)
        return Observation(self.simulator, readings)

    def act(self, scores: Any) -> None:
        """Give the guard a score for each phase, and run on to the next decision."""
        simulator = self.simulator
        for observer in self._observers:
            observer.deciding(self, scores)
        if not self.control.choose(scores):
            count = len(self.control.legal)
            raise PolicyError(f"it must give {count} scores: a number, not NaN, for each phase.")
        for observer in self._observers:
            observer.decided(self, scores)
        end = min(simulator.time + self.control.layout.interval, self.end)
        while (now := simulator.time) < end:
            if self._each_second:
                self._advance(1)
                for observer in self._each_second:
                    observer.each_second(self)
            else:
                self._advance(min(end - now, SAMPLE_SECONDS - now % SAMPLE_SECONDS))
            if simulator.time % SAMPLE_SECONDS == 0:
                self._stops.append(simulator.stops())

    def run(self, controller: Controller, seed: int) -> None:
        for observer in self._observers:
            observer.began(self)
        observation = self.observe()
        self._controller, self.memory = controller, controller.start(observation, seed)
        self._run_on(controller.decide(observation, self.memory))
        for observer in self._observers:
            observer.ended(self)

    def _run_on(self, scores: Any) -> None:
        self.act(scores)
        while self.simulator.time < self.end:
            self.act(self._controller.decide(self.observe(), self.memory))

    @contextmanager
    def rollout(self, scores: Any, seconds: int) -> Iterator[Self]:
        """From an observer's `deciding`: fork, act on other scores, and let the controller go on.

        The fork has its own traffic, guard and memory, so this episode is not disturbed. Read
        its outcome inside the `with` block, which closes it.
        """
        with closing(cast(Forkable, self.simulator).fork()) as simulator:
            fork = type(self)(simulator, min(self.end, simulator.time + seconds))
            fork._controller, fork.memory = self._controller, copy.deepcopy(self.memory)
            fork._run_on(scores)
            yield fork

    def metrics(self) -> Metrics:
        found = measure(truth_of(self.simulator), self._stops or [self.simulator.stops()])
        if self._auditor:
            audit, longest_red = self._auditor.outcome()
            found = replace(found, audit=audit, max_red=longest_red)
        return replace(found, wall_seconds=working_clock() - self._started)
