"""Audit one episode as it runs."""

from typing import Any, NamedTuple

from tpet.audit.findings import EXAMPLES_OF_A_KIND, KINDS, Audit, Breach, Finding
from tpet.audit.judge import judge
from tpet.audit.rulebook import Rulebook, copy_docket
from tpet.control.records import NONE
from tpet.sim.jit import zeros
from tpet.sim.journal import JournalEntry
from tpet.sim.simulator import Simulator

JOURNAL_SECONDS = 120  # judged at a time, so that a long episode needs no more memory

WORDING = {
    Breach.CONFLICTING_GREENS: "{subject} and {other} were green together, with a right of way "
    "that the plan never gives them at once",
    Breach.INTERGREENS: "{subject} began {got} s after {other} ended, and needs {required} s",
    Breach.YELLOW_TIMES: "{subject} had {got} s of yellow, and needs {required} s",
    Breach.YELLOW_TRAPS: "{subject}, a turn that gives way, lost its green while the oncoming "
    "{other} kept its own",
    Breach.HEAD_STARTS: "{other} had a head start of {got} s on {subject}, and needs {required} s",
    Breach.MINIMUM_GREENS: "{subject} had {got} s of green, and needs {required} s",
    Breach.WALK_TIMES: "{subject} had {got} s of WALK, and needs {required} s",
    Breach.LONGEST_RED: "{subject} kept someone waiting for {got} s, and may for {required} s",
    Breach.MAXIMUM_GREENS: "{subject} had {got} s of green, and may have {required} s once "
    "someone waits",
    Breach.FORBIDDEN_CHANGES: "{subject} followed {other}, which is forbidden",
    Breach.SKIPPED_PHASES: "{subject} followed {other}, past a phase that may not be skipped",
    Breach.BARRIER_CROSSINGS: "{subject} began before {other}, across the barrier, had cleared",
    Breach.MISSED_RECALLS: "{subject} is on recall, and missed its turn",
}


class AuditOutcome(NamedTuple):
    audit: Audit
    longest_red: int  # with someone waiting throughout, at any signal


class Auditor:
    """Advance a new simulator through `advance`, or call `count_time`, so no second is missed."""

    def __init__(self, rulebook: Rulebook, simulator: Simulator) -> None:
        self._rulebook, self._simulator = rulebook, simulator
        self._docket = copy_docket(rulebook.docket)
        simulator.keep_journal(JOURNAL_SECONDS)
        self.room = JOURNAL_SECONDS

    def advance(self, seconds: int) -> None:
        while seconds:
            step = min(seconds, self.room)
            self._simulator.advance(step)
            seconds -= step
            self.count_time(step)

    def count_time(self, seconds: int) -> None:
        """Take note that the simulator has advanced, by no more than `room`."""
        self.room -= seconds
        if not self.room:
            self._catch_up()

    def outcome(self) -> AuditOutcome:
        """Return what has been found so far, counting the waits that have not ended."""
        self._catch_up()
        docket = copy_docket(self._docket)
        judge(docket, zeros(JournalEntry, 0), self._simulator.time)
        counts = docket.counts.tolist()
        examples = tuple(
            self._finding(breach, example)
            for breach, found in zip(Breach, docket.examples.reshape(-1, EXAMPLES_OF_A_KIND))
            for example in found[: counts[breach]]
        )
        audit = Audit(dict(zip(KINDS, counts)), examples, self._rulebook.unaudited)
        return AuditOutcome(audit, int(docket.links["longest_wait"].max(initial=0)))

    def _catch_up(self) -> None:
        entries: Any = self._simulator.take_journal()
        judge(self._docket, entries, NONE)
        self.room = JOURNAL_SECONDS

    def _finding(self, breach: Breach, example: Any) -> Finding:
        names = self._rulebook.names
        signal, subject = names[example["subject"]]
        other = None if example["other"] == NONE else names[example["other"]][1]
        what = WORDING[breach].format(
            subject=subject, other=other, got=example["got"], required=example["required"]
        )
        return Finding(KINDS[breach], signal, int(example["time"]), what)
