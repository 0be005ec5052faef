"""What a file would change in the record of a study's patients. Nothing here writes to it."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from cardiopipe.cohorts.cells import find_columns
from cardiopipe.cohorts.conform import read_cells, read_labels, required_columns
from cardiopipe.cohorts.reading import read_table
from cardiopipe.core.errors import UserError
from cardiopipe.core.records import Array
from cardiopipe.core.schema import Schema
from cardiopipe.feed.ledger import Ledger, Patient
from cardiopipe.feed.rows import (
    contents,
    id_key,
    row_keys,
    standard_outcomes,
    standard_rows,
    tokens,
    with_blanks,
)


@dataclass(frozen=True)
class Batch:
    """A file's rows, by key. Of two rows with one id, the later counts."""

    size: int
    patients: list[Patient]
    # Where each is in the file, counted from 0.
    places: Array
    # The file's rows × features. None for a file of outcomes.
    unusable: Array | None
    # Rows of a file of outcomes that have no id.
    nameless: int = 0


@dataclass(frozen=True)
class Change:
    before: Patient
    after: Patient
    place: int


@dataclass
class Changes:
    added: list[Change] = field(default_factory=list)
    corrected: list[Change] = field(default_factory=list)
    # Known rows with a first outcome, or with another one.
    labelled: list[Change] = field(default_factory=list)
    unchanged: list[Change] = field(default_factory=list)
    # Rows without an id whose features are known, but with the other outcome.
    contradicted: int = 0

    @property
    def made(self) -> list[Change]:
        return [*self.added, *self.corrected, *self.labelled]


def read_batch(path: Path, schema: Schema) -> Batch:
    frame = read_table(path, schema)
    outcome = schema.outcome
    if find_columns(frame, [outcome.name]) and not find_columns(frame, schema.names):
        if not schema.id:
            raise UserError(
                f"It holds outcomes and no features, and '{schema.name}' has no id to join them by. "
                "Send whole rows, or add the study with --id."
            )
        given = required_columns(frame, [schema.id, outcome.name], schema)
        outcomes = _cells(standard_outcomes(given[outcome.name], outcome))
        names = tokens(given[schema.id])
        places = {id_key(name): at for at, name in enumerate(names) if name and outcomes[at]}
        patients = [Patient(key, outcome=outcomes[at]) for key, at in places.items()]
        return Batch(len(frame), patients, np.array(list(places.values()), int), None, names.count(""))
    rows = standard_rows(with_blanks(frame, outcome.name, schema.episode), schema)
    keys = row_keys(rows, schema)
    last: dict[str, Patient] = {}
    for patient in as_patients(rows, keys, schema):
        patient.outcome = patient.outcome or last.get(patient.key, patient).outcome
        last[patient.key] = patient
    at = np.array(list({key: place for place, key in enumerate(keys)}.values()))
    return Batch(len(frame), list(last.values()), at, read_cells(frame, schema, strict=False)[1])


def as_patients(rows: pd.DataFrame, keys: Sequence[str], schema: Schema) -> list[Patient]:
    columns = {name: _cells(rows[name]) for name in rows}
    outcomes = columns.pop(schema.outcome.name)
    return [
        Patient(key, cells=json.dumps(dict(zip(columns, cells, strict=True))), outcome=outcome)
        for key, outcome, *cells in zip(keys, outcomes, *columns.values(), strict=True)
    ]


def as_rows(patients: Sequence[Patient], schema: Schema) -> pd.DataFrame:
    records = [json.loads(each.cells or "{}") | {schema.outcome.name: each.outcome} for each in patients]
    numbers = {column.name for column in schema.measured if column.kind == "number"}
    columns = {
        name: pd.Series([record.get(name) for record in records], dtype=object) for name in schema.columns
    }
    return pd.DataFrame(
        {
            name: pd.to_numeric(cells, errors="coerce").astype(float)
            if name in numbers
            else cells.astype("str")
            for name, cells in columns.items()
        }
    )


def labels_of(patients: Sequence[Patient], schema: Schema) -> Array:
    return read_labels(pd.Series([each.outcome for each in patients], dtype="str"), schema.outcome)


def fingerprint(patients: Sequence[Patient], schema: Schema) -> str:
    """Of what the rows say, whatever their order and however the file was saved."""
    keys, said = [each.key for each in patients], contents(as_rows(patients, schema), schema)
    rows = sorted(zip(keys, said, labels_of(patients, schema).tolist(), strict=True))
    return hashlib.sha256(json.dumps(rows).encode()).hexdigest()


class Known:
    """The patients of the source, and those that files have brought or changed since."""

    def __init__(self, ledger: Ledger, source: pd.DataFrame, schema: Schema) -> None:
        self.ledger, self.schema = ledger, schema
        self.source = standard_rows(source, schema)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {key: place for place, key in enumerate(row_keys(self.source, self.schema))}

    def find(self, keys: list[str]) -> list[Patient]:
        """A stranger has no cells."""
        found = self.ledger.find(keys)
        old = [key for key in keys if key not in found and key in self._places]
        rows = self.source.iloc[[self._places[key] for key in old]]
        for patient in as_patients(rows, old, self.schema):
            found[patient.key] = replace(patient, released=bool(patient.outcome))
        return [found.get(key) or Patient(key) for key in keys]

    def changes(self, batch: Batch, file: int) -> Changes:
        """An empty outcome erases nothing, and a file that is accepted late does not undo those after it."""
        schema, result = self.schema, Changes()
        known = self.find([patient.key for patient in batch.patients])
        said = (contents(as_rows(each, schema), schema) for each in (known, batch.patients))
        differs = [old != new for old, new in zip(*said, strict=True)]
        other_class = labels_of(known, schema) != labels_of(batch.patients, schema)
        for before, new, place, cells, label in zip(
            known, batch.patients, batch.places, differs, other_class, strict=True
        ):
            after, kind = replace(before), result.unchanged
            if schema.episode and before.cells and new.cells:
                new, moved = _with_episode(new, before, schema.episode)
                cells = cells or moved
            if new.outcome and label and before.outcome_from <= file:
                if before.outcome and not before.key.startswith(id_key("")):
                    result.contradicted += 1
                else:
                    after.outcome, after.outcome_from, kind = new.outcome, file, result.labelled
            if new.cells and (cells or not before.cells) and before.cells_from <= file:
                after.cells, after.cells_from = new.cells, file
                kind = result.corrected if before.cells else result.added
            kind.append(Change(before, after, int(place)))
        return result


def _with_episode(new: Patient, before: Patient, name: str) -> tuple[Patient, bool]:
    """A blank episode erases nothing. Also says whether the row has moved to another."""
    cells, former = json.loads(new.cells or "{}"), json.loads(before.cells or "{}").get(name)
    cells[name] = cells.get(name) or former
    moved = cells[name] != former and len(set(tokens(pd.Series([cells[name], former])))) > 1
    return replace(new, cells=json.dumps(cells)), moved


def _cells(column: pd.Series) -> list[str | None]:
    return column.astype(object).where(column.notna(), None).tolist()
