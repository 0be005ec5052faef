"""Searches for feature masks in each training set."""

from cardiopipe.core.records import Array
from cardiopipe.features.menus import Centres, Masks
from cardiopipe.stages.context import Context
from cardiopipe.stages.reading import read_designs, read_plan


def run(context: Context) -> None:
    use = context.recipe.select.use
    context.write(Masks(use=use, each=() if use == "never" else tuple(_search(context))))


def _search(context: Context) -> list[Array]:
    from cardiopipe.core.parallel import parallel_map
    from cardiopipe.search.selection import MaskScorer, search_masks

    settings, seed = context.recipe.select, context.params.seed
    cohort, plan = read_plan(context)
    # A cluster id that is always there competes with the features; otherwise tuning decides on it.
    with_cluster = context.read("cluster", Centres).use == "always"

    def search(job: tuple) -> Array:
        rows, design = job
        scorer = MaskScorer(rows, design, settings.error, seed)
        return search_masks(scorer, len(design.encoder.features) + with_cluster, settings, seed)

    return parallel_map(search, list(zip(plan.training_rows(cohort), read_designs(context), strict=True)))
