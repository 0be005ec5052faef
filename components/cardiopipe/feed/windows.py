"""Pools new patients into windows, judges each once, and follows episodes of drift."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from cardiopipe.core.errors import UserError
from cardiopipe.core.feed import FeedSettings
from cardiopipe.core.schema import Schema
from cardiopipe.feed.changes import as_rows, read_batch
from cardiopipe.feed.ledger import File, Ledger, Patient, Window
from cardiopipe.monitoring import batches
from cardiopipe.monitoring.drift import Monitor, Signal
from cardiopipe.monitoring.verdict import Verdict

LATEST = "latest.html"


class Judged(NamedTuple):
    window: Window
    monitor: Monitor
    signals: list[Signal]


@dataclass(frozen=True)
class Judge:
    ledger: Ledger
    schema: Schema
    # The version that was the champion when a file came, which cannot have trained on it, and its monitor.
    monitor_for: Callable[[File], tuple[int, Monitor]]
    settings: FeedSettings
    now: float

    def pooled(self) -> Iterator[Judged]:
        """Whole files, in their order, so that the windows do not depend on how often the watch runs.

        A window is entered once the caller has had it, so that a crash leaves none without its report.
        """
        pool: list[Patient] = []
        for _, file in groupby(self.ledger.patients("unjudged ORDER BY arrival"), lambda each: each.unjudged):
            pool += file
            if len(pool) < self.settings.window_rows:
                continue
            judged = self._judged(pool, [patient.unjudged for patient in pool], held=False)
            window, drift = judged.window, verdict_of(judged.window).drift
            if drift is None:
                continue
            window.episode = self._episode(window.number, drift)
            yield judged
            with self.ledger.db:
                for patient in pool:
                    patient.unjudged = 0
                self.ledger.put(window, *pool)
                if window.episode == window.number:
                    self.ledger.alert(self.now, "drift", window.number, f"{describe(window)}.")
            pool = []

    def held(self, files: list[File]) -> Iterator[Judged]:
        """A held file's verdict helps the user to decide on it. Its alert was raised when it was held."""
        for file in files:
            path = self.ledger.original(file.number)
            try:
                patients = read_batch(path, self.schema).patients if path else []
            except UserError:
                # The schema has changed since.
                patients = []
            judged = self._judged([each for each in patients if each.cells], [file.number], held=True)
            yield judged
            with self.ledger.db:
                self.ledger.put(judged.window)

    def _judged(self, patients: list[Patient], files: list[int], *, held: bool) -> Judged:
        version, monitor = self.monitor_for(self.ledger.files("number = ?", min(files))[0])
        theirs = monitor.model.schema
        # The version may be older than the schema, and need a column that is no longer kept.
        rows = as_rows(patients, self.schema).reindex(columns=theirs.columns)
        signals = monitor.signals(*batches.read_batch(rows, theirs))
        number, verdict = self.ledger.next_number("windows"), monitor.verdict(signals).model_dump_json()
        window = Window(number, self.now, min(files), max(files), version, held, 0, verdict)
        return Judged(window, monitor, signals)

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
    origin = f"{files_of(window)}, held" if window.held else files_of(window)
    return f"Window {window.number} ({origin}): {verdict_of(window).describe()}"


def report_name(window: Window) -> str:
    """Evidently's report takes 4 MB, so only that of an episode's start or of a held file is kept."""
    return f"window-{window.number}.html" if window.held or window.episode == window.number else LATEST
