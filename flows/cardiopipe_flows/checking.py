"""`cardiopipe check`: how a file is read, and what is wrong with it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from cardiopipe.checks.proposal import Roles, propose_schema, read_unknown
from cardiopipe.checks.review import review, unusable_cells
from cardiopipe.cohorts.cells import name_key
from cardiopipe.cohorts.conform import read_cohort
from cardiopipe.cohorts.series import with_episodes
from cardiopipe.core.cohort import Cohort
from cardiopipe.core.errors import UserError
from cardiopipe.core.findings import Finding
from cardiopipe.core.schema import Schema

SHOWN_LEVELS = 6


@dataclass(frozen=True)
class Checked:
    schema: Schema
    rows: int
    events: int
    findings: list[Finding]
    cohort: Cohort


def check_file(file: Path, name: str, roles: Roles) -> Checked:
    table = read_unknown(file, filter(None, (roles.id, roles.group)))
    if not roles.target and {"patient", "view", "image"} <= set(map(name_key, table.columns)):
        raise UserError(
            f"{file.name} is a manifest of scans. "
            "`cardiopipe add STUDY --from FILE --recipe echo` checks and adds it."
        )
    return check_with(table, propose_schema(table, name, roles))


def check_with(table: pd.DataFrame, schema: Schema) -> Checked:
    cohort = with_episodes(read_cohort(table, schema), table)
    findings = [*review(table, cohort), *unusable_cells(table, cohort)]
    return Checked(schema, len(cohort), int((cohort.labels == 1).sum()), findings, cohort)


def show_checked(checked: Checked) -> None:
    print(f"{checked.rows:,} rows, {checked.events:,} with the outcome.\n")
    rows = [("Column", "Read as", "Details"), *_columns(checked.schema)]
    widths = [max(len(row[place]) for row in rows) for place in (0, 1)]
    for name, role, details in rows:
        print(_printable(f"{name:{widths[0]}}  {role:{widths[1]}}  {details}".rstrip()))
    print("\nFindings:" if checked.findings else "\nNo findings.")
    for finding in checked.findings:
        print(_printable(f"- {finding.check} ({finding.action}): {finding.message}"))


def _columns(schema: Schema) -> list[tuple[str, str, str]]:
    outcome = schema.outcome
    rows = [
        (outcome.name, "outcome", f"event: {_listed(outcome.positive)}; none: {_listed(outcome.negative)}")
    ]
    rows += [(name, role, "") for role, name in schema.roles.items()]
    for column in schema.features:
        codes = [f"{code:g} means missing" for code in column.missing_codes]
        details = filter(None, (_listed(column.levels), column.range_in_words or column.unit, *codes))
        rows.append((column.name, column.kind, "; ".join(details)))
    return rows + [
        (name, "left out", why) for name, why in schema.left_out.items() if name not in schema.roles.values()
    ]


def _listed(values: Sequence[str]) -> str:
    more = len(values) - SHOWN_LEVELS
    return ", ".join(values[:SHOWN_LEVELS]) + (f" and {more} more" if more > 0 else "")


def _printable(text: str) -> str:
    """A file's names and values must not steer the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)
