"""The SQLite store. docs/history.md has its tables."""

import contextlib
import hashlib
import itertools
import os
import sqlite3
import time
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from iree_bench.base.errors import UserError, listing, say, shorten
from iree_bench.compare.differences import ORIGIN_LABELS
from iree_bench.history import builds
from iree_bench.results.merging import what_ran
from iree_bench.results.schema import Result
from iree_bench.tables.metrics import Unit

ANY_MACHINE = "any"  # Of what is counted and not timed.

_APPLICATION_ID = int.from_bytes(b"IREE")
_VERSION = 1
_WAIT_SECONDS = 300
_POLL_SECONDS = 0.2  # No signal is handled while SQLite itself waits.
_QUIET_ATTEMPTS = 5
_FIRST_READ = "SELECT count(*) FROM sqlite_master"
_SCHEMA = [
    """CREATE TABLE commits (
        number INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, time REAL NOT NULL)""",
    """CREATE TABLE results (
        number INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE,
        commit_number INTEGER NOT NULL REFERENCES commits, machine TEXT NOT NULL, id TEXT NOT NULL,
        origin TEXT NOT NULL, weights TEXT, build TEXT, zlib_json BLOB NOT NULL)""",
    "CREATE INDEX results_by_commit ON results (commit_number)",
    "CREATE INDEX results_by_id ON results (id)",
    """CREATE TABLE measurements (
        result_number INTEGER NOT NULL REFERENCES results, metric TEXT NOT NULL,
        unit TEXT NOT NULL, samples TEXT NOT NULL,
        PRIMARY KEY (result_number, metric)) WITHOUT ROWID""",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {_VERSION}",
]
# The first release has no such table, and ignores it. So it may be absent, or lack rows.
_BUILDS = """builds (
    result_number INTEGER PRIMARY KEY, target TEXT, compiler TEXT NOT NULL,
    compiler_time REAL NOT NULL, release TEXT, compiler_flags TEXT NOT NULL,
    other_flags TEXT NOT NULL, inputs TEXT NOT NULL)"""
_ADD_BUILD = "INSERT INTO builds VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
_JOINED = "results JOIN commits ON commits.number = commit_number"
# Commits of one second, as a rebase makes them, stay in the order in which they were added.
_IN_ORDER = "ORDER BY time, commits.number"


class Entry(NamedTuple):
    machine: str
    result: Result
    compiler_time: float | None = None  # That of the compiler's commit, if the user named one.


class Measurement(NamedTuple):
    machine: str
    origin: str  # Whether the weights are published or rebuilt, which are never one series.
    metric: str
    unit: Unit
    commit: str
    time: float
    weights: str | None
    digest: str | None  # Of the module, the runtime and how they were run.
    samples: str  # A JSON array.
    build: builds.Build


def entry(result: Result, machine: str | None = None) -> Entry:
    """`machine` replaces the name of the one that timed it."""
    return Entry(machine or result.machine.name if result.machine else ANY_MACHINE, result)


def _digest_of_build(result: Result) -> str | None:
    digest = hashlib.sha256(msgspec.json.encode(what_ran(result))).hexdigest()
    return digest[:16] if "module" in result.digests else None


def _unpacked(zlib_json: bytes) -> Result:
    return msgspec.json.decode(zlib.decompress(zlib_json), type=Result)


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._execute = connection.execute

    def complete_builds(self, *, write: bool) -> None:
        """Describes the builds of an older release's results. A reader does so in a copy."""
        if not write:
            has_table = self._execute(
                "SELECT 1 FROM sqlite_master WHERE name = 'builds'"
            ).fetchone()
            counts = "SELECT (SELECT count(*) FROM builds) = count(*) FROM results"
            if has_table and self._execute(counts).fetchone()[0]:
                return
            self._execute(f"CREATE TEMP TABLE {_BUILDS}")
            if has_table:
                self._execute("INSERT INTO temp.builds SELECT * FROM main.builds")
        else:
            self._execute(f"CREATE TABLE IF NOT EXISTS {_BUILDS}")
        query = f"""SELECT results.number, time, zlib_json FROM {_JOINED}
            WHERE results.number NOT IN (SELECT result_number FROM builds)"""
        for number, when, packed in self._execute(query):
            self._execute(_ADD_BUILD, [number, *builds.describe(_unpacked(packed), None, when)])

    def add(self, new: Entry) -> bool:
        """Returns False if it is there already. Its result must have a commit."""
        machine, result, compiler_time = new
        text = msgspec.json.encode(result, order="sorted")
        digest = hashlib.sha256(msgspec.json.encode(machine) + text).digest()
        if self._execute("SELECT 1 FROM results WHERE digest = ?", [digest]).fetchone():
            return False
        when = result.committed_at.timestamp() if result.committed_at else time.time()
        self._execute("INSERT OR IGNORE INTO commits VALUES (NULL, ?, ?)", [result.commit, when])
        origin = ", ".join(dict.fromkeys(filter(None, map(result.labels.get, ORIGIN_LABELS))))
        weights = result.digests.get("source")
        identity = machine, result.id, origin, weights, _digest_of_build(result)
        number = self._execute(
            """INSERT INTO results
                SELECT NULL, ?, number, ?, ?, ?, ?, ?, ? FROM commits WHERE name = ?""",
            [digest, *identity, zlib.compress(msgspec.json.encode(result)), result.commit],
        ).lastrowid
        self._execute(_ADD_BUILD, [number, *builds.describe(result, compiler_time, time.time())])
        for name, metric in result.metrics.items():
            if not metric.cached:  # Or it would stand for a commit that it wasn't measured at.
                row = number, name, metric.unit, msgspec.json.encode(metric.samples).decode()
                self._execute("INSERT INTO measurements VALUES (?, ?, ?, ?)", row)
        return True

    def commits(self) -> list[str]:
        """Oldest first."""
        return [name for (name,) in self._execute(f"SELECT name FROM commits {_IN_ORDER}")]

    def find_commit(self, prefix: str) -> str:
        known = self.commits()
        found = [prefix] if prefix in known else [each for each in known if each.startswith(prefix)]
        if len(found) != 1:
            raise UserError(
                f"{shorten(prefix)!r} begins {len(found)} of the store's commits.",
                f"Name one, such as: {listing(reversed(found or known))}.",
            )
        return found[0]

    def ids(self) -> list[str]:
        return [id_ for (id_,) in self._execute("SELECT DISTINCT id FROM results ORDER BY id")]

    def entries(self, commit: str) -> list[Entry]:
        query = f"""SELECT machine, zlib_json FROM {_JOINED}
            WHERE name = ? ORDER BY id, machine, results.number"""
        return [
            Entry(machine, _unpacked(packed)) for machine, packed in self._execute(query, [commit])
        ]

    def measurements(self, benchmark: str) -> Iterator[Measurement]:
        """Oldest first."""
        query = f"""SELECT machine, origin, metric, unit, name, time, weights, build, samples,
                target, compiler, compiler_time, release, compiler_flags, other_flags, inputs
            FROM {_JOINED} JOIN measurements ON measurements.result_number = results.number
                JOIN builds ON builds.result_number = results.number
            WHERE id = ? {_IN_ORDER}, results.number"""
        split = -len(builds.Build._fields)
        for row in self._execute(query, [benchmark]):
            yield Measurement._make([*row[:split], builds.Build._make(row[split:])])


