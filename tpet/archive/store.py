"""A run's SQLite file: notes and exchanges for any run, and the tables of an evolution."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ConfigDict, TypeAdapter, ValidationError

from tpet.archive import upgrades
from tpet.archive.records import Candidate, Description, Exchange, Generation
from tpet.errors import InputError, TpetError

APPLICATION_ID = int.from_bytes(b"TPET")
ELAPSED = "elapsed"  # the note that holds the seconds of all sittings
SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
CREATE TABLE notes (key TEXT PRIMARY KEY, body TEXT NOT NULL);
CREATE TABLE exchanges (
    key TEXT PRIMARY KEY, prompt_tokens INTEGER, completion_tokens INTEGER, body TEXT NOT NULL
);
CREATE TABLE descriptions (id INTEGER PRIMARY KEY, body TEXT NOT NULL);
CREATE TABLE candidates (id INTEGER PRIMARY KEY, generation INTEGER, body TEXT NOT NULL);
CREATE INDEX candidates_by_generation ON candidates (generation);
CREATE TABLE generations (number INTEGER PRIMARY KEY, body TEXT NOT NULL);
"""

Shape = TypeVar("Shape")


@cache
def _adapter(shape: Any) -> TypeAdapter[Any]:
    # Infinity would otherwise be written as null, which does not read back. Pydantic takes
    # settings for a tuple but not for a dataclass, so each value goes through inside one.
    return TypeAdapter(tuple[shape], config=ConfigDict(ser_json_inf_nan="constants"))


def _json(value: object) -> str:
    shape: Any = type(value)
    return _adapter(shape).dump_json((value,)).decode()[1:-1]


