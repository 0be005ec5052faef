"""The Great Expectations suite of a schema, and its failures as findings."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import great_expectations as gx
import great_expectations.expectations as expect
import numpy as np
import pandas as pd
from great_expectations.data_context.types.base import ProgressBarsConfig

from cardiopipe.cohorts.cells import find_columns, spell, token
from cardiopipe.cohorts.conform import MAX_MISSING_SHARE, missing_columns, read_column, strange_outcome
from cardiopipe.cohorts.numbers import read_numbers
from cardiopipe.core.errors import UserError
from cardiopipe.core.findings import Finding, Findings
from cardiopipe.core.schema import Column, Schema

BLANKED = "set to missing"


@dataclass(frozen=True)
class Check:
    """An expectation, and what its failure means: an error, or a finding that ends "in N of M rows"."""

    expectation: Any
    name: str = ""
    column: str | None = None
    problem: str = ""
    action: str = BLANKED
    error: UserError | None = None


class Views(dict[str, pd.Series]):
    """The columns that expectations look at. Each check sees only the cells that the earlier ones left."""

    def add(self, cells: Any) -> str:
        name = f"view{len(self)}"
        self[name] = pd.Series(cells)
        return name


def check_table(frame: pd.DataFrame, schema: Schema) -> Findings:
    """Run the schema's suite. A table that no model can be trained on raises `UserError`."""
    columns = find_columns(frame, schema.columns)
    shape: list[Any] = [expect.ExpectColumnToExist(column=name) for name in schema.columns]
    shape.append(expect.ExpectTableRowCountToBeBetween(min_value=1))
    *present, has_rows = run_suite(pd.DataFrame(columns, index=frame.index), shape)
    if absent := [name for name, result in zip(schema.columns, present, strict=True) if not result.success]:
        raise missing_columns(absent, schema)
    if not has_rows.success:
        raise UserError(f"The table of '{schema.name}' has no rows. Export it again, with its patients.")

    views = Views()
    checks = [*_outcome_checks(columns[schema.outcome.name], schema, views)]
    checks += _feature_checks(columns, schema, views)
    results = run_suite(pd.DataFrame(views), [check.expectation for check in checks])
    findings = []
    for check, result in zip(checks, results, strict=True):
        if result.success:
            continue
        if check.error:
            raise check.error
        rows = int(result.result["unexpected_count"])
        message = f"{check.problem} in {rows:,} of {len(frame):,} rows."
        findings.append(
            Finding(
                cohort=schema.name,
                check=check.name,
                column=check.column,
                rows=rows,
                action=check.action,
                message=message,
            )
        )
    return Findings(expectations=len(shape) + len(checks), findings=tuple(findings))


def run_suite(
    frame: pd.DataFrame, expectations: list[Any], detail: Literal["BASIC", "SUMMARY"] = "BASIC"
) -> list[Any]:
    """The result of each expectation, in the order given."""
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("cohort").add_dataframe_asset("table")
    batch = asset.add_batch_definition_whole_dataframe("rows").get_batch({"dataframe": frame})
    for place, expectation in enumerate(expectations):
        expectation.meta = {"place": place}
    suite = gx.ExpectationSuite("schema", expectations)
    results = batch.validate(suite, result_format=detail).results
    # A batch ignores `catch_exceptions`. It gives a check that crashed as failed, with a record per metric.
    for result in results:
        if result.exception_info.get("raised_exception", True):
            raise RuntimeError("Great Expectations could not run one of the checks.")
    return sorted(results, key=lambda result: result.expectation_config.meta["place"])


def _spelled(cells: pd.Series, levels: tuple[str, ...]) -> pd.Series:
    places, words = spell(cells, levels)
    return pd.Series(np.array([word or None for word in words], object)[places], dtype=object)


def _outcome_checks(cells: pd.Series, schema: Schema, views: Views) -> Iterator[Check]:
    outcome = schema.outcome
    values = outcome.negative + outcome.positive
    words = _spelled(cells, values)
    view = views.add(words)
    strange = strange_outcome(outcome, (words.notna() & ~words.isin(values)).to_numpy())
    yield Check(expect.ExpectColumnValuesToBeInSet(column=view, value_set=list(values)), error=strange)
    classes = views.add(words.dropna().isin(outcome.positive).astype(float))
    problem = "has one class only" if words.notna().any() else "is empty"
    yield Check(
        expect.ExpectColumnUniqueValueCountToBeBetween(column=classes, min_value=2),
        error=UserError(
            f"The outcome '{outcome.name}' of '{schema.name}' {problem}. A model needs patients with it and "
            "patients without: add them, or correct the outcome in the schema."
        ),
    )
    known = expect.ExpectColumnValuesToNotBeNull(column=view)
    yield Check(known, "outcome", outcome.name, "The outcome is missing", "left out of training and scoring")


def _feature_checks(columns: dict[str, pd.Series], schema: Schema, views: Views) -> Iterator[Check]:
    usable = {}
    for column in schema.measured:
        cells = columns[column.name]
        yield from (_category_checks if column.kind == "category" else _number_checks)(cells, column, views)
        usable[column.name] = views.add(read_column(cells, column)[0])
        filled = expect.ExpectColumnValuesToNotBeNull(
            column=usable[column.name], mostly=1 - MAX_MISSING_SHARE
        )
        yield Check(filled, "missing share", column.name, f"{column.name} has no usable value", "kept")
    for rule in schema.rules:
        ordered = expect.ExpectColumnPairValuesAToBeGreaterThanB(
            column_A=usable[rule.greater],
            column_B=usable[rule.lesser],
            ignore_row_if="either_value_is_missing",
        )
        problem = f"{rule.greater} is not above {rule.lesser}"
        yield Check(ordered, "rule", rule.greater, problem, "both set to missing")


def _code_check(view: str, column: Column, codes: list[Any]) -> Check:
    uncoded = expect.ExpectColumnValuesToNotBeInSet(column=view, value_set=codes)
    return Check(uncoded, "missing code", column.name, f"{column.name} holds a code for 'not measured'")


def _category_checks(cells: pd.Series, column: Column, views: Views) -> Iterator[Check]:
    view = views.add(_spelled(cells, column.levels))
    codes = [token(code) for code in column.missing_codes]
    if codes:
        yield _code_check(view, column, codes)
    listed = expect.ExpectColumnValuesToBeInSet(column=view, value_set=[*column.levels, *codes])
    yield Check(listed, "codes", column.name, f"{column.name} is none of its listed levels")


def _number_checks(cells: pd.Series, column: Column, views: Views) -> Iterator[Check]:
    numbers, unreadable = read_numbers(cells, column.unit)
    # Great Expectations judges a column of objects cell by cell, and any other by its type.
    mixed = np.where(unreadable, "text", numbers.astype(object)) if unreadable.any() else numbers
    typed = expect.ExpectColumnValuesToBeOfType(column=views.add(mixed), type_="float")
    yield Check(typed, "type", column.name, f"{column.name} is not a number")
    if column.missing_codes:
        yield _code_check(views.add(numbers), column, list(column.missing_codes))
    view = views.add(np.where(np.isin(numbers, column.missing_codes), np.nan, numbers))
    low, high = column.bounds
    inside = expect.ExpectColumnValuesToBeBetween(column=view, min_value=low, max_value=high)
    problem = f"{column.name} is not a plausible number {column.range_in_words}".strip()
    yield Check(inside, "range", column.name, problem)
