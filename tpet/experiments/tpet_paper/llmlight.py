"""LLMLight: a model picks each signal's next phase while the traffic runs."""

import hashlib
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tpet.archive.session import Session
from tpet.control.greens import change_seconds
from tpet.control.layout import Green, Signal
from tpet.episode.movements import own_links
from tpet.episode.observation import Observation
from tpet.llm.replies import Reply, extract_json
from tpet.llm.templates import Prompts
from tpet.scenario.settings import Mode

TEMPLATE = "llmlight"


@dataclass(kw_only=True)
class LLMLight:
    """A Controller that holds a live model, so it runs in this process and not in a worker.

    Its replies are archived under `episode`. Played again, that episode meets the same states
    and takes the stored replies, which is how it resumes.
    """

    session: Session
    prompts: Prompts
    threads: Executor
    episode: str
    on_decision: Callable[[int], None] = lambda time: None
    name: str = "LLMLight"
    mode: Mode = "guarded"
    replies: int = 0
    invalid_replies: int = 0

    def start(self, observation: Observation, seed: int) -> None:
        self.replies = self.invalid_replies = 0

    def decide(self, observation: Observation, memory: None) -> NDArray[np.float64]:
        """Ask about every signal at once. An empty junction or an invalid reply keeps its phase."""
        self.on_decision(time := observation.time)
        occupied = observation.junctions.vehicles > 0
        asked = {
            n: self.threads.submit(self._ask, f"{time}/{n}", self._prompt(observation, n))
            for n in np.flatnonzero(observation.deciding & occupied).tolist()
        }
        scores = observation.phases.is_current.copy()
        for number, reply in asked.items():
            own = scores[observation.phases_of(number)]
            self.replies += 1
            if (phase := chosen_phase(reply.result(), len(own))) is None:
                self.invalid_replies += 1
            else:
                own[phase] = 2
        return scores

    def _ask(self, place: str, prompt: str) -> Reply:
        # With the prompt in its key, a stored reply answers only the question that it was for.
        key = f"{self.episode}/{place}/{hashlib.sha256(prompt.encode()).hexdigest()[:16]}"
        return self.session.ask_model(key, TEMPLATE, prompt)

    def _prompt(self, observation: Observation, number: int) -> str:
        layout, facts = observation.layout, observation.phases
        own = observation.phases_of(number)
        signal = layout.signals[number]
        phases = [
            {
                "number": phase - own.start + 1,
                "movements": _movements(signal, green),
                "stopped": round(facts.queue[phase]),
                "near": round(facts.approaching[phase]),
                "far": round(facts.vehicles[phase] - facts.queue[phase] - facts.approaching[phase]),
            }
            for phase, green in enumerate(signal.greens, own.start)
        ]
        return self.prompts.render(
            TEMPLATE,
            phases=phases,
            current=int(observation.current[number]) + 1,
            interval=layout.interval,
            clearance=max(change_seconds(each) for g in signal.greens for each in g.changes),
            near=round(layout.thresholds.approach_range),
        )


def chosen_phase(reply: Reply, phases: int) -> int | None:
    """Return the place, from 0, of the phase that a reply names, if it names one of them."""
    answer = str((extract_json(reply) or {}).get("phase")).strip()
    numbers = [str(number) for number in range(1, phases + 1)]
    return numbers.index(answer) if answer in numbers else None


def _movements(signal: Signal, green: Green) -> str:
    """Name what a phase lets go, less what every phase does."""
    names = {
        f"{'east-west' if link.east_west else 'north-south'} {link.turn}"
        for link in own_links(signal, green)
    }
    return ", ".join(sorted(names))
