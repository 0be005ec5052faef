"""Decides each file's fate, and enters its patients in the ledger."""

import json
import re
from datetime import UTC, datetime
from pathlib import Path

from cardiopipe.core.errors import UserError
from cardiopipe.core.feed import DAY
from cardiopipe.core.params import Params
from cardiopipe.core.workspace import Workspace
from cardiopipe.feed.changes import Batch, Change, Changes, Known, fingerprint, labels_of, read_batch
from cardiopipe.feed.faults import Fault
from cardiopipe.feed.ledger import File, Ledger, Patient
from cardiopipe.feed.rows import id_key
from cardiopipe.feed.screening import Screen
from cardiopipe.feed.source import read_source, study_schema
from cardiopipe.registry.issued import read_issued

SHOWN_ROWS = 5


class Desk:
    def __init__(self, workspace: Workspace, params: Params, study: str, ledger: Ledger, now: float) -> None:
        self.workspace, self.params, self.study, self.ledger, self.now = workspace, params, study, ledger, now
        schema = self.schema = study_schema(workspace, params.study(study))
        self.known = Known(ledger, read_source(workspace, study, params.study(study), schema)[0], schema)
        self.screen = Screen(ledger, self.known.source, schema, params)

    def receive(self, number: int, path: Path) -> File:
        """The file's fate and its patients are entered together, or not at all."""
        file = File(number, "".join(c if c.isprintable() else "?" for c in path.name), self.now, "")
        with self.ledger.db:
            if batch := self._read(file, path):
                changes = self.known.changes(batch, number)
                faults, suspects = self.screen.check(file, batch, changes)
                if faults:
                    self._hold(file, faults, suspects)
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
            self._trust(self.ledger.patients("suspect = ?", file.number))
            faults = json.loads(file.faults)
            file.reason += f" Accepted by hand, despite {'; '.join(faults)}."
            self.screen.waive(faults)
            self.ledger.put(file)
        return file

    def _read(self, file: File, path: Path) -> Batch | None:
        try:
            batch = read_batch(path, self.schema)
        except UserError as error:
            file.reason = " ".join(
                str(error).replace(str(path), path.name).replace(path.name, file.name).split()
            )
        except Exception as error:
            # Whatever is wrong with one file, the others must get their turn. The message might quote a cell.
            file.reason = f"It could not be read ({type(error).__name__}). Check it, and export it again."
        else:
            file.rows, file.sha256 = batch.size, fingerprint(batch.patients, self.schema)
            return batch
        file.faults = json.dumps([re.sub(r"[\d,]+", "", file.reason.replace(file.name, ""))])
        return None

    def _hold(self, file: File, faults: list[Fault], suspects: list[Patient]) -> None:
        causes = "; ".join(fault.message for fault in faults)
        file.fate, file.faults = "held", json.dumps([fault.name for fault in faults])
        for patient in suspects:
            patient.suspect, patient.waiting = file.number, bool(patient.outcome)
        self.ledger.put(*suspects)
        earlier = f" Held with it are {len(suspects):,} patients of the files before." * bool(suspects)
        file.reason = (
            f"{causes[0].upper()}{causes[1:]}.{earlier} Drop the rows again, mended, or, if they are right, "
            f"run `cardiopipe accept {self.study} {file.number}`."
        )

    def _trust(self, suspects: list[Patient]) -> None:
        for patient in suspects:
            patient.suspect, patient.waiting = 0, bool(patient.outcome)
        self.ledger.put(*suspects)

    def _alert(self, file: File) -> None:
        """The same trouble alerts again only after it has been away for `silence_days`."""
        since = self.now - self.params.feed.silence_days * DAY
        query = "fate = ? AND faults = ? AND time >= ? AND number < ? LIMIT 1"
        if not self.ledger.files(query, file.fate, file.faults, since, file.number):
            message = f"File {file.number}, {file.name}, was {file.fate}. {file.reason}"
            self.ledger.alert(self.now, file.fate, file.number, message)

    def _enter(self, file: File, batch: Batch, changes: Changes) -> None:
        made = changes.made
        first_scored = self._join_issued(made, file.time)
        arrival = self.ledger.next_number("patients", "arrival")
        for place, change in enumerate(changes.added):
            change.after.arrival, change.after.unjudged = arrival + place, file.number
        for change, label in zip(made, labels_of([each.after for each in made], self.schema), strict=True):
            patient = change.after
            patient.start = self._start(change, first_scored.get(patient.key, file.time))
            patient.waiting = bool(patient.cells and patient.outcome)
            patient.label = int(label) if patient.outcome else None
            self.ledger.put(patient)
        if batch.unusable is not None:
            self._trust([each.after for each in (*made, *changes.unchanged) if each.after.suspect])
        strangers = [c.place + 1 for c in changes.labelled if not c.after.cells and c.after.risk is None]
        file.fate, file.added = "accepted", len(changes.added)
        file.changed = len(changes.corrected) + len(changes.labelled)
        file.reason = _summary(batch, changes, strangers, [column.name for column in self.schema.measured])
        if strangers or batch.nameless:
            message = f"File {file.number}, {file.name}, has outcomes for unknown ids. {file.reason}"
            self.ledger.alert(self.now, "unknown ids", file.number, message)

    def _join_issued(self, made: list[Change], time: float) -> dict[str, float]:
        """Pairs a first outcome with the last risk before it. Returns when each id was first scored."""
        prefix = id_key("")
        ids = [each.after.key.removeprefix(prefix) for each in made if each.after.key.startswith(prefix)]
        issued = read_issued(self.workspace, self.study, ids)
        issued = issued[issued["time"] <= datetime.fromtimestamp(time, UTC)]
        first: dict[str, float] = {}
        last = {}
        for name, issued_at, version, risk in issued.itertuples(index=False):
            first.setdefault(id_key(name), issued_at.timestamp())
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
    known = [each for each in changes.labelled if each.after.cells or each.after.risk is not None]
    replaced = sum(bool(each.before.outcome) for each in known)
    counts = {
        "new": len(changes.added),
        "corrected": len(changes.corrected) + replaced,
        "given an outcome": len(known) - replaced,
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
