"""The scenarios and rules of a job, which each worker receives once."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

from tpet.episode.controllers import Controller
from tpet.episode.episode import Episode
from tpet.episode.metrics import Metrics
from tpet.scenario.base import Scenario
from tpet.scenario.rules import Mode, Rules
from tpet.sim.backends import choose_backend, open_simulator
from tpet.sim.control import Control
from tpet.sim.simulator import Simulator


class Traffic(NamedTuple):
    """One of a bench's scenarios, with a numbered sample of its demand or the untouched demand."""

    scenario: int = 0
    sample: int | None = None


class Bench:
    def __init__(self, scenarios: Sequence[Scenario], rules: Rules, backend: str | None) -> None:
        self.scenarios, self.rules = list(scenarios), rules
        self.backends = [choose_backend(scenario, backend) for scenario in scenarios]
        self._controls: dict[tuple[int, Mode], Control] = {}

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_controls": {}}

    def control(self, scenario: int, mode: Mode = "guarded") -> Control:
        """Return a fresh guard and senses."""
        if (scenario, mode) not in self._controls:
            layout = self.scenarios[scenario].layout(self.rules, mode)
            self._controls[scenario, mode] = Control(layout)
        return self._controls[scenario, mode].copy()

    @contextmanager
    def episode(
        self,
        traffic: Traffic,
        mode: Mode = "guarded",
        each_second: Callable[[Simulator], None] | None = None,
    ) -> Iterator[Episode]:
        scenario, backend = self.scenarios[traffic.scenario], self.backends[traffic.scenario]
        control = self.control(traffic.scenario, mode)
        with closing(open_simulator(scenario, backend, control, traffic.sample)) as simulator:
            yield Episode(simulator, scenario.duration, each_second)


def controller_seed(traffic: Traffic) -> int:
    return 0 if traffic.sample is None else traffic.sample + 1


def play(bench: Bench, controller: Controller, traffic: Traffic) -> Metrics:
    with bench.episode(traffic, controller.mode) as episode:
        episode.run(controller.start(episode.control, controller_seed(traffic)))
        return episode.metrics()
