"""Finds the module that runs a stage."""

from importlib import import_module
from importlib.util import find_spec

from cardiopipe.core.errors import UserError
from cardiopipe.core.extras import needing_imaging
from cardiopipe.stages.context import Context


def run(context: Context) -> None:
    for_scans = f"cardiopipe.stages.scans.{context.stage}"
    differs = context.recipe.prepare.scans and find_spec(for_scans)
    if context.stage == "prepare":
        _require_matching_source(context)
    with needing_imaging():
        stage = import_module(for_scans if differs else f"cardiopipe.stages.{context.stage}")
    stage.run(context)


def _require_matching_source(context: Context) -> None:
    """The stages before `prepare` do not rerun when only the study's recipe changes."""
    wanted = "scans" if context.recipe.prepare.scans else "a table"
    if any(context.folder("validate").glob("scansets.*")) != (wanted == "scans"):
        raise UserError(
            f"Recipe '{context.study.recipe}' reads {wanted}, and '{context.name}' has another source. "
            "Correct the study's recipe in params.yaml."
        )
