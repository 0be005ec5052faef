"""Looks for a reason to hold a file: in its rows, in what it does to known ones, and in the files before."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from cardiopipe.cohorts.conform import read_labels
from cardiopipe.core.params import Params
from cardiopipe.core.records import Array
from cardiopipe.core.schema import Schema
from cardiopipe.feed.changes import Batch, Change, Changes, as_rows, labels_of
from cardiopipe.feed.faults import EMPTIED, FEW, Fault, Inspector, exchanged, levelled
from cardiopipe.feed.ledger import File, Ledger, Patient
from cardiopipe.feed.rows import contents, values_of

# Each new patient is sought among this many of the latest arrivals, so that a file costs what its rows cost.
LOOK_BACK = 10


class Screen:
    def __init__(self, ledger: Ledger, source: pd.DataFrame, schema: Schema, params: Params) -> None:
        self.ledger, self.source, self.schema = ledger, source, schema
        self.min_rows, self.window_rows = params.monitor.min_rows, params.feed.window_rows
        labels = read_labels(source[schema.outcome.name], schema.outcome)
        self.inspector = Inspector(schema, values_of(source, schema), labels, params.monitor.false_alarms)

    def check(self, file: File, batch: Batch, changes: Changes) -> tuple[list[Fault], list[Patient]]:
        """The file's faults, one for a column, and the patients of earlier files who share in them."""
        waived = set(self.ledger.note("waived", []))
        fresh, suspects = [*changes.added, *changes.corrected], []
        faults = self._repeat(file, changes) or self._in_rows(batch, fresh, changes) + self._in_known(changes)
        present, rows = {fault.name for fault in faults}, len(fresh)
        if present <= waived and changes.added:
            pool = self._pool([change.after for change in fresh])
            rows = max(rows, len(pool))
            for fault, tail in self._in_pool(pool, len(fresh)):
                present.add(fault.name)
                # A sound file must not be held for those before it.
                if fault.signs is not None and fault.signs[-len(fresh) :].sum() > 0:
                    faults.append(fault)
                    suspects += [patient.key for patient in tail] if fault.name not in waived else []
        if rows >= self.min_rows:
            self.ledger.set_note("waived", sorted(waived & present))
        first: dict[str, Fault] = {}
        for fault in faults:
            if fault.name not in waived:
                first.setdefault(fault.column, fault)
        earlier = self.ledger.find(suspects).values()
        return list(first.values()), [each for each in earlier if each.arrival and not each.suspect]

    def waive(self, faults: list[str]) -> None:
        """These hold no more files, until the feed has been free of them."""
        self.ledger.set_note("waived", sorted({*self.ledger.note("waived", []), *faults}))

    def _repeat(self, file: File, changes: Changes) -> list[Fault]:
        """An old export that comes again would undo the corrections since. A correction may come twice."""
        found = self.ledger.files("sha256 = ? AND fate = 'accepted' ORDER BY number LIMIT 1", file.sha256)
        if not found or not changes.made or found[0].changed == found[0].rows:
            return []
        message = (
            f"it repeats file {found[0].number}, and would change {len(changes.made):,} of its rows back"
        )
        return [Fault(f"file {found[0].number} as {file.number}", "repeat", message)]

    def _in_rows(self, batch: Batch, fresh: list[Change], changes: Changes) -> list[Fault]:
        """Only changed rows are looked at, or a cumulative export's old rows would hide its new ones."""
        faults = []
        if batch.unusable is not None and fresh:
            unusable = batch.unusable[[change.place for change in fresh]]
            rows = as_rows([change.after for change in fresh], self.schema)
            faults = self.inspector.features(values_of(rows, self.schema), unusable)
            faults += self._in_roles(rows, len(changes.added))
        told = [each.after for each in changes.made if each.after.cells and each.after.outcome]
        if len(told) > 1:
            faults += self.inspector.outcome(self._values(told), labels_of(told, self.schema))
        return faults

    def _in_roles(self, rows: pd.DataFrame, added: int) -> Iterator[Fault]:
        """With ids that are lost or respelled, known patients would count twice. New rows come first."""
        schema = self.schema
        for name in filter(None, (schema.id, schema.group, schema.time, schema.site)):
            if rows[name].notna().mean() < EMPTIED * self.source[name].notna().mean():
                empty = rows[name].isna().sum()
                yield Fault(name, "emptied", f"'{name}' is empty in {empty:,} of {len(rows):,} rows")
        if schema.id and added >= FEW:
            latest = self.ledger.patients("arrival > 0 ORDER BY arrival DESC LIMIT ?", LOOK_BACK * added)
            known = contents(self.source, schema) + contents(as_rows(latest, schema), schema)
            distinct = set(known)
            twins = sum(each in distinct for each in contents(rows[:added], schema))
            # Where the known patients are often alike, a likeness proves nothing.
            if 2 * twins > added and len(distinct) > 0.9 * len(known):
                message = f"{twins:,} of its {added:,} new patients are known under another '{schema.id}'"
                yield Fault(schema.id, "other ids", message)

    def _in_known(self, changes: Changes) -> list[Fault]:
        schema, again = self.schema, (*changes.corrected, *changes.labelled, *changes.unchanged)
        # To swap a suspect's codes is to mend them.
        old = [each for each in again if each.before.cells and not each.before.suspect]
        if len(old) < self.min_rows:
            return []
        before, after = [each.before for each in old], [each.after for each in old]
        coded = [(schema.outcome.name, labels_of(before, schema), labels_of(after, schema))]
        columns = zip(schema.measured, self._values(before).T, self._values(after).T, strict=True)
        coded += [(column.name, was, now) for column, was, now in columns if column.levels]
        swaps = [fault for each in coded for fault in exchanged(*each, self.min_rows)]
        return swaps + levelled(*coded[0], self.min_rows)

    def _pool(self, fresh: list[Patient]) -> list[Patient]:
        """The latest patients of a run of small files, this one's last. A large file speaks for itself."""
        keys = {patient.key for patient in fresh}
        recent = [
            Patient(key, cells, outcome=outcome) for key, cells, outcome in self.ledger.note("pool", [])
        ]
        pool = [*(each for each in recent if each.key not in keys), *fresh][-self.window_rows :]
        pool = pool if len(fresh) < self.window_rows else []
        self.ledger.set_note("pool", [(each.key, each.cells, each.outcome) for each in pool])
        return pool

    def _in_pool(self, pool: list[Patient], own: int) -> list[tuple[Fault, list[Patient]]]:
        """Each fault, with the earlier patients since it began. A shorter tail finds a fault sooner."""
        if len(pool) <= own:
            return []
        values, labels, found = self._values(pool), labels_of(pool, self.schema), []
        for rows in sorted({min(len(pool), self.window_rows // part) for part in (1, 2, 4)}, reverse=True):
            if rows <= own:
                break
            tail = values[-rows:]
            for fault in self.inspector.features(tail) + self.inspector.outcome(tail, labels[-rows:]):
                message = f"{fault.message} (the last {rows:,} patients)"
                # The fault may have begun before the tail that shows it.
                found.append((replace(fault, message=message), pool[-2 * rows : -own]))
        return found

    def _values(self, patients: list[Patient]) -> Array:
        return values_of(as_rows(patients, self.schema), self.schema)