def _check_kind(connection: sqlite3.Connection, path: Path, may_create: bool) -> None:
    application, version, tables = connection.execute(
        """SELECT *, (SELECT count(*) FROM sqlite_master)
            FROM pragma_application_id, pragma_user_version"""
    ).fetchone()
    if not tables and may_create:
        for statement in _SCHEMA:
            connection.execute(statement)
    elif not tables:
        raise UserError(f"{path} is empty.", "Fill it with `bench history add`.")
    elif application != _APPLICATION_ID:
        raise UserError(f"{path} is some other program's database.", "Name another file.")
    elif version != _VERSION:
        raise UserError(
            f"{path} has store version {version}, and this tool reads {_VERSION}.",
            "Update rules_iree_bench.",
        )


def _begin(connection: sqlite3.Connection, path: Path, write: bool) -> None:
    """Takes every lock that the transaction needs, so that no later statement has to wait."""
    if not write:
        connection.execute("BEGIN")
    deadline = time.monotonic() + _WAIT_SECONDS
    for attempt in itertools.count(1):
        try:
            connection.execute("BEGIN EXCLUSIVE" if write else _FIRST_READ).fetchall()
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            if time.monotonic() > deadline:
                raise UserError(
                    f"Another program has held {path} for {_WAIT_SECONDS} s.",
                    "Let it finish or end it, and run this again.",
                ) from error
            if attempt == _QUIET_ATTEMPTS:
                say(f"Waiting for another program to finish with {path}.")


def _connect(path: Path) -> contextlib.closing[sqlite3.Connection]:
    connection = sqlite3.connect(path.absolute(), timeout=_POLL_SECONDS, isolation_level=None)
    return contextlib.closing(connection)


def _roll_back(path: Path) -> str:
    """Undoes a write that failed, and returns what the user must know about the file's state.

    After an error of the disk, SQLite leaves half a transaction in the file until the next read.
    """
    journal = Path(f"{os.path.realpath(path)}-journal")
    if os.path.lexists(journal):
        with contextlib.suppress(sqlite3.Error), _connect(path) as connection:
            connection.execute(_FIRST_READ).fetchall()
    if os.path.lexists(journal):
        return (
            f"No result was added, but the file may be half written. Keep {journal.name} beside"
            " it, and the next command will restore it."
        )
    return "No result was added."


def _remedy(error: Exception) -> str:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # Without the extended code's detail.
    if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
        return "Check that the disk has room, and run this again."
    if isinstance(error, OSError) or code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY):
        return "Check the path, its permissions, and that the disk has room."
    return "Name another file, or restore this one from a copy."


@contextlib.contextmanager
def _transaction(path: Path, *, write: bool) -> Iterator[Store]:
    if path.exists() and not path.is_file():
        raise UserError(f"{path} isn't a plain file.", "Name a history store's file.")
    try:
        if write:
            path.parent.mkdir(parents=True, exist_ok=True)
        with _connect(path) as connection:
            _begin(connection, path, write)
            _check_kind(connection, path, may_create=write)
            store = Store(connection)
            store.complete_builds(write=write)
            yield store
            connection.execute("COMMIT")
    except (OSError, sqlite3.Error, zlib.error, msgspec.DecodeError) as error:
        state = f"{_roll_back(path)} " if write else ""
        raise UserError(
            f"{path} can't be used as a history store: {shorten(error)}.", state + _remedy(error)
        ) from error


def add(path: Path, entries: Sequence[Entry]) -> int:
    """Adds all or none, and returns how many were new."""
    with _transaction(path, write=True) as store:
        return sum(store.add(each) for each in entries)


def reading(path: Path) -> contextlib.AbstractContextManager[Store]:
    if not path.exists():
        raise UserError(f"{path} doesn't exist.", "Make it with `bench history add`.")
    return _transaction(path, write=False)
