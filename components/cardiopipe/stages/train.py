"""Fits the fold models and the final model."""

from cardiopipe.search.candidates import Tuning
from cardiopipe.search.refitting import refit
from cardiopipe.stages.context import Context
from cardiopipe.stages.reading import read_menus, read_plan


def run(context: Context) -> None:
    tuning, settings = context.read("tune", Tuning), context.recipe.train
    context.write(refit(*read_plan(context), read_menus(context), tuning, settings, context.params.seed))
