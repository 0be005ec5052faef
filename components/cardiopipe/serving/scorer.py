"""From the JSON of a request to that of its reply, for one model."""

from functools import lru_cache
from math import isnan
from typing import Any, NamedTuple

import pandas as pd
from pydantic_core import from_json

from cardiopipe.cohorts.cells import name_key
from cardiopipe.core.errors import UserError
from cardiopipe.registry.bundle import Model
from cardiopipe.registry.explanation import main_parts
from cardiopipe.registry.patients import Cell, identifiers

MOST_BYTES = 10_000_000
MOST_PATIENTS = 10_000
MOST_EXPLAINED = 1_000
MOST_NESTED = 100_000
MOST_FIELDS = 2_000
LONGEST_TEXT = 256

Json = dict[str, Any]


class RefusalError(Exception):
    """A request that gets no risks. `patient` counts from 1."""

    def __init__(
        self, status: int, detail: str, field: str | None = None, patient: int | None = None
    ) -> None:
        self.status, self.body = status, {"detail": detail, "field": field, "patient": patient}


class Keys(NamedTuple):
    """A patient's own spelling of each feature, and of each identifier."""

    features: tuple[str, ...]
    identifiers: dict[str, str]


def parse_patients(body: bytes, explain: bool) -> list[Json]:
    # An empty object takes twenty times its text in memory.
    if len(body) > MOST_NESTED and body.count(b"{") + body.count(b"[") > MOST_NESTED:
        raise RefusalError(413, f"The body has over {MOST_NESTED:,} objects and lists. Send fewer.", "body")
    try:
        tree = from_json(body, allow_inf_nan=False)
    except ValueError as error:
        raise RefusalError(400, f"The body is not JSON: {error}.", "body") from None
    patients = tree if isinstance(tree, list) else [tree]
    if len(patients) > (most := MOST_EXPLAINED if explain else MOST_PATIENTS):
        raise RefusalError(413, f"The body has over {most:,} patients. Send fewer at a time.", "body")
    if not patients or not all(isinstance(patient, dict) for patient in patients):
        raise RefusalError(422, "The body must be one patient, as an object, or a list of them.", "body")
    return patients


class Scorer:
    def __init__(self, model: Model) -> None:
        self.model, self._reader = model, model.reader
        self._keys = lru_cache(16)(self._match)
        # The first prediction imports libraries and unpacks the trees, which no request should wait for.
        model.score(self._reader.row([None] * len(self._reader.names)))

    def predictions(self, patients: list[Json], explain: bool) -> list[Json]:
        rows, carried = zip(*map(self._cells, patients, range(1, len(patients) + 1)), strict=True)
        try:
            if len(rows) == 1:
                read = self._reader.row(rows[0])
            else:
                read = self._reader.table(pd.DataFrame(rows, columns=self._reader.names))
        except UserError as error:
            named = [name for name in self._reader.names if f"'{name}'" in str(error)]
            raise RefusalError(422, str(error), named[0] if named else None) from None
        risks, predictions, parts = self.model.score(read, explain=explain)
        replies = []
        for i, (risk, prediction) in enumerate(zip(risks.tolist(), predictions.tolist(), strict=True)):
            scores = (None, None) if isnan(risk) else (risk, int(prediction))
            reply = {"row": i + 1, "risk": scores[0], "prediction": scores[1], "identifiers": carried[i]}
            reply |= self._reader.fields(read.states[i])
            if parts is not None:
                reply["explanation"] = main_parts(self._reader.names, parts[i])
            replies.append(reply)
        return replies

    def _cells(self, patient: Json, number: int) -> tuple[list[Cell], dict[str, Cell]]:
        try:
            if len(patient) > MOST_FIELDS or max(map(len, patient), default=0) > LONGEST_TEXT:
                limits = f"{MOST_FIELDS:,} fields, with names of up to {LONGEST_TEXT} characters"
                raise RefusalError(413, f"A patient may have up to {limits}.", "body")
            keys = self._keys(tuple(patient))
            return (
                [_cell(patient[key], key) for key in keys.features],
                {name: _cell(patient[key], key) for name, key in keys.identifiers.items()},
            )
        except RefusalError as refusal:
            refusal.body["patient"] = number
            raise

    def _match(self, labels: tuple[str, ...]) -> Keys:
        schema, keyed = self.model.schema, {}
        wanted = set(map(name_key, schema.columns))
        for label in labels:
            if (key := name_key(label)) in keyed and key in wanted:
                raise RefusalError(422, f"'{label}' is given twice. Remove one.", label)
            keyed[key] = label
        if absent := [name for name in self._reader.names if name_key(name) not in keyed]:
            detail = f"The patient lacks {', '.join(map(repr, absent))}. Send null for what is not known."
            raise RefusalError(422, detail, absent[0])
        return Keys(tuple(keyed[name_key(name)] for name in self._reader.names), identifiers(schema, labels))


def _cell(value: Any, field: str) -> Cell:
    if type(value) is float:
        return value
    if isinstance(value, (list, dict)):
        raise RefusalError(422, f"'{field}' must be a number, a text, true, false or null.", field)
    # A whole number that no float can hold is read as its digits, as it would be in a file.
    if isinstance(value, int) and abs(value) > 2**53:
        value = str(value)
    if isinstance(value, str) and len(value) > LONGEST_TEXT:
        raise RefusalError(413, f"'{field}' is over {LONGEST_TEXT} characters long.", field)
    return value
