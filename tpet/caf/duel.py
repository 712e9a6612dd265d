"""Where two policies choose differently, and which of them is right."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tpet.caf.counterfactual import Replays
from tpet.caf.critique import CLEAR
from tpet.caf.discovery import MOVES, moves_of
from tpet.caf.estimates import MeanCost, estimate
from tpet.caf.log import Decisions, Log
from tpet.episode.controllers import Controller
from tpet.episode.evaluator import Evaluator, Traffic, play
from tpet.episode.observation import Observation

PLAYS = 6  # of the whole episode
# By the first policy's move. The second one sees the first two the other way round.
SITUATIONS = (
    "the first changes phase and the second holds",
    "the first holds and the second changes phase",
    "both change, to different phases",
)
MIRRORED = 1, 0, 2
READS = {("other", "is_current"), ("junction", "vehicles")}


@dataclass(frozen=True)
class Dispute:
    situation: str
    traffic: str
    count: int
    lead: float  # vehicle-seconds that the first policy's choice saves each time
    error: float

    @property
    def is_clear(self) -> bool:
        return abs(self.lead) > CLEAR * self.error


@dataclass(frozen=True)
class Duel:
    differing: float  # the share of decisions
    disputes: tuple[Dispute, ...]


def duel(
    evaluator: Evaluator, first: Controller, second: Controller, traffic: Traffic, replays: int
) -> Duel:
    """A job. A lone choice suits its own policy's next moves, so each plays host in turn."""
    own, mirror = (_Host(evaluator, *pair, traffic) for pair in [(first, second), (second, first)])
    if not (len(own.disputed.rows) and len(mirror.disputed.rows)):
        return Duel(0.0, ())
    busy = round(float(np.median(own.vehicles)))
    groups = [(move, is_busy) for move in range(len(MOVES)) for is_busy in (False, True)]
    hosted = own.costs(groups, busy, replays // 2)
    visited = mirror.costs([(MIRRORED[move], each) for move, each in groups], busy, replays // 2)
    disputes = [
        Dispute(
            situation=SITUATIONS[move],
            traffic=f"{'over' if is_busy else 'up to'} {busy} vehicles at the signal",
            count=count,
            lead=round((away.mean - home.mean) / 2, 1),
            error=round(math.hypot(home.error, away.error) / 2, 1),
        )
        for (move, is_busy), (count, home), (_, away) in zip(groups, hosted, visited)
        if home and away
    ]
    return Duel(len(own.disputed.rows) / own.log.decisions(), tuple(disputes))


@dataclass
class _Guest:
    """Repeats a logged episode, and notes what another controller would have scored."""

    controller: Controller
    log: Log
    scores: list[Any] = field(default_factory=list)
    name = ""
    mode: Any = "guarded"

    def start(self, observation: Observation, seed: int) -> Any:
        return self.controller.start(observation, seed)

    def decide(self, observation: Observation, memory: Any) -> Any:
        self.scores.append(self.controller.decide(observation, memory))
        return self.log.scores_for(len(self.scores) - 1)


class _Host:
    def __init__(
        self, evaluator: Evaluator, host: Controller, other: Controller, traffic: Traffic
    ) -> None:
        duration = evaluator.scenarios[traffic.scenario].duration
        self.log = log = Log(evaluator.control(traffic.scenario), duration, READS)
        play(evaluator, host, traffic, until=log.seconds, observers=[log])
        guest = _Guest(other, log)
        play(evaluator, guest, traffic, until=log.seconds)
        self.disputed = log.disputed(np.array(guest.scores))
        self.vehicles = log.table("junction", "vehicles")[self.disputed]
        self._replays = Replays(evaluator, host, traffic, log)

    def costs(
        self, groups: list[tuple[int, bool]], busy: int, budget: int
    ) -> list[tuple[int, MeanCost | None]]:
        """Return, for each move and level of traffic, its count and what the host's choice cost."""
        moves = moves_of(self.log, self.disputed)
        found: list[Decisions] = [
            self.disputed.take((moves == move) & ((self.vehicles > busy) == is_busy))
            for move, is_busy in groups
        ]
        samples = (each.spread_out(max(1, budget // len(groups))).listed() for each in found)
        costs = self._replays.costs(*samples)
        return [(len(each.rows), estimate(own)) for each, own in zip(found, costs)]
