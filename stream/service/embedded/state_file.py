"""The state file's format, and what an operator may do with one, whether or not a service is running on it.

While a service runs, its latest commits are only in SQLite's `-wal` file, so a copy of the main file lacks them. Such a
copy is known by the mark `partial`: the service sets it before each checkpoint and clears it after, so the main file
has it and the `-wal` file overrides it.
"""

import secrets
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from stream.service.sequences import last_sequence

APPLICATION = int.from_bytes(b"BLFS")
FORMAT = 1
BUSY_SECONDS = 30

_SCHEMA = f"""
    BEGIN;
    PRAGMA application_id = {APPLICATION};
    PRAGMA user_version = {FORMAT};
    CREATE TABLE service (identity TEXT NOT NULL, run INTEGER NOT NULL);
    CREATE TABLE pirs (name TEXT PRIMARY KEY, state BLOB NOT NULL);
    CREATE TABLE events (position INTEGER PRIMARY KEY, name TEXT, body BLOB NOT NULL);
    CREATE TABLE receipts (position INTEGER PRIMARY KEY, name TEXT NOT NULL, body BLOB NOT NULL);
    CREATE INDEX events_by_pir ON events (name);
    CREATE INDEX receipts_by_key ON receipts (name);
    INSERT INTO service VALUES (lower(hex(randomblob(4))), 0);
    COMMIT;
"""


class StoreError(Exception):
    """The state file cannot be used. The message names it, and the cause."""


class StateFile:
    """One connection. It is not safe for two threads at once."""

    def __init__(self, path: Path, mode: str = "ro", busy_seconds: float = BUSY_SECONDS) -> None:
        """`mode` is `ro`, `rw`, or `rwc` to create the file if it is absent."""
        self.path = path
        had_log = self.log_bytes() > 0
        if mode == "ro" and not had_log:
            mode = "rw"  # or SQLite would leave its other files behind
        with self.explained():
            uri = f"{path.resolve().as_uri()}?mode={mode}"
            self.db = sqlite3.connect(uri, uri=True, timeout=busy_seconds, check_same_thread=False)
            try:
                self._check(may_create=mode == "rwc")
                self.is_partial = bool(self.marked("partial")) and not had_log
            except BaseException:
                self.db.close()
                raise

    def _check(self, may_create: bool) -> None:
        if may_create and not self.number("SELECT count(*) FROM sqlite_master"):
            self.db.executescript(_SCHEMA)
        if self.number("PRAGMA application_id") != APPLICATION:
            raise StoreError(f"{self.path} is another program's database, not a state file.")
        if (found := self.number("PRAGMA user_version")) != FORMAT:
            raise StoreError(f"{self.path} has format {found}, and this version reads format {FORMAT}; upgrade it.")
        self.db.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA wal_autocheckpoint = 0")

    def close(self) -> None:
        self.db.close()

    def log_bytes(self) -> int:
        try:
            return Path(f"{self.path.resolve()}-wal").stat().st_size
        except OSError:
            return 0

    @property
    def run(self) -> int:
        with self.explained():
            return self.number("SELECT run FROM service")

    def states(self) -> Iterator[tuple[str, bytes]]:
        with self.explained():
            yield from self.db.execute("SELECT name, CAST(state AS BLOB) FROM pirs")

    def write_states(self, states: Mapping[str, bytes]) -> None:
        update = "INSERT INTO pirs VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET state = excluded.state"
        self.db.executemany(update, states.items())

    def forget(self, sequences: Mapping[str, int]) -> None:
        """Delete PIRs, given each one's last sequence."""
        self.db.executemany("DELETE FROM pirs WHERE name = ?", zip(sequences))
        self.mark("floor", max(self.marked("floor"), *sequences.values()))

    def drop(self, pir: str) -> bool:
        """False if there is no such PIR. A running service notices the change, and reads the file again."""
        with self.explained(), self.db:
            self.db.execute("BEGIN IMMEDIATE")
            found = self.db.execute("SELECT CAST(state AS BLOB) FROM pirs WHERE name = ?", (pir,)).fetchone()
            if found:
                self.forget({pir: last_sequence(pir, found[0])})
            return bool(found)

    def back_up(self, target: Path) -> None:
        """As of one moment."""
        with self.explained(), new_backup(target) as copy:
            self.db.backup(copy.db)

    def fill(self, run: int, states: Mapping[str, bytes], checkpoints: Mapping[int, bytes | None]) -> None:
        """With what a state topic holds."""
        self.db.execute("UPDATE service SET run = ?", (run,))
        self.write_states(states)
        self.db.execute("CREATE TABLE checkpoints (shard INTEGER PRIMARY KEY, body BLOB)")
        self.db.executemany("INSERT INTO checkpoints VALUES (?, ?)", checkpoints.items())

    def checkpoints(self) -> dict[int, bytes]:
        """Of a backup of a state topic: how far each shard had read."""
        with self.explained():
            return dict(self.db.execute("SELECT * FROM checkpoints")) if self._has("checkpoints") else {}

    def _has(self, table: str) -> bool:
        return bool(self.number("SELECT count(*) FROM sqlite_master WHERE name = ?", table))

    def marked(self, name: str) -> int:
        """The marks are `partial`, `floor`, `backup` and `probe`. One that is absent is 0."""
        return self.number("SELECT value FROM marks WHERE name = ?", name) if self._has("marks") else 0

    def mark(self, name: str, value: int | bytes) -> None:
        self.db.execute("CREATE TABLE IF NOT EXISTS marks (name TEXT PRIMARY KEY, value)")
        self.db.execute("REPLACE INTO marks VALUES (?, ?)", (name, value))

    def number(self, query: str, *values: object) -> int:
        row = self.db.execute(query, values).fetchone()
        return int(row[0] or 0) if row else 0

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                raise StoreError(f"{self.path} is in use by another process.") from error
            raise StoreError(f"{self.path}: {error}.") from error


@contextmanager
def new_backup(target: Path) -> Iterator[StateFile]:
    """An empty state file to fill. It gets its name only once it is whole."""
    if target.exists():
        raise StoreError(f"{target} exists, and a backup replaces nothing. Give another name.")
    try:
        with TemporaryDirectory(dir=target.parent, prefix=".backup-") as folder:
            with closing(StateFile(Path(folder, target.name), "rwc")) as copy, copy.explained():
                yield copy
                with copy.db:
                    # A reader's cursor may be past the events that this has.
                    copy.db.execute("UPDATE service SET identity = ?", (secrets.token_hex(4),))
                    copy.mark("partial", 0)
                    copy.mark("backup", 1)
                copy.db.execute("PRAGMA journal_mode = DELETE")
            copy.path.replace(target)
    except OSError as error:
        raise StoreError(f"{target} cannot be written: {error.strerror}.") from None
