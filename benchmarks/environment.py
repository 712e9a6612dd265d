"""The network's environment under random actions, against the engine alone and real CityFlow."""

import json
import tempfile
from pathlib import Path
from time import process_time

import numpy as np

import tpet
from benchmarks import peer
from benchmarks.episodes import SCENARIOS
from benchmarks.timing import REPEATS, in_new_process
from tpet.episode.evaluator import Evaluator, Traffic
from tpet.report.tables import Table
from tpet.scenario.base import Scenario
from tpet.scenario.settings import DEFAULT_CLEARANCE, Rules

CASES = (("counts", "queue"), ("facts", "pressure"), ("pressure", "mean-pressure"))


def engine_alone(evaluator: Evaluator, actions: np.ndarray) -> float:
    """Time only the traffic's moving, under the lights that the actions lead to."""
    simulator, total = evaluator.simulator(Traffic()), 0.0
    for chosen in actions:
        simulator.control.observe(simulator.read(), simulator.time)
        simulator.control.choose(np.eye(4)[chosen].ravel())
        began = process_time()
        simulator.advance(evaluator.rules.decision_interval)
        total += process_time() - began
    return total


def whole_episode(env: tpet.NetworkEnv, actions: np.ndarray) -> tuple[float, np.ndarray]:
    began = process_time()
    env.reset(untouched=True)
    for chosen in actions:
        state, rewards, _ = env.step(chosen)
    return process_time() - began, np.append(state[:, :-4], rewards)


def on_cityflow(
    scenario: Scenario, signals: tpet.SignalMap, actions: np.ndarray
) -> tuple[float, np.ndarray]:
    """The least that a plain loop must do for `counts` and `queue`. Loading is not timed."""
    import cityflow

    with tempfile.TemporaryDirectory() as folder:
        path = scenario.save(Path(folder))
        own = {"dir": f"{folder}/", "interval": 1.0, "rlTrafficLight": True, "saveReplay": False}
        path.write_text(json.dumps(json.loads(path.read_bytes()) | own))
        peer.ENGINES.append(engine := cityflow.Engine(str(path), thread_num=1))
    lanes = [[signals.layout.lanes[n].id for n in row] for row in signals.lanes]
    began, before = process_time(), [0] * len(signals)
    for chosen in actions.tolist():
        for name, old, new in zip(signals.ids, before, chosen):
            engine.set_tl_phase(name, new + 1 if new == old else 0)
        for second in range(signals.layout.interval):
            for name, new in zip(signals.ids, chosen) if second == DEFAULT_CLEARANCE else ():
                engine.set_tl_phase(name, new + 1)
            engine.next_step()
        counts, queues = engine.get_lane_vehicle_count(), engine.get_lane_waiting_vehicle_count()
        state = np.array([[counts[lane] for lane in row] for row in lanes])
        rewards, before = [-sum(queues[lane] for lane in row) for row in lanes], chosen
    return process_time() - began, np.append(state, rewards)


def _column(name: str) -> dict[str, str]:
    scenario = tpet.load_scenario(name)
    evaluator = Evaluator([scenario], Rules(protocol="paper"), "builtin")
    envs = [
        tpet.make_network_environment(scenario, observation=seen, reward=reward, protocol="paper")
        for seen, reward in CASES
    ]
    steps, signals = envs[0].steps, envs[0].signals
    actions = np.random.default_rng(0).integers(4, size=(steps, len(signals)))
    times = [
        [engine_alone(evaluator, actions), *(whole_episode(env, actions)[0] for env in envs)]
        for _ in range(2 * REPEATS)
    ]
    engine, *ours = np.min(times, axis=0)
    column = {"The engine alone": f"{steps / engine:,.0f}"}
    for case, taken in zip(CASES, ours):
        column[" and ".join(case)] = f"{steps / taken:,.0f} ({taken / engine:.2f}x the time)"
    if peer.INSTALLED:
        taken, last = on_cityflow(scenario, signals, actions)
        if not np.array_equal(last, whole_episode(envs[0], actions)[1]):
            raise AssertionError(f"{name}: CityFlow did not end with the same observation")
        column["A plain loop on CityFlow"] = f"{steps / taken:,.0f}"
    return column


def steps_per_second() -> Table:
    columns = [in_new_process(_column, name) for name in SCENARIOS]
    rows = [[case, *(column[case] for column in columns)] for case in columns[0]]
    return Table("Steps of 30 s for each second of CPU time", ("", *SCENARIOS), rows)
