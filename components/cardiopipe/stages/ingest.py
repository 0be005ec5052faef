"""Read the study's cohort, the rows accepted since, and its external cohorts into typed tables."""

import logging

import pandas as pd

from cardiopipe.bodynet.vitals import vital_places
from cardiopipe.cohorts.conform import read_labels, required_columns, without_absent_roles
from cardiopipe.cohorts.external import external_schema
from cardiopipe.cohorts.known import KNOWN
from cardiopipe.cohorts.reading import read_table
from cardiopipe.cohorts.sources import read_known
from cardiopipe.cohorts.tables import Ingested, save_table, table_path
from cardiopipe.core.errors import UserError, unknown
from cardiopipe.core.findings import Finding
from cardiopipe.core.params import PUBLIC_SOURCE
from cardiopipe.core.schema import Schema
from cardiopipe.feed.accepted import among, joined, read_releases, releases
from cardiopipe.feed.source import read_source, study_schema
from cardiopipe.stages.context import Context

log = logging.getLogger(__name__)


def run(context: Context) -> None:
    workspace, study = context.workspace, context.study
    own = study_schema(workspace, study)
    # A study that was written by hand has not been through `add`, which refuses this too.
    if network := context.recipe.prepare.network:
        vital_places(own, network)
    others = [_read_external(context, own, name) for name in dict.fromkeys(study.external)]
    frame, about_source = read_source(workspace, context.name, study, own)
    findings = list(about_source)

    accepted = releases(workspace.accepted(context.name))
    if accepted:
        records = read_releases(accepted, own)
        before, frame = len(frame), joined(frame, records, own)
        findings.append(_joined(own, len(frame) - before))
        others = [kept for other in others if (kept := _without(*other, records, findings))]

    save_table(frame, own, table_path(context.folder()))
    log.info("Read %s rows of %s.", f"{len(frame):,}", own.name)
    for schema, table in others:
        save_table(table.reset_index(drop=True), schema, table_path(context.folder(), schema))
    external, names = tuple(schema for schema, _ in others), tuple(file.name for file in accepted)
    context.write(Ingested(own=own, external=external, findings=tuple(findings), releases=names))
    # DVC hashes the folder afterwards, and would take this table for that of the later rows too.
    if releases(workspace.accepted(context.name)) != accepted:
        raise UserError(f"New rows of '{context.name}' were accepted while ingest was running. Run it again.")


def _read_external(context: Context, own: Schema, name: str) -> tuple[Schema, pd.DataFrame]:
    workspace = context.workspace
    folder = workspace.external(context.name)
    files = sorted(file for file in folder.glob("*.*") if file.is_file() and not file.name.startswith("."))
    named = [file for file in files if file.stem == name]
    if len(named) > 1:
        raise UserError(f"{folder} has several files named '{name}'. Keep one.")
    if named:
        table = read_table(named[0], own)
        theirs = without_absent_roles(own, table)
        return theirs.model_copy(update={"name": name, "title": "", "credit": ""}), table
    if name not in KNOWN:
        names = [*KNOWN, *(file.stem for file in files)]
        raise UserError(f"{unknown('external cohort', name, names)} Your own files go in {folder}.")
    schema = external_schema(own, KNOWN[name].schema)
    source = workspace.root / context.study.source
    public = source if source.is_dir() else workspace.root / PUBLIC_SOURCE
    return schema, read_known(KNOWN[name], public, workspace.downloads)


def _joined(schema: Schema, added: int) -> Finding:
    message = f"Later files have added {added:,} rows to the source, and may have corrected others."
    return Finding(
        cohort=schema.name, check="new rows", column=None, rows=added, action="kept", message=message
    )


def _without(
    schema: Schema, table: pd.DataFrame, records: pd.DataFrame, findings: list[Finding]
) -> tuple[Schema, pd.DataFrame] | None:
    """Patients who join training leave external validation. None if the rest can no longer test a model."""
    rest = table[~among(table, records, schema)]
    if len(rest) == len(table):
        return schema, table
    outcomes = required_columns(rest, [schema.outcome.name], schema)[schema.outcome.name]
    usable = {0, 1} <= set(read_labels(outcomes, schema.outcome).tolist())
    gone = len(table) - len(rest)
    message = f"{gone:,} of its {len(table):,} patients have joined training"
    findings.append(
        Finding(
            cohort=schema.name,
            check="overlap",
            column=None,
            rows=gone if usable else len(table),
            action="left out of external validation",
            message=f"{message}."
            if usable or rest.empty
            else f"{message}, and the rest lack an outcome's class.",
        )
    )
    return (schema, rest) if usable else None
