"""Searches for the best network of each outer fold and of the final model."""

from cardiopipe.core.suitability import require_suitable
from cardiopipe.search.storage import trial_store
from cardiopipe.search.tuning import tune
from cardiopipe.stages.context import Context
from cardiopipe.stages.reading import read_menus, read_plan
from cardiopipe.stages.resuming import resumable

UPSTREAM = ("prepare", "split", "encode", "cluster", "select", "augment", "reduce")


def run(context: Context) -> None:
    params = context.params
    cohort, plan = read_plan(context)
    # `prepare` checks this too, but does not rerun when only the networks change.
    require_suitable(context.study.recipe, context.recipe, cohort.about)
    with (
        resumable(context, UPSTREAM) as journal,
        trial_store(params.compute.optuna_storage, context.name) as store,
    ):
        context.write(
            tune(cohort, plan, read_menus(context), context.recipe.tune, params.seed, store, journal)
        )
