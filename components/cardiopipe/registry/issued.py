"""The private log of the risks that were issued, which late outcomes are joined to."""

import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing
from datetime import datetime
from math import isnan
from pathlib import Path
from threading import Lock
from time import time_ns
from typing import Any

import pandas as pd
from filelock import FileLock

from cardiopipe.cohorts.cells import id_text
from cardiopipe.core.errors import UserError
from cardiopipe.core.workspace import Workspace

WAIT_SECONDS = 60
# With a write-ahead log, readers never hold up the service, and a commit does not wait for the disk.
# It writes whole pages, so they are small.
SET_UP = """
PRAGMA page_size = 1024;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS issued (
    id TEXT NOT NULL, time INTEGER NOT NULL, version INTEGER NOT NULL, risk REAL NOT NULL
);
CREATE INDEX IF NOT EXISTS issued_by_id ON issued (id);
"""


class IssuedLog:
    """A study's log, opened at its first use and held open. Threads may share it."""

    def __init__(self, workspace: Workspace, study: str) -> None:
        self.file: Path = workspace.feed(study) / "issued.sqlite"
        self._connection: sqlite3.Connection | None = None
        self._lock = Lock()

    def record(
        self, ids: Iterable[object], version: int, risks: Iterable[float | None], time: datetime | None = None
    ) -> None:
        """A row with no id, or whose risk was withheld, is left out."""
        microseconds = round(time.timestamp() * 1e6) if time else time_ns() // 1000
        rows = [
            (name, microseconds, int(version), float(risk))
            for cell, risk in zip(ids, risks, strict=True)
            if cell is not None and (name := id_text(cell)) and not (risk is None or isnan(risk))
        ]
        if rows:
            self._execute("INSERT INTO issued VALUES (?, ?, ?, ?)", rows)

    def read(self, ids: Iterable[object] | None = None) -> pd.DataFrame:
        query = "SELECT time, rowid, id, version, risk FROM issued"
        if not self.file.exists():
            rows = []
        elif ids is None:
            rows = self._execute(query, [()])
        else:
            rows = self._execute(f"{query} WHERE id = ?", [(name,) for name in set(map(id_text, ids))])
        frame = pd.DataFrame(sorted(rows), columns=["time", "order", "id", "version", "risk"])
        frame = frame.astype({"id": "str", "time": "int64", "version": "int64", "risk": "float64"})
        frame["time"] = pd.to_datetime(frame["time"], unit="us", utc=True)
        return frame[["id", "time", "version", "risk"]]

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    def _execute(self, statement: str, arguments: Sequence[tuple[Any, ...]]) -> list[Any]:
        """Runs the statement with each of the arguments, in one transaction."""
        try:
            with self._lock:
                connection = self._connection = self._connection or self._connect()
                if len(arguments) == 1:
                    return connection.execute(statement, arguments[0]).fetchall()
                with connection:
                    connection.execute("BEGIN")
                    return [row for each in arguments for row in connection.execute(statement, each)]
        except sqlite3.DatabaseError as error:
            raise UserError(
                f"The log of issued risks, {self.file}, cannot be used: {error}. "
                "Check the disk, or restore the file from a backup."
            ) from None

    def _connect(self) -> sqlite3.Connection:
        self.file.parent.mkdir(parents=True, exist_ok=True)
        # SQLite does not wait for a rival while it changes the journal mode.
        with FileLock(self.file.with_suffix(".lock"), mode=0o600):
            if not self.file.exists():
                # SQLite gives its side files the permissions of this one.
                self.file.touch(mode=0o600)
            connection = sqlite3.connect(
                self.file, timeout=WAIT_SECONDS, isolation_level=None, check_same_thread=False
            )
            connection.executescript(SET_UP)
        return connection


def record_issued(
    workspace: Workspace,
    study: str,
    ids: Iterable[object],
    version: int,
    risks: Iterable[float],
    time: datetime | None = None,
) -> None:
    """Adds the risks to the study's log, at the present time by default."""
    with closing(IssuedLog(workspace, study)) as log:
        log.record(ids, version, risks, time)


def read_issued(workspace: Workspace, study: str, ids: Iterable[object] | None = None) -> pd.DataFrame:
    """`id`, `time` (UTC), `version` and `risk`, oldest first, for these ids or else for all."""
    with closing(IssuedLog(workspace, study)) as log:
        return log.read(ids)
