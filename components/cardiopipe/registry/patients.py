"""Patients to be scored: their values, and what was wrong with their cells."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from cardiopipe.cohorts.cells import name_key
from cardiopipe.cohorts.conform import read_cells, read_column
from cardiopipe.cohorts.kinds import IDENTIFIER
from cardiopipe.cohorts.names import may_name_an_id
from cardiopipe.core.records import Array
from cardiopipe.core.schema import Schema
from cardiopipe.registry.spans import Span, Spans

Cell = str | float | int | bool | None

# A cell's state is its place here. `unknown` is a category that the schema does not list.
STATES = ("usable", "missing", "unknown", "implausible")
USABLE, MISSING, UNKNOWN, IMPLAUSIBLE = range(len(STATES))
FAULTS = STATES[1:]
REMEMBERED_CELLS = 4096


class Patients(NamedTuple):
    """Both are rows × measured features."""

    values: Array
    states: Array


class PatientReader:
    def __init__(self, schema: Schema, spans: tuple[Span, ...]) -> None:
        self.schema, self.columns = schema, schema.measured
        self.names = [column.name for column in self.columns]
        self.spans = Spans(self.columns, spans)
        self._faults = np.array([UNKNOWN if c.kind == "category" else IMPLAUSIBLE for c in self.columns])
        self._rules = [[self.names.index(r.greater), self.names.index(r.lesser)] for r in schema.rules]
        self._plain = [(*c.bounds, c.missing_codes) if c.kind == "number" else None for c in self.columns]
        self._remembered = lru_cache(REMEMBERED_CELLS, typed=True)(self._read_cell)

    def table(self, frame: pd.DataFrame) -> Patients:
        """A column in another unit or coding is refused. One row cannot show that, and is only flagged."""
        values, unusable = read_cells(frame, self.schema, strict=len(frame) > 1)
        self.spans.refuse_other_units(values)
        return self._patients(values, unusable)

    def row(self, cells: Sequence[Cell]) -> Patients:
        """What `table` gives for one row, without a data frame, which would cost more than the model."""
        numbers, flags = zip(*map(self._cell, range(len(cells)), cells), strict=True)
        values, unusable = np.array([numbers]), np.array([flags])
        for pair in self._rules:
            if numbers[pair[0]] <= numbers[pair[1]]:
                values[0, pair], unusable[0, pair] = np.nan, True
        return self._patients(values, unusable)

    def _cell(self, place: int, cell: Cell) -> tuple[float, bool]:
        """Measurements seldom repeat, so one that no rule could touch skips the rules."""
        plain = self._plain[place]
        if plain and isinstance(cell, (int, float)) and plain[0] <= cell <= plain[1] and cell not in plain[2]:
            return cell + 0.0, False
        return self._remembered(place, cell)

    def _read_cell(self, place: int, cell: Cell) -> tuple[float, bool]:
        values, unusable = read_column(pd.Series([cell], name=self.names[place]), self.columns[place])
        return float(values[0]), bool(unusable[0])

    def _patients(self, values: Array, unusable: Array) -> Patients:
        far = self.spans.far(values)
        states = np.where(unusable | far, self._faults, np.isnan(values))
        # A far number that could be real keeps its value: a very ill patient is not an average one.
        if far.any():
            values = np.where(far & self.spans.unreal(values), np.nan, values)
        return Patients(values, states.astype(np.int8))

    def fields(self, states: Array) -> dict[str, list[str]]:
        """The names of one row's fields with each fault."""
        found: dict[str, list[str]] = {fault: [] for fault in FAULTS}
        for name, state in zip(self.names, states.tolist(), strict=True):
            if state != USABLE:
                found[STATES[state]].append(name)
        return found

    def listed(self, states: Array) -> dict[str, Array]:
        """For each fault, each row's fields as one text."""
        whole = np.ascontiguousarray(states).view(f"V{states.shape[1]}").ravel()
        _, first, places = np.unique(whole, return_index=True, return_inverse=True)
        patterns = [self.fields(row) for row in states[first]]
        return {
            fault: np.array(["; ".join(each[fault]) for each in patterns], dtype=object)[places]
            for fault in FAULTS
        }


def identifiers(schema: Schema, labels: Iterable[str]) -> dict[str, str]:
    """The columns to carry through, from their name in the output to their label in the table.

    They are the schema's id and group or, failing those, the first other column that is an identifier.
    """
    keyed = {name_key(label): label for label in labels}
    found = {
        name: keyed[name_key(name)] for name in (schema.id, schema.group) if name and name_key(name) in keyed
    }
    used = set(map(name_key, schema.columns))
    known = {name_key(name) for name, reason in schema.left_out.items() if reason == IDENTIFIER}
    others = (
        label for key, label in keyed.items() if key not in used and (key in known or may_name_an_id(label))
    )
    return found or next(({label: label} for label in others), {})
