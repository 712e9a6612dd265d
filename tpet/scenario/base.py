"""What every kind of scenario offers."""

from pathlib import Path
from typing import NamedTuple, Protocol

from tpet.control.layout import Layout
from tpet.scenario.geometry import Line, Vector
from tpet.scenario.settings import Conditions, Mode, Rules
from tpet.scenario.streets import Streets


class Drawing(NamedTuple):
    """A network's geometry in metres, for maps."""

    lanes: list[Line]  # in the order of the layout's lanes
    signals: dict[str, Vector]


class Scenario(Protocol):
    """A network with its demand. It can be pickled, and then needs no file."""

    @property
    def name(self) -> str: ...

    @property
    def duration(self) -> int: ...

    @property
    def conditions(self) -> Conditions:
        """Those that load the same scenario from its saved files."""

    @property
    def fingerprint(self) -> str:
        """A digest of the files that it was read from."""

    @property
    def backends(self) -> tuple[str, ...]:
        """The simulators that can run it, the default first."""

    def layout(self, rules: Rules, mode: Mode = "guarded") -> Layout: ...

    def drawing(self) -> Drawing: ...

    def streets(self) -> Streets: ...

    def describe_demand(self) -> str: ...

    def warnings(self) -> list[str]:
        """Say what in the files is suspect, or is left out of the simulation."""

    def rehearse(self) -> list[str]:
        """Refuse it for a fault that loading cannot find, or warn. This may take a while."""

    def save(self, folder: Path) -> Path:
        """Copy its files into a folder, and return the path that loads it from there."""
