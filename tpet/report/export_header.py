"""What an exported controller's first lines tell its reader."""

from tpet.archive.records import Candidate
from tpet.archive.scenarios import KeptScenario
from tpet.control.layout import UNLIMITED, Layout
from tpet.report.verdict import gain_sentence
from tpet.scenario.base import Scenario
from tpet.search.plan import BUILT_IN
from tpet.search.run import Run


def history_lines(run: Run, candidate: Candidate) -> list[str]:
    plan, verdict = run.plan, run.verdict
    trained = ", ".join(map(_with_conditions, plan.scenarios))
    author = run.author(candidate) or (BUILT_IN if plan.proposer == BUILT_IN else "tuning")
    origin = f"a seed, not evolved: {candidate.name}"
    if candidate.is_evolved:
        origin = f"evolved by {author}"
    backends = ", ".join(dict.fromkeys(plan.backends))
    lines = [
        f"Policy: candidate {candidate.id} ({origin}), from a run on {trained}.",
        f"That run had protocol {plan.rules.describe()}, and backend {backends}.",
    ]
    if verdict and verdict.winner == candidate.id:
        own = verdict.rows[0].policy
        for row, gain in zip((r for r in verdict.rows if r.policy == own), verdict.gains):
            figures = row.untouched
            lines += [
                f"{row.scenario}: delay {figures.delay:.2f} s, "
                f"travel time {figures.travel_time:.2f} s, "
                f"{figures.finished:.0f} of {figures.vehicles:.0f} trips finished.",
                gain_sentence(gain, verdict.objective),
            ]
    elif candidate.metrics:
        lines.append(f"On its training samples only: delay {candidate.metrics.delay:.2f} s.")
    else:
        lines.append(f"It was never scored: {candidate.reason}")
    return [*lines, "All figures are from simulation."]


def _with_conditions(scenario: KeptScenario) -> str:
    given = vars(scenario.conditions)
    notes = ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in given.items() if value)
    return f"{scenario.name} ({notes})" if notes else scenario.name


def sensing_lines(scenario: Scenario, layout: Layout) -> list[str]:
    unlimited = layout.detector_range >= UNLIMITED
    reach = "their whole length" if unlimited else f"{layout.detector_range:g} m from their ends"
    turns = {link.turn for signal in layout.signals for link in signal.links}
    people = ["Anyone about to step onto a crossing is read at distance 0 on the crossing's lane."]
    vehicles = [
        "Sensing: once a second, each vehicle's id, metres to the lane's end and speed in m/s,",
        f"on the lanes in Controller().lanes, over {reach}.",
        *(people if "crossing" in turns else []),
        "Use: lights = controller.step({lane id: [(vehicle id, distance, speed), ...], ...})",
    ]
    loops = [
        f"Sensing: once a second, the report of each of the {len(layout.loops)} loops in",
        "Controller().loops: whether it is covered now, and how many vehicles came onto it.",
        "Use: lights = controller.step({loop id: (present, count), ...})",
    ]
    return [
        f"Layout: {len(layout.signals)} signal(s) of {scenario.name}.",
        *(loops if layout.loops else vehicles),
        "Lights have one letter for each link: G green, g green but giving way, y yellow, r red.",
    ]
