"""Tables of who was studied, and of what the data's checks found."""

import numpy as np

from cardiopipe.core.cohort import Cohort
from cardiopipe.core.evidence import Evidence
from cardiopipe.core.findings import Findings
from cardiopipe.core.records import Array
from cardiopipe.core.schema import Column
from cardiopipe.evaluation.subgroups import in_years
from cardiopipe.reporting.material import Material
from cardiopipe.reporting.page import UNDEFINED, number, percent
from cardiopipe.reporting.svg import clipped
from cardiopipe.reporting.table import Cell, Table, Text

MOST_LEVELS = 10


def cohort_tables(study: Material) -> dict[str, Table]:
    features = [
        (
            column.name,
            Text(
                column.description,
                f"derived from {', '.join(column.derived_from)}" * bool(column.derived_from),
            ),
            clipped(", ".join(column.levels), 120) or column.unit,
        )
        for column in study.schema.features
    ]
    return provenance_tables(study.evidence, study.findings) | {
        "flow": _flow(study),
        "characteristics": _characteristics(study),
        "features": Table(("Feature", "Meaning", "Unit or levels"), features, text=True),
    }


def provenance_tables(evidence: Evidence, found: Findings) -> dict[str, Table]:
    findings = [
        (each.cohort, each.check, each.column or UNDEFINED, each.rows, each.message, each.action)
        for each in found.findings
    ]
    lineage = [("seed", str(evidence.seed)), *evidence.lineage.items()]
    return {
        "findings": Table(("Cohort", "Check", "Column", "Rows", "Finding", "Action"), findings, text=True),
        "lineage": Table(("Made from", "Value or hash"), lineage, text=True),
    }


def _flow(study: Material) -> Table:
    def counts(cohort: Cohort) -> tuple[int, ...]:
        events, others = (int((cohort.labels == label).sum()) for label in (1, 0))
        return (
            len(cohort),
            len(cohort) - events - others,
            events + others,
            events,
            others,
            study.withheld(cohort),
        )

    titles = (
        "Rows after the checks",
        "Left out for want of an outcome",
        "Scored",
        "With the outcome",
        "Without the outcome",
        "Scored here, but withheld in prediction",
    )
    cohorts = study.cohorts
    columns = map(counts, (cohorts.own, *cohorts.external.values()))
    return Table(("Step", "This cohort", *cohorts.external), list(zip(titles, *columns, strict=True)), ours=1)


def _characteristics(study: Material) -> Table:
    own, external = study.own, study.cohorts.external
    parts = [own.values, own.values[own.labels == 1], own.values[own.labels == 0]]
    parts += [cohort.labelled().values for cohort in external.values()]
    ends = np.cumsum([len(part) for part in parts])[:-1]
    rows: list[list[Cell]] = [["Patients", *(len(part) for part in parts)]]
    for place, feature in enumerate(study.schema.features):
        column, cells = in_years(feature, np.concatenate([part[:, place] for part in parts]))
        rows += _described(column, np.split(cells, ends))
    return Table(("Characteristic", "All", "With the outcome", "Without", *external), rows)


def _described(column: Column, parts: list[Array]) -> list[list[Cell]]:
    known = [part[~np.isnan(part)] for part in parts]
    rows: list[list[Cell]] = []
    if column.kind == "number":
        name = f"{column.name}, {column.unit}" if column.unit else column.name
        note = "" if column.description.lower() == column.name.lower() else column.description
        rows.append([Text(name, note), *map(_quartiles, known)])
    else:
        sizes = np.bincount(known[0].astype(int), minlength=len(column.levels))
        common = np.sort(np.argsort(-sizes, kind="stable")[:MOST_LEVELS])
        for code in common:
            title = Text(f"{column.name} = {column.levels[code]}", "" if rows else column.description)
            rows.append([title, *(_count(cells == code) for cells in known)])
        if len(common) < len(sizes):
            rows.append([f"{column.name}, other", *(_count(~np.isin(cells, common)) for cells in known)])
    if any(np.isnan(part).any() for part in parts):
        rows.append([f"{column.name} missing", *(_count(np.isnan(part)) for part in parts)])
    return rows


def _quartiles(cells: Array) -> Cell:
    if not len(cells):
        return UNDEFINED
    figures = np.quantile(cells, [0.5, 0.25, 0.75])
    # Three significant digits, and every digit before the point.
    median, low, high = (number(x, 0) if abs(x) >= 1000 else f"{x:.3g}".replace("-", "−") for x in figures)
    return Text(median, f"{low} to {high}")


def _count(marks: Array) -> str:
    return f"{marks.sum():,} ({percent(marks.mean())})" if len(marks) else UNDEFINED
