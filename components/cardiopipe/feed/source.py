"""A study's schema, and the table that it started from."""

import logging

import pandas as pd

from cardiopipe.cohorts.cells import find_columns
from cardiopipe.cohorts.inference import load_schema
from cardiopipe.cohorts.known import KNOWN
from cardiopipe.cohorts.reading import read_table
from cardiopipe.cohorts.sources import is_published, read_known
from cardiopipe.core.errors import UserError, unknown
from cardiopipe.core.findings import Finding
from cardiopipe.core.params import PUBLIC_SOURCE, Study
from cardiopipe.core.schema import Schema
from cardiopipe.core.workspace import Workspace
from cardiopipe.feed.rows import with_blanks

log = logging.getLogger(__name__)


def study_schema(workspace: Workspace, study: Study) -> Schema:
    name = study.cohort
    if name in KNOWN:
        return KNOWN[name].schema
    path = workspace.schema(name)
    if not path.is_file():
        names = [*KNOWN, *sorted(file.stem for file in path.parent.glob("*.yaml"))]
        raise UserError(f"{unknown('cohort', name, names)} `cardiopipe add STUDY --from FILE` adds your own.")
    # A copied schema file still carries the name of the cohort that it was copied from.
    return load_schema(path).model_copy(update={"name": name})


def read_source(
    workspace: Workspace, name: str, study: Study, schema: Schema
) -> tuple[pd.DataFrame, tuple[Finding, ...]]:
    known = KNOWN.get(schema.name)
    source = workspace.root / study.source
    if known and (source.is_dir() or study.source == PUBLIC_SOURCE):
        return read_known(known, source, workspace.downloads), ()
    if not source.is_file():
        raise UserError(
            f"The source of '{name}', {study.source}, is not a file. "
            "Put the table there, or correct `source` in params.yaml."
        )
    changed = known is not None and not is_published(known, source)
    frame = read_table(source, schema)
    if schema.episode and not find_columns(frame, [schema.episode]):
        log.warning("%s lacks '%s', so a person's readings are one series.", source.name, schema.episode)
        frame = with_blanks(frame, schema.episode)
    if not changed:
        return frame, ()
    message = f"The file is not {schema.name} as published, so its scores are not that cohort's."
    finding = Finding(
        cohort=schema.name, check="checksum", column=None, rows=len(frame), action="kept", message=message
    )
    return frame, (finding,)
