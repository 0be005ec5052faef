"""Searches for the best network of each outer fold and of the final model."""

from cardiopipe.search.storage import open_store
from cardiopipe.search.tuning import tune
from cardiopipe.stages.context import Context
from cardiopipe.stages.reading import read_menus, read_plan


def run(context: Context) -> None:
    params = context.params
    store = open_store(url, context.name) if (url := params.compute.optuna_storage) else None
    context.write(tune(*read_plan(context), read_menus(context), context.recipe.tune, params.seed, store))
