"""The departures in a scenario's files, and samples of them."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from statistics import fmean
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from tpet.errors import InputError
from tpet.scenario.sampling import draw_departures, draw_volume
from tpet.scenario.settings import MAX_TRIPS
from tpet.scenario.sumo.departures import Departures, Period
from tpet.scenario.sumo.documents import FILE_READERS
from tpet.scenario.sumo.entries import DemandFile, Entry, EntryReader
from tpet.scenario.sumo.state import STATE_FILE, SavedState

SAMPLE_PREFIX = re.compile(r"\bsample\.\d+\.\d+\.")  # which goes before the user's own id
CITY_TRIPS, CITY_SECONDS = 30_000, 60

Moves = list[tuple[float, bytes]]  # departure times, with their templates


class SumoDemand:
    def __init__(
        self,
        documents: Mapping[str, Element],
        options: Mapping[str, str],
        period: Period,
        state: SavedState | None,
    ) -> None:
        self._begin, self.notes = period.begin, list[str]()
        reader = EntryReader(list(documents.values()), options, period, state)
        self._files = _read_files(reader, documents, every_text=False)
        self._keep_order_for_scales(reader, documents)
        self._calibrated = reader.calibrated()
        if self._calibrated:
            self.notes.append(
                "Its calibrators add and remove vehicles as the traffic flows, so the demand can "
                "differ between policies."
            )
        self._is_timed = bool(state) or any(
            root.find(tag) is not None for root in documents.values() for tag in FILE_READERS
        )
        self._saved: list[Departures] = []  # the trips that only the state has
        self._state_for_samples: dict[str, bytes] = {}
        if state:
            self._add_state(state)
        self._refuse_too_many()

    def _entries(self) -> Iterator[Entry]:
        return (entry for file in self._files.values() for entry in file.entries)

    def _keep_order_for_scales(self, reader: EntryReader, documents: Mapping[str, Element]) -> None:
        """SUMO picks the trips that make up a fraction by their place in the order of loading."""
        scales = {scale for entry in self._entries() for scale in entry.scales}
        if len(scales) > 1 and any(scale % 1 for scale in scales):
            self._files = _read_files(reader, documents, every_text=True)
            for file in self._files.values():
                file.entries[:] = [entry._replace(template=None) for entry in file.entries]
            self.notes.append(
                "Its vehicle types have different scales, which SUMO applies by the order of the "
                "trips. So samples keep every departure, and differ only in SUMO's seed."
            )

    def _add_state(self, state: SavedState) -> None:
        flows = [e for e in self._entries() if e.is_vehicle and e.id in state.flows]
        counted = {entry.id for entry in flows if entry.text or entry.template}
        self._saved = [timing for name, timing in state.flows.items() if name not in counted]
        self._saved += state.vehicles.values()
        sampled = {entry.id for entry in flows if entry.template}
        self._state_for_samples[STATE_FILE] = state.for_samples(sampled)

    def _refuse_too_many(self) -> None:
        total = float(sum(timing.number for timing in self._saved))
        for entry in self._entries():
            total += entry.timing.number * max(1, *entry.scales)
            if total > MAX_TRIPS:
                raise InputError(
                    f"with {entry.id!r}, the demand is over the limit of {MAX_TRIPS:,} trips."
                )

    def _other_sources(self) -> list[Departures]:
        drivers = [entry.timing for entry in self._entries() if entry.may_drive]
        return drivers + self._calibrated

    def _trips(self) -> list[Departures]:
        return [e.timing for e in self._entries() if e.is_vehicle and any(e.scales)] + self._saved

    def has_vehicles(self, duration: int) -> bool:
        sources = self._trips() + self._other_sources()
        return any(timing.between(self._begin, self._begin + duration) for timing in sources)

    def last_departure(self) -> float:
        """Return it in seconds from the begin time."""
        timings = self._trips() or self._other_sources()
        last = max([self._begin, *(timing.last for timing in timings if timing.number)])
        return last - self._begin

    def describe(self, duration: int) -> str:
        span = self._begin, self._begin + duration
        trips, people, is_exact = float(sum(each.between(*span) for each in self._saved)), 0.0, True
        for entry in self._entries():
            due = entry.timing.between(*span) * fmean(entry.scales)
            trips, people = (trips + due, people) if entry.is_vehicle else (trips, people + due)
            is_exact &= not entry.timing.is_random and set(entry.scales) == {1}
        parts = [f"{'' if is_exact else 'about '}{trips:,.0f} trips in {duration:,} s"]
        parts += [f"{people:,.0f} people"] * bool(people)
        parts += ["what its calibrators add"] * bool(self._calibrated)
        return ", and ".join(parts)

    def sample(self, random: np.random.Generator, duration: int) -> dict[str, bytes]:
        """Return the files with departures shifted, and a few dropped or doubled."""
        volume = draw_volume(random)

        def moved(entries: list[Entry]) -> Moves:
            due = self._due(entries, duration, lambda timing: _drawn(timing, random))
            chosen, times = draw_departures(np.array([t for t, _ in due]), volume, duration, random)
            return [(time, due[n][1]) for time, n in zip(times.tolist(), chosen.tolist())]

        return self._rewritten(moved, until=math.inf)

    def every_trip(self, duration: int) -> tuple[dict[str, bytes], int]:
        """Return the files with every trip that a sample may have, and the seconds that they take.

        A city's trips all start within a minute, unless something depends on their times.
        """
        is_timed = self._is_timed or not all(entry.template for entry in self._entries())
        trips = sum(entry.timing.number for entry in self._entries())
        seconds = duration if is_timed or trips < CITY_TRIPS else min(duration, CITY_SECONDS)

        def moved(entries: list[Entry]) -> Moves:
            due = self._due(entries, duration, Departures.times)
            if seconds == duration:
                return due
            return [(after * seconds // duration, template) for after, template in due]

        return self._rewritten(moved, until=self._begin + duration), seconds

    def _due(
        self, entries: list[Entry], duration: int, times: Callable[[Departures], Any]
    ) -> Moves:
        return [
            (time - self._begin, entry.template)
            for entry in entries
            if entry.template
            for time in times(entry.timing)
            if 0 <= time - self._begin < duration
        ]

    def _rewritten(self, moved: Callable[[list[Entry]], Moves], until: float) -> dict[str, bytes]:
        files = dict(self._state_for_samples)
        for number, (name, file) in enumerate(self._files.items()):
            kept = (each for each in file.entries if not each.template)
            rows = [(each.timing.first, each.text) for each in kept if each.timing.first < until]
            for serial, (after, template) in enumerate(moved(file.entries)):
                time = self._begin + after
                rows.append((time, template % (b"sample.%d.%d." % (number, serial), time)))
            rows.sort(key=lambda row: row[0])
            departing = b"".join(text for _, text in rows)
            files[name] = b"<routes>%b%b</routes>" % (file.definitions, departing)
        return files


def _read_files(
    reader: EntryReader, documents: Mapping[str, Element], *, every_text: bool
) -> dict[str, DemandFile]:
    files = {
        name: reader.read(name, root, every_text=every_text) for name, root in documents.items()
    }
    return {name: file for name, file in files.items() if file.entries}


def _drawn(timing: Departures, random: np.random.Generator) -> Any:
    times = timing.times()
    if not timing.is_random or len(times) < 2:
        return times
    return random.uniform(times[0], times[-1] + times[1] - times[0], len(times)).tolist()
