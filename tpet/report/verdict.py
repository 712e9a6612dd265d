"""A run's verdict in words."""

from collections.abc import Mapping

from tpet.archive.records import Gain, Verdict
from tpet.report.tables import Table, by_scenario, comparison_table

NO_WINNER = "Nothing was evolved: no reply gave a valid policy that acts unlike the seeds."


def objective_name(objective: Mapping[str, float]) -> str:
    return next(iter(objective)) if len(objective) == 1 else f"mix of {', '.join(objective)}"


def gain_sentence(gain: Gain, objective: Mapping[str, float]) -> str:
    place = f"{gain.scenario} (other traffic)" if gain.is_test else gain.scenario
    outcome = "beats" if gain.untouched > 0 else "did not beat"
    change = f"{abs(gain.untouched):.1%} {'lower' if gain.untouched > 0 else 'higher'}"
    return (
        f"On {place} it {outcome} the best baseline, {gain.baseline}: its "
        f"{objective_name(objective)} is {change}. On resampled trips the gain is "
        f"{gain.resampled:.1%} ± {gain.margin:.1%}"
        f"{', which is within noise' if gain.within_noise else ''}."
    )


def verdict_tables(verdict: Verdict) -> list[tuple[Table, str]]:
    """Return a table and a sentence for each scenario."""
    lead = max(verdict.objective, key=verdict.objective.__getitem__)
    return [
        (comparison_table(rows, lead), gain_sentence(gain, verdict.objective))
        for rows, gain in zip(by_scenario(verdict.rows), verdict.gains)
    ]
