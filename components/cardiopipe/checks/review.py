"""Every check of a cohort, as findings. `check`, `add` and `validate` all run this."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cardiopipe.checks import copies
from cardiopipe.checks.leaks import GIVES_AWAY, find_leaks, leak_values
from cardiopipe.checks.oddities import Note, odd_cells, odd_numbers
from cardiopipe.checks.sample_size import too_small
from cardiopipe.checks.uci import match_uci
from cardiopipe.cohorts.cells import find_columns
from cardiopipe.cohorts.conform import MAX_MISSING_SHARE, read_column
from cardiopipe.cohorts.keys import alike_by_chance, content_keys
from cardiopipe.cohorts.kinds import IDENTIFIER, MIXED_UNITS, PAIRS, ROW_NUMBER, Profile
from cardiopipe.cohorts.known import KNOWN
from cardiopipe.core.cohort import UNLABELLED, Cohort
from cardiopipe.core.errors import UserError
from cardiopipe.core.findings import Finding
from cardiopipe.core.records import Array
from cardiopipe.core.schema import Schema


def review(table: pd.DataFrame, cohort: Cohort) -> list[Finding]:
    """The findings, gravest first. What would reverse or inflate a model raises `UserError`."""
    schema, labelled = cohort.about, cohort.labelled() if UNLABELLED in cohort.labels else cohort
    notes = [*_copy(table, schema), *_left_out(schema, len(table)), *_leaks(table, labelled)]
    notes += [*_identifiers(table, schema), *_size(labelled), *_one_site(labelled)]
    columns = find_columns(table, schema.columns)
    for column, values in zip(schema.measured, cohort.values.T, strict=True):
        notes += odd_cells(column, columns[column.name])
        if column.kind == "number":
            notes += odd_numbers(column, np.ascontiguousarray(values))
    return _findings(schema, notes)


def shared_people(external: Cohort, own: Cohort) -> list[Finding]:
    """Two sources may number different people alike, so a shared identifier removes nobody."""
    shared = int(np.isin(external.groups, own.groups).sum()) if external.about.group else 0
    message = (
        f"In {shared:,} rows of {external.about.name}, {external.about.group} names someone who is also in "
        f"{own.about.name}. If those are the same people, they leak into the external scores."
    )
    return _findings(external.about, [("leak", external.about.group, shared, "kept", message)] * bool(shared))


def review_external(table: pd.DataFrame, schema: Schema) -> None:
    """A reversed or filled copy would mislead as a test, too."""
    columns = pd.DataFrame(find_columns(table, schema.columns))
    if match := match_uci(columns):
        copies.refuse_uncorrected(columns, schema, match)


def unusable_cells(table: pd.DataFrame, cohort: Cohort) -> list[Finding]:
    """Where cells are lost, for a command that cannot wait for Great Expectations."""
    schema, notes = cohort.about, list[Note]()
    columns = find_columns(table, schema.columns)

    def note(check: str, name: str, rows: Array, problem: str, action: str) -> None:
        if len(rows):
            message = f"{name} {problem} in {len(rows):,} of {len(table):,} rows, first in row {rows.min()}."
            notes.append((check, name, len(rows), action, message))

    unlabelled = cohort.rows[cohort.labels == UNLABELLED]
    note("outcome", schema.outcome.name, unlabelled, "is missing", "left out of training and scoring")
    for column, gaps in zip(schema.measured, np.isnan(cohort.values).T, strict=True):
        rows = np.sort(cohort.rows[gaps])
        if len(rows) > MAX_MISSING_SHARE * len(table):
            note("missing share", column.name, rows, "has no usable value", "kept")
        if len(rows):
            unusable = np.flatnonzero(read_column(columns[column.name], column)[1]) + 1
            note("cells", column.name, unusable, "has an unusable value", "set to missing")
    return _findings(schema, notes)


def _findings(schema: Schema, notes: list[Note]) -> list[Finding]:
    return [
        Finding(cohort=schema.name, check=check, column=column, rows=rows, action=action, message=message)
        for check, column, rows, action, message in notes
    ]


def _copy(table: pd.DataFrame, schema: Schema) -> Iterator[Note]:
    columns = pd.DataFrame(find_columns(table, schema.columns), copy=False)
    if match := match_uci(columns):
        copies.refuse_uncorrected(columns, schema, match)
        if schema.name not in KNOWN:
            for message in copies.describe_copy(columns, schema, match):
                yield "copy", None, int((match.patients >= 0).sum()), "kept", message


def _left_out(schema: Schema, rows: int) -> Iterator[Note]:
    """What `add` left out is not in the study's table, so only the schema remembers it."""
    if filled := [name for name, reason in schema.left_out.items() if reason == copies.FILLED]:
        message = (
            f"This copy leaks the outcome: its gaps in {', '.join(filled)} were filled according to the "
            f"diagnosis, so those columns are left out. {copies.CLEAN}"
        )
        yield "leak", None, rows, "left out", message
    for name, reason in schema.left_out.items():
        if reason.startswith(GIVES_AWAY) and name not in filled:
            message = f"{name} is left out as a leak, because it{reason.removeprefix('It')}"
            yield "leak", name, rows, "left out", message
        elif reason in (IDENTIFIER, ROW_NUMBER) and schema.name not in KNOWN:
            yield "identifier", name, rows, "left out", f"{name} identifies rows or patients."
        elif reason in (PAIRS, MIXED_UNITS):
            yield "format", name, rows, "left out", f"{name} cannot be read as a number. {reason}"


