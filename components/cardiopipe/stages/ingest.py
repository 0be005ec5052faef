"""Read the study's cohort and its external cohorts into typed tables."""

import logging

import pandas as pd

from cardiopipe.cohorts.external import external_schema
from cardiopipe.cohorts.inference import load_schema
from cardiopipe.cohorts.known import KNOWN
from cardiopipe.cohorts.reading import read_table
from cardiopipe.cohorts.sources import is_published, read_known
from cardiopipe.cohorts.tables import Ingested, save_table, table_path
from cardiopipe.core.errors import UserError, unknown
from cardiopipe.core.findings import Finding
from cardiopipe.core.params import PUBLIC_SOURCE
from cardiopipe.core.schema import Schema
from cardiopipe.stages.context import Context

log = logging.getLogger(__name__)


def run(context: Context) -> None:
    workspace, study = context.workspace, context.study
    own = _schema(context)
    for name in study.external:
        if name not in KNOWN:
            raise UserError(unknown("external cohort", name, KNOWN))
    external = tuple(external_schema(own, KNOWN[name].schema) for name in dict.fromkeys(study.external))

    frame, findings = _read_own(context, own)
    save_table(frame, own, table_path(context.folder()))
    log.info("Read %s rows of %s.", f"{len(frame):,}", own.name)
    source = workspace.root / study.source
    folder = source if source.is_dir() else workspace.root / PUBLIC_SOURCE
    for schema in external:
        frame = read_known(KNOWN[schema.name], folder, workspace.downloads)
        save_table(frame, schema, table_path(context.folder(), schema))
    context.write(Ingested(own=own, external=external, findings=findings))


def _schema(context: Context) -> Schema:
    name = context.study.cohort
    if name in KNOWN:
        return KNOWN[name].schema
    path = context.workspace.schema(name)
    if not path.is_file():
        names = [*KNOWN, *sorted(file.stem for file in path.parent.glob("*.yaml"))]
        raise UserError(f"{unknown('cohort', name, names)} `cardiopipe add STUDY --from FILE` adds your own.")
    # A copied schema file still carries the name of the cohort that it was copied from.
    return load_schema(path).model_copy(update={"name": name})


def _read_own(context: Context, schema: Schema) -> tuple[pd.DataFrame, tuple[Finding, ...]]:
    known = KNOWN.get(schema.name)
    source = context.workspace.root / context.study.source
    if known and (source.is_dir() or context.study.source == PUBLIC_SOURCE):
        return read_known(known, source, context.workspace.downloads), ()
    if not source.is_file():
        raise UserError(
            f"The source of '{context.name}', {context.study.source}, is not a file. "
            "Put the table there, or correct `source` in params.yaml."
        )
    changed = known is not None and not is_published(known, source)
    frame = read_table(source, schema)
    if not changed:
        return frame, ()
    message = f"The file is not {schema.name} as published, so its scores are not that cohort's."
    finding = Finding(
        cohort=schema.name, check="checksum", column=None, rows=len(frame), action="kept", message=message
    )
    return frame, (finding,)
