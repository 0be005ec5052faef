"""Decides each file's fate, and enters its patients in the ledger."""

import hashlib
import json
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from cardiopipe.cohorts.conform import read_labels
from cardiopipe.core.errors import UserError
from cardiopipe.core.params import Params
from cardiopipe.core.workspace import Workspace
from cardiopipe.feed.changes import Batch, Change, Changes, Known, as_rows, labels_of, read_batch
from cardiopipe.feed.faults import Fault, Inspector, exchanged
from cardiopipe.feed.ledger import File, Ledger, Patient
from cardiopipe.feed.rows import id_key, values_of
from cardiopipe.feed.source import read_source, study_schema
from cardiopipe.registry.issued import read_issued

SHOWN_ROWS = 5


class Desk:
    def __init__(self, workspace: Workspace, params: Params, study: str, ledger: Ledger, now: float) -> None:
        self.workspace, self.params, self.study, self.ledger, self.now = workspace, params, study, ledger, now
        schema = self.schema = study_schema(workspace, params.study(study))
        self.known = Known(ledger, read_source(workspace, study, params.study(study), schema)[0], schema)
        source = self.known.source
        labels = read_labels(source[schema.outcome.name], schema.outcome)
        self.inspector = Inspector(schema, values_of(source, schema), labels, params.monitor.false_alarms)

    def receive(self, number: int, path: Path) -> File:
        """The file's fate and its patients are entered together, or not at all."""
        file = File(number, "".join(c if c.isprintable() else "?" for c in path.name), self.now, "")
        with self.ledger.db:
            if batch := self._read(file, path):
                changes = self.known.changes(batch, number)
                if faults := self._repeat(file, changes) or self._faults(batch, changes):
                    self._hold(file, faults)
                else:
                    self._enter(file, batch, changes)
            self.ledger.put(file)
            if file.fate != "accepted":
                self._alert(file)
        return file

    def accept(self, file: File, path: Path) -> File:
        """Takes a held file as it is. Its faults no longer hold others, until the feed is free of them."""
        batch = read_batch(path, self.schema)
        with self.ledger.db:
            self._enter(file, batch, self.known.changes(batch, file.number))
            faults = json.loads(file.faults)
            file.reason += f" Accepted by hand, despite {'; '.join(faults)}."
            self.ledger.set_note("waived", sorted({*self.ledger.note("waived", []), *faults}))
            self.ledger.put(file)
        return file

    def _read(self, file: File, path: Path) -> Batch | None:
        try:
            with path.open("rb") as stream:
                file.sha256 = hashlib.file_digest(stream, "sha256").hexdigest()
            batch = read_batch(path, self.schema)
        except UserError as error:
            file.reason = " ".join(
                str(error).replace(str(path), path.name).replace(path.name, file.name).split()
            )
        except Exception as error:
            # Whatever is wrong with one file, the others must get their turn. The message might quote a cell.
            file.reason = f"It could not be read ({type(error).__name__}). Check it, and export it again."
        else:
            file.rows = batch.size
            return batch
        return None

    def _repeat(self, file: File, changes: Changes) -> list[Fault]:
        """An old export that comes again would undo the corrections since. A correction may come twice."""
        earlier = self.ledger.files("sha256 = ? AND fate = 'accepted' ORDER BY number LIMIT 1", file.sha256)
        if not earlier or not changes.made or earlier[0].changed == earlier[0].rows:
            return []
        message = (
            f"it repeats file {earlier[0].number}, and would undo later changes to {len(changes.made):,} rows"
        )
        return [Fault(f"file {earlier[0].number}", "repeat", message)]

    def _faults(self, batch: Batch, changes: Changes) -> list[Fault]:
        """Only changed rows are looked at, or a cumulative export's old rows would hide its new ones."""
        schema, least = self.schema, self.params.monitor.min_rows
        fresh = [*changes.added, *changes.corrected]
        faults = []
        if batch.unusable is not None and fresh:
            unusable = batch.unusable[[change.place for change in fresh]]
            faults = self.inspector.features(self._values([change.after for change in fresh]), unusable)
        told = [each.after for each in changes.made if each.after.cells and each.after.outcome]
        faults += self.inspector.outcome(self._values(told), labels_of(told, schema))
        old = [
            each for each in (*changes.corrected, *changes.labelled, *changes.unchanged) if each.before.cells
        ]
        before, after = [each.before for each in old], [each.after for each in old]
        faults += exchanged(schema.outcome.name, labels_of(before, schema), labels_of(after, schema), least)
        for column, *cells in zip(
            schema.measured, self._values(before).T, self._values(after).T, strict=True
        ):
            faults += exchanged(column.name, cells[0], cells[1], least) if column.levels else []
        looked_at = len(fresh)
        if changes.added and looked_at < self.params.feed.window_rows:
            pooled, looked_at = self._pooled([change.after for change in changes.added])
            faults += pooled
        waived = set(self.ledger.note("waived", []))
        if looked_at >= least:
            self.ledger.set_note("waived", sorted(waived & {fault.name for fault in faults}))
        return list({fault.column: fault for fault in faults[::-1] if fault.name not in waived}.values())[
            ::-1
        ]

    def _pooled(self, added: list[Patient]) -> tuple[list[Fault], int]:
        """A small file cannot show swapped codes by itself, so those before it are looked at too."""
        recent = [Patient("", *each) for each in self.ledger.note("recent", [])]
        pool = [*recent, *added][-self.params.feed.window_rows :]
        self.ledger.set_note("recent", [(each.cells, 0, each.outcome) for each in pool])
        values, labels = self._values(pool), labels_of(pool, self.schema)
        found: dict[str, Fault] = {}
        # The shorter tail finds a fault sooner after it began.
        for rows in sorted({min(len(pool), max(len(added), size)) for size in (len(pool) // 2, len(pool))}):
            tail = values[-rows:]
            for fault in self.inspector.features(tail) + self.inspector.outcome(tail, labels[-rows:]):
                # Any other fault shows in each file that has it, and must not hold a sound one.
                if fault.kind == "codes":
                    message = f"{fault.message} in the last {rows:,} patients, some of them in earlier files"
                    found.setdefault(fault.name, Fault(fault.column, fault.kind, message))
        return list(found.values()), len(pool)

    def _values(self, patients: list[Patient]) -> np.ndarray:
        return values_of(as_rows(patients, self.schema), self.schema)

    def _hold(self, file: File, faults: list[Fault]) -> None:
        causes = "; ".join(fault.message for fault in faults)
        file.fate, file.faults = "held", json.dumps([fault.name for fault in faults])
        file.reason = (
            f"{causes[0].upper()}{causes[1:]}. Drop a mended file or, if this one is right, "
            f"run `cardiopipe accept {self.study} {file.number}`."
        )

    def _alert(self, file: File) -> None:
        """A run of files with the same trouble alerts once."""
        previous = self.ledger.files("number = ?", file.number - 1)
        if not any((each.fate, each.faults) == (file.fate, file.faults) for each in previous):
            message = f"File {file.number}, {file.name}, was {file.fate}. {file.reason}"
            self.ledger.alert(self.now, file.fate, file.number, message)

    def _enter(self, file: File, batch: Batch, changes: Changes) -> None:
        made = changes.made
        first_scored = self._join_issued(made)
        arrival = self.ledger.next_number("patients", "arrival")
        for place, change in enumerate(changes.added):
            change.after.arrival, change.after.unjudged = arrival + place, file.number
        for change, label in zip(made, labels_of([each.after for each in made], self.schema), strict=True):
            patient = change.after
            patient.start = self._start(change, first_scored.get(patient.key, self.now))
            patient.waiting = bool(patient.cells and patient.outcome)
            patient.label = int(label) if patient.outcome else None
            self.ledger.put(patient)
        strangers = [c.place + 1 for c in changes.labelled if not c.after.cells and c.after.risk is None]
        file.fate, file.added = "accepted", len(changes.added)
        file.changed = len(changes.corrected) + len(changes.labelled)
        file.reason = _summary(batch, changes, strangers, [column.name for column in self.schema.measured])
        if strangers or batch.nameless:
            message = f"File {file.number}, {file.name}, has outcomes for unknown ids. {file.reason}"
            self.ledger.alert(self.now, "unknown ids", file.number, message)

    def _join_issued(self, made: list[Change]) -> dict[str, float]:
        """Pairs a first outcome with the last risk before it. Returns when each id was first scored."""
        prefix = id_key("")
        ids = [each.after.key.removeprefix(prefix) for each in made if each.after.key.startswith(prefix)]
        issued = read_issued(self.workspace, self.study, ids)
        issued = issued[issued["time"] <= datetime.fromtimestamp(self.now, UTC)]
        first, last = {}, {}
        for name, time, version, risk in issued.itertuples(index=False):
            first.setdefault(id_key(name), time.timestamp())
            last[id_key(name)] = int(version), float(risk)
        for change in made:
            if change.after.outcome and not change.before.outcome and change.after.key in last:
                change.after.version, change.after.risk = last[change.after.key]
        return first

    def _start(self, change: Change, first_known: float) -> float:
        before = change.before
        date = json.loads(change.after.cells or "{}").get(self.schema.time)
        if date and "T" in date:
            return datetime.fromisoformat(date).replace(tzinfo=UTC).timestamp()
        if before.cells and not before.start:
            # A patient of the source was known by the time of the first file.
            first_known = min([first_known, *(each.time for each in self.ledger.files("number = 1"))])
        return min(before.start or first_known, first_known)


def _summary(batch: Batch, changes: Changes, strangers: list[int], names: list[str]) -> str:
    counts = {
        "new": len(changes.added),
        "corrected": len(changes.corrected),
        "given an outcome": len(changes.labelled) - len(strangers),
        "already known": len(changes.unchanged),
        "without an id": batch.nameless,
        "repeated in the file" if batch.unusable is not None else "repeated or without an outcome": (
            batch.size - len(batch.patients) - batch.nameless
        ),
    }
    parts = [f"{count:,} {what}" for what, count in counts.items() if count]
    if strangers:
        shown = ", ".join(map(str, sorted(strangers)[:SHOWN_ROWS])) + ", …" * (len(strangers) > SHOWN_ROWS)
        parts.append(f"{len(strangers):,} with an unknown id (row {shown}), kept in case the patient comes")
    text = f"Rows: {', '.join(parts)}."
    if unlabelled := sum(not change.after.outcome for change in changes.added):
        text += f" No outcome yet for {unlabelled:,}."
    if changes.contradicted:
        text += f" Known with the other outcome, which stands for want of an id: {changes.contradicted:,}."
    if batch.unusable is not None and batch.unusable.any():
        cells = (
            f"{n} ({count:,})" for n, count in zip(names, batch.unusable.sum(axis=0), strict=True) if count
        )
        text += f" Unusable cells count as missing: {', '.join(cells)}."
    return text
