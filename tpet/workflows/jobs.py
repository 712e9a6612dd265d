"""Run a single job on a bench."""

from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from tpet.archive.scenarios import reopen_scenario
from tpet.episode.bench import Bench
from tpet.episode.pool import open_pool
from tpet.errors import InputError, nearest
from tpet.workflows.runs import Run

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def run_job(
    bench: Bench,
    job: Callable[Concatenate[Bench, Arguments], Result],
    /,
    *args: Arguments.args,
    **kwargs: Arguments.kwargs,
) -> Result:
    """The built-in engine runs here. The others can crash or hang, so they run in a worker."""
    if set(bench.backends) == {"builtin"}:
        return job(bench, *args, **kwargs)
    with open_pool(bench, workers=1) as pool:
        return pool.submit(job, *args, **kwargs).result()


def bench_of(run: Run, scenario: str | None = None) -> Bench:
    """Return a bench with one of a run's scenarios, by default its first."""
    plan = run.plan
    names = [each.name for each in (*plan.scenarios, *plan.tests)]
    if scenario is not None and scenario not in names:
        raise InputError(f"The run has no scenario {scenario!r}. {nearest(scenario, names)}")
    return bench_at(run, names.index(scenario or names[0]))


def bench_at(run: Run, number: int) -> Bench:
    """The same by place, since two of a run's scenarios can share a name."""
    plan = run.plan
    kept = [*plan.scenarios, *plan.tests][number]
    return Bench([reopen_scenario(run.folder, kept)], plan.rules, plan.backends[number])
