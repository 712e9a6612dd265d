"""One episode: a simulator stepped from decision to decision."""

import copy
import math
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any, Self, cast

import numpy as np

from tpet.audit.auditor import Auditor
from tpet.control.needs import needs_of
from tpet.control.viewing import Reads
from tpet.episode.controllers import Controller, PolicyController
from tpet.episode.measuring import measure
from tpet.episode.metrics import Metrics
from tpet.episode.observation import Observation
from tpet.errors import PolicyError
from tpet.sim.chain import Call, Chain
from tpet.sim.jit import working_clock
from tpet.sim.sensing.simulator import truth_of
from tpet.sim.simulator import Chainable, Forkable, Simulator, Stops

SAMPLE_SECONDS = 30
CHAINED_SECONDS = 240  # at a time, since Python can heed Ctrl-C only between two runs of a chain


class Observer:
    """Watches an episode, and unlike a controller sees its truth. Override what you need."""

    reads: Reads | None = None  # the facts that must be kept up to date for it, if not all

    def began(self, episode: "Episode") -> None: ...

    def deciding(self, episode: "Episode", scores: Any) -> None:
        """The controller has scored the phases, and the guard is about to choose."""

    def decided(self, episode: "Episode", scores: Any) -> None:
        """The guard has chosen, and time has not yet moved on."""

    def each_second(self, episode: "Episode") -> None:
        """The traffic has moved. To override this makes the built-in engine much slower."""

    def ended(self, episode: "Episode") -> None: ...

    def next_needed(self, now: int) -> float:
        """Return the first second from now whose decision it must be told of."""
        own = type(self)
        is_idle = own.deciding is Observer.deciding and own.decided is Observer.decided
        return math.inf if is_idle else now

    def calls(self, episode: "Episode", scores: Any) -> tuple[list[Call], list[Call]]:
        """Return compiled forms of `deciding` and `decided`, for decisions it is not told of."""
        return [], []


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
        self._stops: list[Sequence[float]] = []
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
        controller, can_be_chained = self._controller, False
        if type(controller) is PolicyController:
            readers = controller.policy.reads, *(each.reads for each in self._observers)
            self.control.narrow(needs_of(*readers))
            # The type is asked, since one with sensors hands on what it lacks to the truth.
            can_be_chained = hasattr(type(self.simulator), "calls") and not self._each_second
        self.act(scores)
        while not self.done:
            scores = self._run_chained() if can_be_chained else None
            if scores is not None:
                self.act(scores)
            elif not self.done:
                self.act(controller.decide(self.observe(), self.memory))

    def _run_chained(self) -> Any:
        """Go through the decisions that need no Python. Return the scores of one left half done."""
        simulator, interval = cast(Chainable, self.simulator), self.control.layout.interval
        scorer, auditor, chain, now = self.memory, self._auditor, None, simulator.time
        until = min([self.end, *(each.next_needed(now) for each in self._observers)])
        if until - now < interval or not scorer.can_be_chained:
            return None
        samples = np.empty((self.end // SAMPLE_SECONDS + 1, len(Stops._fields)))
        with scorer.sandbox.lending():
            while True:
                room = min(until - now, auditor.room if auditor else CHAINED_SECONDS)
                if SAMPLE_SECONDS % interval:  # a sample may fall between two decisions
                    room = min(room, SAMPLE_SECONDS - now % SAMPLE_SECONDS)
                if not (rounds := int(room) // interval):
                    return None
                if simulator.make_room(rounds * interval) or not chain:
                    chain = self._chain(simulator, interval, samples)
                seconds = interval * chain.repeat(now, interval, rounds)
                first, now = now // SAMPLE_SECONDS + 1, now + seconds
                self._stops += samples[first : now // SAMPLE_SECONDS + 1].tolist()
                simulator.count_time(seconds)
                if auditor:
                    auditor.count_time(seconds)
                if seconds < rounds * interval:
                    return scorer.decide(self.control, self.readings, now)

    def _chain(self, simulator: Chainable, interval: int, samples: Any) -> Chain:
        """Line up the compiled functions that `observe`, a policy's `decide` and `act` call."""
        control, scores = self.control, np.empty(len(self.control.legal))
        reading, self.readings, advancing = simulator.calls(interval)
        watching = [each.calls(self, scores) for each in self._observers]
        return Chain(
            [
                reading,
                control.observing(self.readings),
                *self.memory.calls(control, self.readings, scores),
                *(call for deciding, _ in watching for call in deciding),
                control.choosing(scores),
                *(call for _, decided in watching for call in decided),
                advancing,
                simulator.sampling(samples, SAMPLE_SECONDS),
            ]
        )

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
