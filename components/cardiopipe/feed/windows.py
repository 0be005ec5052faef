"""Pools new patients into windows, judges each once, and follows episodes of drift."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import pandas as pd

from cardiopipe.core.errors import UserError
from cardiopipe.core.feed import FeedSettings
from cardiopipe.core.schema import Schema
from cardiopipe.feed.changes import as_rows, read_batch
from cardiopipe.feed.ledger import File, Ledger, Patient, Window
from cardiopipe.monitoring import batches
from cardiopipe.monitoring.drift import Monitor, Signal
from cardiopipe.monitoring.verdict import Verdict


@dataclass(frozen=True)
class Judge:
    ledger: Ledger
    schema: Schema
    monitor: Monitor
    version: int
    settings: FeedSettings
    now: float

    def pooled(self) -> Iterator[tuple[Window, list[Signal]]]:
        """Whole files, in their order, so that the windows do not depend on how often the watch runs."""
        pool: list[Patient] = []
        for _, file in groupby(self.ledger.patients("unjudged ORDER BY arrival"), lambda each: each.unjudged):
            pool += file
            if len(pool) < self.settings.window_rows:
                continue
            signals = self._signals(pool)
            verdict = self.monitor.verdict(signals)
            if verdict.drift is None:
                continue
            files = [patient.unjudged for patient in pool]
            window = self._window(min(files), max(files), verdict, held=False)
            window.episode = self._episode(window.number, verdict.drift)
            yield window, signals
            with self.ledger.db:
                for patient in pool:
                    patient.unjudged = 0
                self.ledger.put(window, *pool)
                if window.episode == window.number:
                    message = f"{describe(window)}, against version {self.version}."
                    self.ledger.alert(self.now, "drift", window.number, message[0].upper() + message[1:])
            pool = []

    def held(self, files: list[File]) -> Iterator[tuple[Window, list[Signal]]]:
        """A held file's verdict helps the user to decide on it. Its alert was raised when it was held."""
        for file in files:
            path = self.ledger.original(file.number)
            try:
                patients = read_batch(path, self.schema).patients if path else []
            except UserError:
                # The schema has changed since.
                patients = []
            signals = self._signals([patient for patient in patients if patient.cells])
            window = self._window(file.number, file.number, self.monitor.verdict(signals), held=True)
            yield window, signals
            with self.ledger.db:
                self.ledger.put(window)

    def _signals(self, patients: list[Patient]) -> list[Signal]:
        theirs = self.monitor.model.schema
        # The champion may be older than the schema, and need a column that is no longer kept.
        rows: pd.DataFrame = as_rows(patients, self.schema).reindex(columns=theirs.columns)
        return self.monitor.signals(*batches.read_batch(rows, theirs))

    def _window(self, first: int, last: int, verdict: Verdict, *, held: bool) -> Window:
        number = self.ledger.next_number("windows")
        return Window(number, self.now, first, last, self.version, held, 0, verdict.model_dump_json())

    def _episode(self, number: int, drift: bool) -> int:
        """An episode outlasts a calm window or two, since a test misses real drift now and then."""
        calm = self.settings.calm_windows
        recent = self.ledger.windows("NOT held ORDER BY number DESC LIMIT ?", calm)
        episode = recent[0].episode if recent else 0
        if drift:
            return episode or number
        return episode if any(verdict_of(window).drift for window in recent[: calm - 1]) else 0


def verdict_of(window: Window) -> Verdict:
    return Verdict.model_validate_json(window.verdict)


def files_of(window: Window) -> str:
    first, last = window.first_file, window.last_file
    return f"file {first}" if first == last else f"files {first} to {last}"


def describe(window: Window) -> str:
    return f"{files_of(window)}: {verdict_of(window).describe()}"
