"""Show why a policy made one decision."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from pydantic import TypeAdapter, ValidationError

from tpet.control.runtime import in_words
from tpet.control.vocabulary import JUNCTION_FACTS, PHASE_FACTS
from tpet.control.wiring import named_lanes
from tpet.episode.controllers import PolicyController
from tpet.episode.episode import Episode, Observer
from tpet.episode.evaluator import Evaluator, Traffic
from tpet.episode.movements import phase_in_words
from tpet.episode.progress import play_with_progress
from tpet.errors import InputError, PolicyError, nearest
from tpet.policy.check import Policy, check_policy
from tpet.policy.sandbox.parent import thread_sandbox
from tpet.pool.jobs import run_job
from tpet.search.run import Run

Facts = dict[str, float | str | bool]


@dataclass(frozen=True, kw_only=True)
class PhaseView:
    lights: str
    file_phase: int | str  # its number in the network's file, or a pair such as "2+6"
    movements: str
    score: float
    legal: bool
    facts: Facts
    workings: dict[str, Any]  # the last values of the policy's own variables


@dataclass(frozen=True, kw_only=True)
class Explanation:
    candidate: int
    scenario: str
    signal: str
    time: int  # of the decision
    chosen: int
    junction: Facts
    phases: list[PhaseView]
    lanes: list[dict[str, Any]]  # each one's id, and what the policy reads of it
    memory: list[float]
    phase_facts_read: tuple[str, ...]
    junction_facts_read: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Reasons:
    """What the policy's process tells of a decision."""

    workings: list[dict[str, Any]]
    lanes: list[dict[str, Any]]
    memory: list[float]


def explain_decision(
    run: Run, signal: str, second: int, candidate: int | None, scenario: str | None
) -> Explanation:
    """Replay the untouched demand, and return the signal's last decision up to that second."""
    subject = run.winner if candidate is None else run.candidate(candidate)
    if subject.status == "invalid":
        raise InputError(f"Candidate {subject.id} is invalid, so it cannot run: {subject.reason}")
    names = [each.name for each in (*run.plan.scenarios, *run.plan.tests)]
    if scenario is not None and scenario not in names:
        raise InputError(f"The run has no scenario {scenario!r}. {nearest(scenario, names)}")
    evaluator = run.evaluator(names.index(scenario or names[0]))
    signals, duration = evaluator.control(0).layout.signals, evaluator.scenarios[0].duration
    controlled = {each.id: number for number, each in enumerate(signals) if each.greens}
    if signal not in controlled:
        raise InputError(f"There is no controlled signal {signal!r}. {nearest(signal, controlled)}")
    if not 0 <= second < duration:
        raise InputError(f"The episode runs from second 0 to {duration - 1}.")
    policy, number = check_policy(subject.source), controlled[signal]
    return run_job(evaluator, _replay, policy, candidate=subject.id, signal=number, second=second)


class _LastDecision(Observer):
    def __init__(self, signal: int) -> None:
        self._signal = signal
        self.time: int | None = None

    def decided(self, episode: Episode, scores: Any) -> None:
        if episode.control.deciding[self._signal]:
            self.control, self.time = episode.control.copy(), episode.simulator.time
            self.scores, self.message = scores, episode.memory.message()


def _reasons(policy: Policy, message: bytes, signal: int) -> Reasons:
    sandbox = thread_sandbox()
    sandbox.load(policy, compiling=False)
    try:
        return TypeAdapter(Reasons).validate_json(sandbox.explain(message, signal))
    except ValidationError:
        raise PolicyError("its process gave no proper account of the decision.") from None


def _replay(
    evaluator: Evaluator, policy: Policy, *, candidate: int, signal: int, second: int
) -> Explanation:
    last = _LastDecision(signal)
    play_with_progress(evaluator, PolicyController("", policy), Traffic(), last, until=second + 1)
    if last.time is None:
        name = evaluator.control(0).layout.signals[signal].id
        raise InputError(
            f"Signal {name!r} makes no decision by second {second}, since its first green "
            "may not end yet. Give a later second."
        )
    control = last.control
    layout, first = control.layout.signals[signal], control.phases_of(signal).start

    movements = evaluator.scenarios[0].streets().by_signal()[layout.id]
    reasons = _reasons(policy, last.message, signal)
    workings = dict(enumerate(reasons.workings, first))

    def words(row: Any, declared: Any) -> Facts:
        return in_words(SimpleNamespace(**dict(zip(declared, row))), declared)

    phases = [
        PhaseView(
            lights=green.lights,
            file_phase=green.label,
            movements=phase_in_words(layout, green, movements),
            score=float(last.scores[phase]),
            legal=bool(control.legal[phase]),
            facts=words(control.phase_facts[phase], PHASE_FACTS),
            workings=workings.get(phase, {}),
        )
        for phase, green in enumerate(layout.greens, first)
    ]
    return Explanation(
        candidate=candidate,
        scenario=evaluator.scenarios[0].name,
        signal=layout.id,
        time=last.time,
        chosen=int(control.current[signal]) - first,
        junction=words(control.junction_facts[signal], JUNCTION_FACTS),
        phases=phases,
        lanes=named_lanes(control.layout, layout, reasons.lanes),
        memory=reasons.memory,
        phase_facts_read=_read_of("phase", policy.phase_facts, policy),
        junction_facts_read=_read_of("junction", policy.junction_facts, policy),
    )


def _read_of(entity: str, names: tuple[str, ...], policy: Policy) -> tuple[str, ...]:
    """Leave out a name that lanes have too, unless the source says whose it is."""
    of_lanes = policy.reads.get("lane", ())
    return tuple(n for n in names if n not in of_lanes or f"{entity}.{n}" in policy.source)