def _one_site(cohort: Cohort) -> Iterator[Note]:
    if cohort.sites is not None and len(np.unique(cohort.sites[cohort.sites >= 0])) < 2:
        message = f"{cohort.about.site} names fewer than two sites, so no site can be held out."
        yield "site", cohort.about.site, len(cohort), "kept", message


def _leaks(table: pd.DataFrame, cohort: Cohort) -> Iterator[Note]:
    measured, columns = cohort.about.measured, find_columns(table, cohort.about.columns)
    values = (
        leak_values(columns[column.name], column)[cohort.rows - 1]
        if column.kind == "number" and np.isnan(cells).any()
        else cells
        for column, cells in zip(measured, cohort.values.T, strict=True)
    )
    for column, leak in find_leaks(measured, values, cohort.labels):
        if leak.sure and not column.confirmed:
            raise UserError(
                f"'{column.name}' gives the outcome away: {leak.evidence}. Remove this leak from the "
                "schema's features or, if it is known before the outcome, give it `confirmed: true` there."
            )
        verdict = (
            "The schema confirms that it is known before the outcome."
            if column.confirmed
            else "The scores hold only if it is known before the outcome."
        )
        message = f"{column.name} may leak the outcome: {leak.evidence}. {verdict}"
        yield "leak", column.name, len(cohort), "kept", message


def _identifiers(table: pd.DataFrame, schema: Schema) -> Iterator[Note]:
    """Inference never makes one a feature, but an edited schema can."""
    for name, cells in find_columns(table, (c.name for c in schema.measured if not c.confirmed)).items():
        if Profile(name, cells[:5_000]).kind() == IDENTIFIER:
            message = (
                f"{name} looks like an identifier. As a feature it can leak how the rows were collected."
            )
            yield "leak", name, len(table), "kept", message


def _size(cohort: Cohort) -> Iterator[Note]:
    """Repeats stay, since two patients can be alike, but they add nothing to the evidence."""
    schema = cohort.about
    contents = content_keys(cohort.values, schema) if schema.id else cohort.keys
    repeats = len(cohort) - len(pd.unique(contents + cohort.labels.astype(np.uint64)))
    by_chance = alike_by_chance(cohort.values)
    if repeats:
        action = "kept in one fold" + ("" if by_chance else ", and resampled as one patient")
        yield "repeats", None, repeats, action, f"{repeats:,} of {len(cohort):,} rows repeat another row."
    patients = len(cohort) - (0 if by_chance else repeats)
    if schema.group:
        patients = min(patients, len(pd.unique(cohort.groups)))
    if message := too_small(schema, patients, float(cohort.labels.mean())):
        yield "sample size", None, patients, "kept", message
