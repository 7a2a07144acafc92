"""The state file as a service uses it: the PIRs' states, the latest events, and the answers to requests that may recur.

`events` and `receipts` are logs. A row's `position` counts the bytes ever written up to its end, so one comparison
bounds a log's size, and a reader's position tells whether anything after it has been dropped.
"""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from time import time_ns

import orjson

from stream.messages.events import Event, RejectedReport
from stream.service.backend import OLDEST, Page
from stream.service.embedded.state_file import StateFile, StoreError
from stream.service.sequences import past_every_sequence, resumed

RECEIPT_BYTES = 16 << 20
PAGE_BYTES = 256 << 10
LOG_BYTES = 4 << 20
"""Of the `-wal` file, before it is copied into the main one."""

Receipt = list[tuple[int, RejectedReport]]
Entry = tuple[str | None, bytes]
"""A name, and a body of JSON."""


class Store:
    """Not safe for two threads at once. A batch is `begin`, any calls to `append`, and `commit` or `undo`."""

    def __init__(self, path: Path, run: int, history_bytes: int) -> None:
        self.path = path
        self._history_bytes = history_bytes
        with ExitStack() as stack:
            self._file = file = stack.enter_context(closing(StateFile(path, "rwc", busy_seconds=5)))
            with file.explained():
                # Other programs may read the file, so it is this empty one that keeps a second service out. The system
                # frees its lock if the process is killed.
                lock = sqlite3.connect(f"{path.resolve()}-lock", timeout=0, check_same_thread=False)
                stack.enter_context(closing(lock)).executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
                self._begin_run(run)
                self._identity = file.db.execute("SELECT identity FROM service").fetchone()[0]
            self._reader = stack.enter_context(closing(StateFile(path, "rw")))
            """It sees only what is committed."""
            self._version = -1
            self._opened = stack.pop_all()

    def _begin_run(self, run: int) -> None:
        file = self._file
        if file.is_partial:
            raise StoreError(
                f"{self.path} was copied while its service ran, or has lost its -wal file, so it lacks the latest "
                "changes. Make backups with `belief-stream state backup`, which can also salvage what this file has."
            )
        if run < file.run:
            raise StoreError(f"{self.path} holds run {file.run}; give --run {file.run} to go on with it.")
        file.db.executescript(f"PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = {LOG_BYTES}")
        with file.db:
            if run > file.run:
                file.db.execute("DELETE FROM pirs")
                file.db.execute("DELETE FROM receipts")
                file.db.execute("UPDATE service SET run = ?", (run,))
                file.mark("floor", 0)
            elif file.marked("backup"):
                file.mark("floor", floor := past_every_sequence())
                file.write_states({pir: resumed(pir, state, floor) for pir, state in file.states()})
            file.mark("backup", 0)
        self._checkpoint()

    def close(self) -> None:
        with suppress(sqlite3.Error):
            self._file.db.rollback()
            self._set_partial(False)  # a checkpoint may have failed
        self._opened.close()

    def states(self) -> tuple[list[tuple[str, bytes]], int]:
        """With the floor of new PIRs' sequences."""
        with self._file.explained():
            self._version = self._file.number("PRAGMA data_version")
            return [*self._file.states()], self._file.marked("floor")

    def begin(self) -> bool:
        """False if another program has changed the file since its states were read."""
        with self._file.explained():
            if self._file.log_bytes() > LOG_BYTES:
                self._checkpoint()
            self._file.db.execute("BEGIN IMMEDIATE")
            return self._file.number("PRAGMA data_version") == self._version

    def append(self, events: Sequence[Entry]) -> None:
        with self._file.explained():
            self._append("events", events, self._history_bytes)

    def commit(
        self,
        states: Mapping[str, bytes],
        retired: Mapping[str, int],
        events: Sequence[Entry],
        receipts: Mapping[str, Receipt],
    ) -> None:
        """Write all of the batch through to the disk, or none."""
        with self._file.explained(), self._file.db:
            self._file.write_states(states)
            if retired:
                self._file.forget(retired)
            self._append("events", events, self._history_bytes)
            answers = [(key, orjson.dumps(receipt)) for key, receipt in receipts.items()]
            self._append("receipts", answers, RECEIPT_BYTES, overhead=100)

    def undo(self) -> None:
        with self._file.explained():
            self._file.db.rollback()

    def probe(self, size: int) -> None:
        """Raises StoreError unless about so many bytes can be written now."""
        values: list[int | bytes] = [bytes(min(size, LOG_BYTES)), time_ns()] if size else [time_ns()]
        for value in values:
            with self._file.explained(), self._file.db:
                self.begin()
                self._file.mark("probe", value)

    def _checkpoint(self) -> None:
        self._set_partial(True)
        self._file.db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
        self._set_partial(False)

    def _set_partial(self, value: bool) -> None:
        with self._file.db:
            self._file.mark("partial", value)

    def _append(self, log: str, entries: Sequence[Entry], most: int, overhead: int = 0) -> None:
        if entries:
            position, rows = _end(self._file, log), []
            for name, body in entries:
                position += len(body) + overhead
                rows.append((position, name, body))
            self._file.db.executemany(f"INSERT INTO {log} VALUES (?, ?, ?)", rows)
            self._file.db.execute(f"DELETE FROM {log} WHERE position <= ?", (position - most,))

    def receipts(self, keys: Iterable[str]) -> dict[str, Receipt]:
        query = "SELECT body FROM receipts WHERE name = ?"
        with self._reader.explained():
            return {key: orjson.loads(body) for key in keys for (body,) in self._reader.db.execute(query, (key,))}

    def history(self, pir: str, limit: int) -> list[Event]:
        query = "SELECT body FROM events WHERE name = ? ORDER BY position DESC LIMIT ?"
        with self._reader.explained():
            return [orjson.loads(body) for (body,) in self._reader.db.execute(query, (pir, limit))][::-1]

    def page(self, after: str | None, pir: str | None) -> Page:
        """The next stretch of events after the cursor. Its cursor is unchanged only when there are no more."""
        with self._reader.explained():
            end = _end(self._reader, "events")
            start = self._reader.number("SELECT position - length(body) FROM events ORDER BY position LIMIT 1")
            position = end if after is None else start if after == OLDEST else self._position(after)
            lost = not start <= position <= end
            position = start if lost else position
            query = f"SELECT position, body FROM events WHERE position > ?1 {'AND name = ?2' if pir else ''} ORDER BY 1"
            events, size = [], 0
            for reached, body in self._reader.db.execute(query, (position, pir) if pir else (position,)):
                events.append((self._cursor(reached), orjson.loads(body)))
                if (size := size + len(body)) >= PAGE_BYTES:
                    return Page(events, self._cursor(reached), lost)
            return Page(events, self._cursor(end), lost)

    def _cursor(self, position: int) -> str:
        return f"{self._identity}-{position}"

    def _position(self, cursor: str) -> int:
        """Where the cursor points, or -1 if it is not one of this file's."""
        identity, _, number = cursor.partition("-")
        return int(number) if identity == self._identity and number.isdecimal() and len(number) < 20 else -1


def _end(file: StateFile, log: str) -> int:
    return file.number(f"SELECT max(position) FROM {log}")
