"""Which of a policy's facts tipped it into a set of decisions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tpet.caf.log import Decisions, Log

GOOD_FIT = 0.7  # the share of the variance of its scores that a weighted sum must explain
MOST_CHOICES = 5000


class Drivers:
    """Treats a policy as a weighted sum of the facts that it reads, if it acts much like one."""

    def __init__(self, log: Log, facts: Sequence[str]) -> None:
        self._log, self._facts = log, facts
        self._weights = np.zeros(len(facts))
        choices = log.alternatives.spread_out(MOST_CHOICES)
        if len(choices.rows) > len(facts) > 0:
            leads, contrasts = log.leads(choices), self._contrasts(choices)
            weights = np.linalg.lstsq(contrasts, leads)[0]
            if ((leads - contrasts @ weights) ** 2).sum() < (1 - GOOD_FIT) * (leads**2).sum():
                self._weights = weights

    def _contrasts(self, decisions: Decisions) -> Any:
        table = self._log.table
        gaps = [table("chosen", n)[decisions] - table("other", n)[decisions] for n in self._facts]
        return np.array(gaps, float).T

    def of(self, decisions: Decisions) -> str:
        """Return the fact that added most to the chosen phase's lead, if any did."""
        if not (self._weights.any() and len(decisions.rows)):
            return ""
        added = self._contrasts(decisions).mean(axis=0) * self._weights
        return self._facts[added.argmax()] if added.max() > 0 else ""
