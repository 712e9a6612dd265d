"""A policy against the best tuned baseline on six SUMO networks: python -m benchmarks.baselines P

The baselines' tuning and their figures are kept in the baseline cache, so a second policy costs
only its own episodes.
"""

import argparse
import json
import tempfile
from dataclasses import asdict, replace
from pathlib import Path

from pydantic import TypeAdapter
from sumo import SUMO_HOME

import tpet
from tpet.api.sources import as_controller
from tpet.baselines.cache import place_of
from tpet.baselines.tuner import Tuner
from tpet.cli.terminal import say, show_table
from tpet.episode.baselines import controller_named
from tpet.episode.comparison import Row
from tpet.episode.controllers import Controller
from tpet.episode.evaluator import Evaluator, Traffic, play_audited
from tpet.episode.metrics import Metrics
from tpet.episode.samples import sample_numbers
from tpet.pool.jobs import open_pool
from tpet.report.tables import Table, with_spread
from tpet.scenario.base import Scenario
from tpet.scenario.retiming import Retiming
from tpet.scenario.settings import Rules
from tpet.search.gains import gain_over, mean_gain, strongest
from tpet.search.objective import mean_metrics
from tpet.settings import changed

# The two slowest networks run for their first minutes only.
DURATIONS = dict.fromkeys(["sumo-cologne1", "sumo-cologne3", "sumo-cologne8", "sumo-ingolstadt7"])
DURATIONS |= {"sumo-acosta": 900, "braunschweig": 600}
ORDERS = {"free": Rules(), "kept": Rules(keep_order=True)}
RIVALS = "tuned-actuated", "delay-based", "tuned-plan", "tuned-advanced-pressure", "file-plan"
FAR_BEHIND = 1.25  # times another's mean delay: a baseline that starts so badly plays no more
OBJECTIVE = {"delay": 1.0}
HEADER = "network", "order", "best baseline", "its delay", "policy", "gain", "max_wait", "findings"
_METRICS = TypeAdapter(Metrics)


def load(name: str) -> Scenario:
    name, _, seconds = name.partition(":")
    duration = int(seconds) if seconds else DURATIONS.get(name)
    if name != "braunschweig":
        return tpet.load_scenario(name, duration=duration)
    game = Path(SUMO_HOME, "tools", "game")
    config = (game / "fokr_bs_demo.sumocfg").read_text(encoding="utf-8")
    config = config.replace("fokr_bs_demo/", f"{game}/fokr_bs_demo/").replace('"0.05"', '"0.5"')
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, f"{name}.sumocfg")).write_text(config, encoding="utf-8")
        return tpet.load_scenario(path, duration=duration)


def row_of(tuner: Tuner, controller: Controller, samples: list[int], *, is_kept: bool) -> Row:
    """Play the samples alone. Their mean stands in for the untouched demand."""
    scenario, played = tuner.evaluator.scenarios[0], []
    identity = scenario.fingerprint, scenario.duration, changed(tuner.evaluator.rules)
    places = {n: place_of(*identity, controller.name, controller.mode, n) for n in samples}
    started = {
        sample: tuner.pool.submit(play_audited, controller, Traffic(0, sample))
        for sample, place in places.items()
        if not (is_kept and place.exists())
    }
    for sample, place in places.items():
        if sample not in started:
            played.append(_METRICS.validate_python(json.loads(place.read_text())))
            continue
        played.append(started[sample].result())
        if is_kept:
            place.parent.mkdir(parents=True, exist_ok=True)
            place.write_text(json.dumps(asdict(played[-1])))
    labels = {"policy": controller.name, "scenario": scenario.name, "protocol": "", "backend": ""}
    return Row(**labels, guarded=True, untouched=mean_metrics(played), resampled=tuple(played))


def contest(
    tuner: Tuner, policy: Controller, samples: list[int], given: argparse.Namespace
) -> tuple[Row, Row]:
    """Tune every rival briefly, and the most promising one again at length."""
    rivals = [tuner.ready(0, controller_named(name)) for name in given.rivals]
    firsts = [row_of(tuner, each, samples[:1], is_kept=True).mean("delay") for each in rivals]
    say(", ".join(f"{name} {delay:.1f}" for name, delay in zip(given.rivals, firsts)), "dim")
    rows: list[Row] = []
    for first, rival in sorted(zip(firsts, rivals), key=lambda each: each[0]):
        if all(first <= FAR_BEHIND * row.mean("delay") for row in rows):
            rows.append(row_of(tuner, rival, samples, is_kept=True))
    own = row_of(tuner, policy, samples, is_kept=False)
    leader = controller_named(strongest(OBJECTIVE, own, rows).policy)
    retuned = replace(tuner, episodes=given.leader_episodes).ready(0, leader)
    rows.append(row_of(tuner, retuned, samples, is_kept=True))
    return own, strongest(OBJECTIVE, own, rows)


def cells(order: str, own: Row, best: Row) -> list[str]:
    gain = gain_over(OBJECTIVE, own, best, is_test=False)
    findings = (sum(m.audit.total for m in row.resampled if m.audit) for row in (best, own))
    return [
        own.scenario,
        order,
        best.policy,
        *(with_spread("delay", row.mean("delay"), row.spread("delay")) for row in (best, own)),
        f"{gain.resampled:.1%} ±{gain.margin:.1%}",
        f"{best.mean('max_wait'):.0f}, {own.mean('max_wait'):.0f}",
        ", ".join(map(str, findings)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.baselines")
    parser.add_argument("policy")
    parser.add_argument("--networks", nargs="+", default=list(DURATIONS), metavar="NAME[:SECONDS]")
    parser.add_argument("--orders", nargs="+", choices=ORDERS, default=list(ORDERS))
    parser.add_argument("--rivals", nargs="+", choices=RIVALS, default=RIVALS)
    parser.add_argument("--baseline-episodes", type=int, default=12)
    parser.add_argument("--leader-episodes", type=int, default=40)
    parser.add_argument("--interval", type=int, default=1, help="the policy's")
    parser.add_argument("--sensing", default="vehicles")
    parser.add_argument("--samples", type=int, default=5)
    parser.add_argument("--workers", type=int)
    given = parser.parse_args()
    timing, rows = Retiming(runner="guard", interval=given.interval), []
    policy = replace(as_controller(given.policy), mode=timing)
    samples = sample_numbers("reporting", max(2, given.samples), "comparison")
    for order in given.orders:
        pairs = []
        for name in given.networks:
            evaluator = Evaluator([load(name)], replace(ORDERS[order], sensing=given.sensing), None)
            with open_pool(evaluator, given.workers) as pool:
                episodes = given.baseline_episodes
                tuner = Tuner(
                    evaluator=evaluator, pool=pool, objective=OBJECTIVE, episodes=episodes
                )
                pairs.append(contest(tuner, policy, samples, given))
            rows.append(cells(order, *pairs[-1]))
            say("  ".join(rows[-1]), "dim")
        mean = mean_gain(OBJECTIVE, pairs)
        rows.append(["mean", order, "", "", "", f"{mean.resampled:.1%} ±{mean.margin:.1%}", "", ""])
    notes = [
        f"Delay: mean ±SD in seconds on {len(samples)} samples. Gain: with its 95% interval.",
        "The longest wait and the audit's findings are the baseline's, then the policy's.",
    ]
    show_table(Table(f"{policy.name} against tuned baselines", HEADER, rows, notes), 3)


if __name__ == "__main__":
    main()
