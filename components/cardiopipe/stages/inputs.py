"""Guards against settings and data that are edited during a run.

DVC hashes a stage's inputs after it ends, so it would record the result of the old inputs as fresh. A stage
therefore fails if its inputs changed under it. An edit can still come between its end and DVC's look, or
between two stages, so each result also carries a stamp of what it was made from.
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from pydantic_core import to_jsonable_python

from cardiopipe.core.errors import UserError
from cardiopipe.core.params import load_params
from cardiopipe.core.recipe import Recipe
from cardiopipe.core.records import checksum
from cardiopipe.core.workspace import Workspace
from cardiopipe.stages.context import Context

STAMP = "made-from.sha256"
# Whose stamps a stage checks. Nothing reaches a report or the registry but through `evaluate`.
CHECKS = {
    "validate": ("ingest",),
    "evaluate": ("split", *(stage for stage in Recipe.model_fields if stage != "evaluate")),
}


@contextmanager
def guarded(context: Context) -> Iterator[None]:
    """Around a stage's work."""
    for stage in CHECKS.get(context.stage, ()):
        if _is_outdated(replace(context, stage=stage)):
            raise UserError(
                f"The settings or data of '{context.name}' have changed since {stage} read them. "
                f"`cardiopipe run {context.name}` brings every stage up to date."
            )
    before, stamp = _fingerprint(context), _stamp(context)
    yield
    if _fingerprint(replace(context, params=load_params(context.workspace.params))) != before:
        raise UserError(
            f"The settings or data of '{context.name}' changed while {context.stage} was running. "
            "Run it again."
        )
    (context.folder() / STAMP).write_text(stamp)


def is_outdated(workspace: Workspace, study: str, stage: str) -> bool:
    """Whether the stage's result was made from other inputs than the present ones, whatever DVC says."""
    return (workspace.artifacts(study, stage) / STAMP).exists() and _is_outdated(
        Context(workspace, load_params(workspace.params), study, stage)
    )


def _is_outdated(context: Context) -> bool:
    file = context.folder() / STAMP
    return file.exists() and file.read_text() != _stamp(context)


def _tables(context: Context) -> list[Path]:
    """What a user can edit of a stage's files. A known cohort's originals are held to their checksums."""
    if context.stage != "ingest":
        return []
    workspace, study = context.workspace, context.study
    files = [
        workspace.root / study.source,
        workspace.schema(study.cohort),
        *sorted(workspace.external(context.name).glob("[!.]*")),
        *sorted(workspace.accepted(context.name).glob("[!.]*.parquet")),
    ]
    return [file for file in files if file.is_file()]


def _fingerprint(context: Context) -> object:
    """Settings are read once, so an edit that is undone does no harm. A file may be read in between."""
    params = context.params
    settings = params.seed, params.split, params.gate, params.predict, params.monitor
    # Unlike the time of modification, that of the last change cannot be set back by a copy.
    changes = [(file, file.stat().st_ino, file.stat().st_ctime_ns) for file in _tables(context)]
    return settings, context.study, context.recipe, changes


def _stamp(context: Context) -> str:
    """Of nothing that the stage does not list in `dvc.yaml`, or a cached result would seem outdated."""
    params, study = context.params, context.study
    made_from = {
        "ingest": [study.cohort, study.source, study.external, *map(checksum, _tables(context))],
        # Only its radio network is random. A later stage's seed is stamped on the split that it reads.
        "prepare": [context.recipe.prepare, context.recipe.prepare.network and params.seed],
        "split": [params.seed, params.split],
        "evaluate": [context.recipe.evaluate, params.predict, params.gate.provisional],
        "register": params.gate,
        "monitor": params.monitor,
    }.get(context.stage, dict(context.recipe).get(context.stage))
    text = json.dumps(made_from, default=to_jsonable_python, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()
