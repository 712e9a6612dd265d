"""What a SUMO episode's process and its forks print. None of it reaches the terminal as it is."""

import logging
import tempfile
from collections.abc import Callable, Iterable

from tpet.scenario.sumo.scenario import SumoScenario
from tpet.scenario.sumo.tools import DISCARD, messages

LAST_LINES = 30

_log = logging.getLogger(__name__)
_told: set[tuple[str, str]] = set()  # scenarios, with kinds of error


class Printout:
    def __init__(self, scenario: SumoScenario) -> None:
        self._scenario = scenario
        self.file = tempfile.TemporaryFile(prefix="tpet-sumo-")  # noqa: SIM115

    def _text(self) -> str:
        if self.file.closed:  # a fork may outlive its episode
            return ""
        self.file.seek(0)
        return self.file.read().decode(errors="replace")

    def errors(self) -> list[str]:
        return messages("Error", self._text())

    def discarded(self, trip_names: Callable[[], Iterable[str]]) -> int:
        """Count the vehicles that SUMO refused, less those that only a fork's SUMO did."""
        names = {found[1] for found in map(DISCARD.match, self.errors()) if found}
        return len(names.difference(trip_names())) if names else 0

    def tell_errors(self) -> None:
        """A search plays hundreds of episodes, so each kind is told only once."""
        scenario = self._scenario
        for kind, text in scenario.explain(self.errors()).items():
            if (scenario.fingerprint, kind) not in _told:
                _told.add((scenario.fingerprint, kind))
                _log.warning("%s: %s", scenario.name, text)

    def tell_last_words(self) -> None:
        if lines := self._text().splitlines()[-LAST_LINES:]:
            _log.warning("%s: SUMO's process printed:\n%s", self._scenario.name, "\n".join(lines))
