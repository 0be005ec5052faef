"""A study's record of its files, their patients, the windows that were judged and the alerts.

Each step is one SQLite transaction, and each lookup has an index, so that a night costs what its own rows
cost. Times are seconds since 1970.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import astuple, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock

from cardiopipe.core.errors import UserError
from cardiopipe.core.workspace import Workspace

NAME = "ledger.sqlite"
TABLES = """
BEGIN;
CREATE TABLE IF NOT EXISTS files (
    number INTEGER PRIMARY KEY, name TEXT, time REAL, sha256 TEXT, fate TEXT, reason TEXT, rows INTEGER,
    added INTEGER, changed INTEGER, faults TEXT
);
CREATE INDEX IF NOT EXISTS files_by_hash ON files (sha256);
CREATE INDEX IF NOT EXISTS files_by_fate ON files (fate, time);
CREATE TABLE IF NOT EXISTS patients (
    key TEXT PRIMARY KEY, cells TEXT, cells_from INTEGER, outcome TEXT, outcome_from INTEGER, arrival INTEGER,
    start REAL, waiting INTEGER, unjudged INTEGER, version INTEGER, risk REAL, label INTEGER,
    released INTEGER, suspect INTEGER
);
CREATE INDEX IF NOT EXISTS patients_by_arrival ON patients (arrival);
CREATE INDEX IF NOT EXISTS patients_waiting ON patients (start) WHERE waiting;
CREATE INDEX IF NOT EXISTS patients_unjudged ON patients (arrival) WHERE unjudged;
CREATE INDEX IF NOT EXISTS patients_scored ON patients (start) WHERE risk IS NOT NULL;
CREATE TABLE IF NOT EXISTS windows (
    number INTEGER PRIMARY KEY, time REAL, first_file INTEGER, last_file INTEGER, version INTEGER,
    held INTEGER, episode INTEGER, verdict TEXT
);
CREATE TABLE IF NOT EXISTS scores (
    number INTEGER PRIMARY KEY, time REAL, patients INTEGER, events INTEGER, expected REAL, brier REAL,
    auc REAL, low REAL, high REAL, episode INTEGER
);
CREATE TABLE IF NOT EXISTS alerts (
    number INTEGER PRIMARY KEY, time REAL, kind TEXT, cause TEXT, message TEXT, sent_to TEXT, done INTEGER,
    UNIQUE (kind, cause)
);
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value TEXT);
COMMIT;
"""

Fate = Literal["accepted", "held", "rejected"]


@dataclass
class File:
    number: int
    name: str
    time: float
    # Of what its rows say. Empty if it could not be read.
    sha256: str
    fate: Fate = "rejected"
    reason: str = ""
    rows: int = 0
    # New patients, and known ones whose record or outcome it changed.
    added: int = 0
    changed: int = 0
    # What it was held or rejected for, as a JSON list.
    faults: str = "[]"


@dataclass
class Patient:
    key: str
    # The standard row as JSON, and the file that gave it. None while only an outcome is known.
    cells: str | None = None
    cells_from: int = 0
    outcome: str | None = None
    outcome_from: int = 0
    arrival: int = 0
    # When the follow-up began. It is 0 for a patient of the source whom no file has touched.
    start: float = 0
    # Labelled, and changed since the last release.
    waiting: bool = False
    # The file that brought the patient, until a window has been judged with it.
    unjudged: int = 0
    # The last risk that was issued before the outcome came, and the outcome as 0 or 1.
    version: int | None = None
    risk: float | None = None
    label: int | None = None
    # In training already, so that a correction need not wait for the follow-up.
    released: bool = False
    # The held file that showed a fault in this patient's file too. Training then gets no outcome.
    suspect: int = 0


@dataclass
class Window:
    number: int
    time: float
    first_file: int
    last_file: int
    version: int
    # A held file, which is judged by itself and is no part of an episode.
    held: bool
    # The window that opened the episode, or 0 outside one.
    episode: int
    verdict: str


@dataclass
class Score:
    """How the issued risks fared. `expected` is the number of events that they add up to."""

    number: int
    time: float
    patients: int
    events: int
    expected: float
    brier: float
    # With its 95% interval. None for too few rows.
    auc: float | None = None
    low: float | None = None
    high: float | None = None
    # The score that opened an episode of poor ones, or 0 outside one.
    episode: int = 0


@dataclass
class Alert:
    number: int
    time: float
    kind: str
    cause: str
    message: str
    # The notification blocks that have had it, as a JSON list.
    sent_to: str
    done: bool


@dataclass(frozen=True)
class Ledger:
    folder: Path
    db: sqlite3.Connection

    def original(self, number: int) -> Path | None:
        """The file as it was dropped."""
        return next(self.shelf(number).glob("*"), None)

    def shelf(self, number: int) -> Path:
        return self.folder / "files" / f"{number:06}"

    def next_number(self, table: str, column: str = "number") -> int:
        return int(self.db.execute(f"SELECT coalesce(max({column}), 0) + 1 FROM {table}").fetchone()[0])

    def count(self, rows: str) -> int:
        return int(self.db.execute(f"SELECT count(*) FROM {rows}").fetchone()[0])

    def files(self, where: str = "1 ORDER BY number", *values: object) -> list[File]:
        return [File(*row) for row in self.db.execute(f"SELECT * FROM files WHERE {where}", values)]

    def patients(self, where: str, *values: object) -> list[Patient]:
        return [Patient(*row) for row in self.db.execute(f"SELECT * FROM patients WHERE {where}", values)]

    def find(self, keys: Iterable[str]) -> dict[str, Patient]:
        found = self.patients("key IN (SELECT value FROM json_each(?))", json.dumps(list(keys)))
        return {patient.key: patient for patient in found}

    def windows(self, where: str = "1 ORDER BY number", *values: object) -> list[Window]:
        return [Window(*row) for row in self.db.execute(f"SELECT * FROM windows WHERE {where}", values)]

    def scores(self, where: str = "1 ORDER BY number") -> list[Score]:
        return [Score(*row) for row in self.db.execute(f"SELECT * FROM scores WHERE {where}")]

    def alerts(self, where: str = "1 ORDER BY number") -> list[Alert]:
        return [Alert(*row) for row in self.db.execute(f"SELECT * FROM alerts WHERE {where}")]

    def put(self, *entries: File | Patient | Window | Score | Alert) -> None:
        for entry in entries:
            row = tuple(vars(entry).values())
            table = f"{type(entry).__name__.lower()}s"
            self.db.execute(f"REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})", row)

    def alert(self, now: float, kind: str, cause: object, message: str) -> None:
        """Raises the alert, unless one of its kind has been raised for this cause."""
        alert = Alert(self.next_number("alerts"), now, kind, str(cause), message, "[]", False)
        self.db.execute("INSERT OR IGNORE INTO alerts VALUES (?, ?, ?, ?, ?, ?, ?)", astuple(alert))

    def note(self, name: str, default: Any) -> Any:
        row = self.db.execute("SELECT value FROM notes WHERE name = ?", (name,)).fetchone()
        return json.loads(row[0]) if row else default

    def set_note(self, name: str, value: object) -> None:
        self.db.execute("REPLACE INTO notes VALUES (?, ?)", (name, json.dumps(value)))


def has_ledger(workspace: Workspace, study: str) -> bool:
    return (workspace.feed(study) / NAME).exists()


@contextmanager
def open_ledger(workspace: Workspace, study: str) -> Iterator[Ledger]:
    """One user at a time. Write under `with ledger.db`, which commits."""
    folder = workspace.feed(study)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "ledger.lock"):
        if not has_ledger(workspace, study):
            (folder / NAME).touch(mode=0o600)
        try:
            with closing(sqlite3.connect(folder / NAME)) as db:
                db.executescript(TABLES)
                yield Ledger(folder, db)
        except sqlite3.DatabaseError as error:
            raise UserError(
                f"{folder / NAME} cannot be used: {error}. Check the disk, or restore it from a backup."
            ) from None


def shown_time(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M}"
