"""Finds the module that runs a stage."""

from importlib import import_module
from importlib.util import find_spec

from cardiopipe.core.extras import needing_imaging
from cardiopipe.stages.context import Context


def run(context: Context) -> None:
    for_scans = f"cardiopipe.stages.scans.{context.stage}"
    differs = context.recipe.prepare.scans and find_spec(for_scans)
    with needing_imaging():
        stage = import_module(for_scans if differs else f"cardiopipe.stages.{context.stage}")
    stage.run(context)
