"""A policy's limits. Another thread checks them, so that a decision only has to count."""

from tpet.policy.sandbox.confinement import MEMORY_BYTES
from tpet.policy.sandbox.usage import Usage

# Compiled code counts its steps, so its verdict is the same on every machine.
STEPS_PER_CALL = 100_000_000
TRIAL_STEPS_PER_CALL = 10_000_000
TRIAL_MEAN_STEPS = 4_000_000  # a dual ring has eight phases to plan over
# The clock is only a backstop for it, and for the compiler, whose work is counted too.
SECONDS_PER_STEP = 5e-8
SECONDS_TO_COMPILE = SECONDS_TO_EXPLAIN = 60.0

CHECK_SECONDS = 0.1
# A policy starts an episode with the first allowance, and each score adds the second, up to it.
SECONDS_IN_HAND = 3.0
SECONDS_PER_SCORE = 2e-3
# What a search accepts, with nothing in hand. It is far less than a score earns, so that a winner
# lasts through an episode of any length, also in heavier traffic or on a slower machine.
TRIAL_SECONDS_PER_SCORE = 2e-4
CLOCK_NOISE_SECONDS = 0.05
# Counted in checks and not by the clock, so that a machine that was asleep does not reach it.
STALLED_CHECKS = 600
ORPHAN_SECONDS = 60  # on macOS, the longest that a child works on one request

OUT_OF_TIME = "it ran out of time; remove any long loop or huge power."
TOO_SLOW = (
    f"it takes over {TRIAL_SECONDS_PER_SCORE * 1000:g} ms to score a phase, and could run out of "
    "time in a long episode; shorten its loops."
)
TOO_MANY_STEPS = (
    f"it ran out of time: one call took over {STEPS_PER_CALL:,} steps; remove any long loop."
)
TOO_MANY_ON_TRIAL = (
    f"it takes over {TRIAL_MEAN_STEPS:,} steps to score a phase on average, or over "
    f"{TRIAL_STEPS_PER_CALL:,} at once, and could run out of time in a long episode; shorten its "
    "loops, or search less deeply."
)
OUT_OF_MEMORY = "it used too much memory; remove any huge list or number."
STALLED = "its process stopped answering."


class Allowance:
    """What one policy has left. The public attributes follow what is asked of it."""

    def __init__(self) -> None:
        self.earned = 0.0  # seconds, in all
        self.waiting = False
        self._seconds = SECONDS_IN_HAND
        self._credited = 0.0
        self._idle_checks = 0
        self._used: float | None = None  # by the process, which earlier policies also ran in

    def overdrawn(self, usage: Usage) -> str:
        """Charge what was used since the last check. Return why the policy must end, or ""."""
        spent = 0.0 if self._used is None else usage.seconds - self._used
        self._used = usage.seconds
        earned = self.earned
        if asked := earned - self._credited:
            self._seconds = min(self._seconds, SECONDS_IN_HAND) + asked
        self._seconds -= spent
        self._credited = earned
        self._idle_checks = self._idle_checks + 1 if self.waiting and not (spent or asked) else 0
        if usage.memory > MEMORY_BYTES:
            return OUT_OF_MEMORY
        if self._seconds < 0:
            return OUT_OF_TIME
        return STALLED if self._idle_checks >= STALLED_CHECKS else ""