class Store:
    """Safe to share between threads. Readers in other processes never wait for the writer.

    The file stays as it is until the first write, which upgrades it if its format is an earlier
    one. Until then, such a file is read through an upgraded copy in memory.
    """

    def __init__(self, path: Path, *, writing: bool = False, new: bool = False) -> None:
        self._path = path
        self._lock = threading.RLock()
        self._may_write = writing
        self._has_written = False
        self._copy: sqlite3.Connection | None = None
        self._copied_version = None
        self._clock_zero: float | None = None
        if writing and not os.access(path, os.W_OK):  # said now, before a reply is paid for
            raise InputError(f"{path} is read-only. Copy the run's folder, and use the copy.")
        # With "rw", closing would fold a killed run's log into the file. Without a log, "rw" lets
        # SQLite undo a write that a kill cut short, and it only reads if the file is protected.
        has_log = Path(f"{path.resolve()}-wal").exists()
        with self._guarded():
            self._file = self._connect("rwc" if new else "ro" if has_log else "rw")
            if new:
                version = f"PRAGMA user_version = {upgrades.FORMAT};"
                self._file.executescript(f"BEGIN; {version} {SCHEMA} COMMIT;")
            else:
                self._file.execute("PRAGMA query_only = ON")
            self._check_format()

    def _connect(self, mode: str) -> sqlite3.Connection:
        address = f"{self._path.resolve().as_uri()}?mode={mode}"
        return sqlite3.connect(address, uri=True, check_same_thread=False, timeout=30)

    def _check_format(self) -> None:
        (application,) = self._file.execute("PRAGMA application_id").fetchone()
        version = upgrades.format_of(self._file)
        if application != APPLICATION_ID or version < 1:
            raise InputError(f"{self._path} is not a TPET archive.")
        if version > upgrades.FORMAT:
            raise InputError(
                f"{self._path} has format {version}, and this TPET reads up to format "
                f"{upgrades.FORMAT}. Open it with the version that wrote it, or a later one."
            )

    def _upgrade(self, database: sqlite3.Connection) -> None:
        try:
            upgrades.upgrade(database)
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise InputError(f"{self._path} cannot be read: it is damaged ({error!r}).") from error

    def _readable(self) -> sqlite3.Connection:
        if upgrades.format_of(self._file) == upgrades.FORMAT:
            return self._file
        (version,) = self._file.execute("PRAGMA data_version").fetchone()
        if self._copy is None or version != self._copied_version:  # another process has written
            copy = sqlite3.connect(":memory:", check_same_thread=False)
            self._file.backup(copy)
            self._upgrade(copy)
            self._copy = copy
            self._copied_version = version
        return self._copy

    def _writable(self) -> sqlite3.Connection:
        if self._may_write and not self._has_written:
            self._file.close()
            self._file = self._connect("rw")
            self._file.execute("PRAGMA journal_mode = WAL")
            self._has_written = True
        self._upgrade(self._file)
        return self._file

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except sqlite3.OperationalError as error:
            unwritten = error.sqlite_errorname.startswith("SQLITE_IOERR")
            raise TpetError(
                f"{self._path}: {error}.{' Is the disk full?' if unwritten else ''} "
                "What was stored so far is safe."
            ) from None
        except sqlite3.DatabaseError as error:
            raise InputError(f"{self._path} cannot be read: {error}.") from None

    def close(self) -> None:
        with self._lock:
            if self._has_written:
                # A single file opens from read-only media. A reader may prevent it, harmlessly.
                with suppress(sqlite3.Error):
                    self._file.execute("PRAGMA busy_timeout = 200")
                    self._file.execute("PRAGMA wal_checkpoint(FULL)")
                    self._file.execute("PRAGMA journal_mode = DELETE")
            if self._copy:
                self._copy.close()
            self._file.close()
            self._may_write = False  # a late reply must not open the file again

    def _write(self, durable: bool = True, **tables: Iterable[tuple[Any, ...]]) -> None:
        """Write rows in one transaction. All survive a kill; durable ones also a power cut."""
        with self._guarded():
            if self._clock_zero is not None:
                elapsed = ELAPSED, _json(round(time.monotonic() - self._clock_zero, 3))
                tables["notes"] = [*tables.get("notes", ()), elapsed]
            database = self._writable()
            database.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            with database:
                for table, rows in tables.items():
                    for row in rows:
                        marks = ", ".join("?" * len(row))
                        database.execute(f"REPLACE INTO {table} VALUES ({marks})", row)

    @contextmanager
    def timing(self) -> Iterator[None]:
        """Add this sitting to the run's time. Each write keeps it, so a kill loses little."""
        self._clock_zero = time.monotonic() - (self.elapsed_seconds() or 0.0)
        try:
            yield
        finally:
            if self._has_written:  # a sitting that was refused changes nothing
                with suppress(TpetError):  # whatever stopped the run is the error to show
                    self._write(durable=False)

    def elapsed_seconds(self) -> float | None:
        return self.note(ELAPSED, float)

    def _read(self, shape: type[Shape], rest: str, *values: object) -> list[Shape]:
        with self._guarded():
            rows = self._readable().execute(f"SELECT body FROM {rest}", values).fetchall()
        adapter = _adapter(shape)  # type: ignore[arg-type]
        try:
            return [adapter.validate_json(f"[{body}]")[0] for (body,) in rows]
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, (rest.split()[0], *first["loc"][1:])))
            raise InputError(f"{self._path} cannot be read: {place}: {first['msg']}.") from None

    def put_note(self, key: str, value: object) -> None:
        """Keep any value that pydantic can write as JSON."""
        self._write(notes=[(key, _json(value))])

    def note(self, key: str, shape: type[Shape]) -> Shape | None:
        return next(iter(self._read(shape, "notes WHERE key = ?", key)), None)

    def put_exchange(self, exchange: Exchange, durable: bool = True) -> None:
        tokens = exchange.reply.prompt_tokens, exchange.reply.completion_tokens
        self._write(durable, exchanges=[(exchange.key, *tokens, _json(exchange))])

    def exchange(self, key: str) -> Exchange | None:
        return next(iter(self._read(Exchange, "exchanges WHERE key = ?", key)), None)

    def exchanges(self) -> list[Exchange]:
        return self._read(Exchange, "exchanges ORDER BY key")

    def exchanges_since(self, mark: int) -> tuple[list[Exchange], int]:
        """Return those stored since an earlier call gave this mark, or since 0, and a new mark."""
        with self._guarded():
            (last,) = self._readable().execute("SELECT max(rowid) FROM exchanges").fetchone()
        found = self._read(Exchange, "exchanges WHERE rowid > ? AND rowid <= ?", mark, last)
        return found, last or 0

    def usage(self) -> tuple[int, int, int]:
        """Return the number of requests, and of prompt and completion tokens."""
        query = "SELECT count(*), total(prompt_tokens), total(completion_tokens) FROM exchanges"
        with self._guarded():
            requests, prompt, completion = map(int, self._readable().execute(query).fetchone())
        return requests, prompt, completion

    def put_generation(
        self,
        generation: Generation,
        candidates: Iterable[Candidate],
        descriptions: Iterable[Description],
    ) -> None:
        """Commit a generation whole, so that a resumed run never finds half of one."""
        self._write(
            generations=[(generation.number, _json(generation))],
            candidates=[(each.id, each.generation, _json(each)) for each in candidates],
            descriptions=[(each.id, _json(each)) for each in descriptions],
        )

    def generations(self) -> list[Generation]:
        return self._read(Generation, "generations ORDER BY number")

    def descriptions(self) -> list[Description]:
        return self._read(Description, "descriptions ORDER BY id")

    def candidates(self, generation: int | None = None) -> list[Candidate]:
        if generation is None:
            return self._read(Candidate, "candidates ORDER BY id")
        # Numbers go as text, which SQLite converts, since it cannot be handed a huge one.
        return self._read(Candidate, "candidates WHERE generation = ? ORDER BY id", str(generation))

    def candidate(self, number: int) -> Candidate:
        found = self._read(Candidate, "candidates WHERE id = ?", str(number))
        if not found:
            raise InputError(f"The run has no candidate {number}.")
        return found[0]
