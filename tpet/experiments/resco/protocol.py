"""RESCO's rules. They cut a plan's own yellow and all-red, so nothing else may run under them."""

from dataclasses import replace

from tpet.control.layout import GREEN_LETTERS, UNLIMITED, Green, Layout, Stage, going
from tpet.episode.evaluator import Evaluator
from tpet.errors import InputError
from tpet.scenario.base import Scenario
from tpet.scenario.plans.plan import YELLOW_LETTERS
from tpet.scenario.settings import Mode, Rules
from tpet.scenario.sumo.programs import AnyProgram, Program
from tpet.scenario.sumo.scenario import SumoScenario

INTERVAL, YELLOW, SIGHT = 10, 3, 200


def change_between(old: str, new: str) -> str:
    """Only a link that must stop turns yellow. The others wait as they were."""
    stops = (was in GREEN_LETTERS and will in "rs" for was, will in zip(old, new))
    return "".join("y" if must_stop else letter for letter, must_stop in zip(old, stops))


def greens_of(program: AnyProgram) -> tuple[Green, ...]:
    if not isinstance(program, Program):  # a dual ring has no list of rows to choose from
        return ()
    phases: dict[str, int] = {}
    for row in program.plan.rows:
        if going(row.lights) and not set(row.lights) & set(YELLOW_LETTERS):
            phases.setdefault(row.lights, row.file_index)
    return tuple(
        Green(
            file_index=number,
            lights=old,
            min_green=INTERVAL - YELLOW,
            max_green=UNLIMITED,
            changes=tuple(
                () if new == old else (Stage(change_between(old, new), YELLOW),) for new in phases
            ),
        )
        for old, number in phases.items()
        if len(phases) > 1 and not program.fixed_because
    )


class RescoScenario(SumoScenario):
    def layout(self, rules: Rules, mode: Mode = "guarded") -> Layout:
        layout = super().layout(rules, "file-plan")
        if mode == "file-plan":
            return layout
        signals = tuple(
            signal._replace(greens=greens_of(program), max_red=UNLIMITED)
            for signal, program in zip(layout.signals, self.programs)
        )
        return layout._replace(signals=signals, max_red=UNLIMITED)

    def episode_files(self, layout: Layout | None, sample: int | None) -> dict[str, bytes]:
        """A sample is the same demand with another seed, and nobody is lifted out of a jam."""
        options = self.adjusted_options | {"time-to-teleport": "-1"}
        seeded = replace(self, seed=self.seed if sample is None else sample)
        return SumoScenario.episode_files(replace(seeded, adjusted_options=options), layout, None)


def under_resco(scenario: Scenario, sight: float = SIGHT) -> Evaluator:
    if not isinstance(scenario, SumoScenario):
        raise InputError(f"RESCO's protocol is for SUMO's files, which {scenario.name} is not in.")
    rules = Rules(interval=INTERVAL, detector_range=sight)
    return Evaluator([RescoScenario(**vars(scenario))], rules, "sumo")
