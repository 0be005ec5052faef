"""Searches for feature masks in each training set."""

import numpy as np

from cardiopipe.cohorts.folds import TrainingSet
from cardiopipe.core.records import Array
from cardiopipe.features.inputs import Design
from cardiopipe.features.menus import Centres, Masks
from cardiopipe.stages.context import Context
from cardiopipe.stages.reading import read_designs, read_plan


def run(context: Context) -> None:
    use = context.recipe.select.use
    context.write(Masks(use=use, each=() if use == "never" else tuple(_search(context))))


def _search(context: Context) -> list[Array]:
    from cardiopipe.core.parallel import parallel_map
    from cardiopipe.search.neighbours import NeighbourScorer
    from cardiopipe.search.selection import MaskScorer, search_masks

    settings, seed = context.recipe.select, context.params.seed
    cohort, plan = read_plan(context)
    # A cluster id that is always there competes with the features; otherwise tuning decides on it.
    with_cluster = context.read("cluster", Centres).use == "always"

    def search(job: tuple[TrainingSet, Design]) -> Array:
        training, design = job
        rows = plan.own_rows(cohort, training)
        # The early-stopping rows come last. Deep features have learned the labels of all the others.
        fitting, stopping = map(rows.take, np.split(np.arange(len(rows)), [len(training.fit)]))
        scorer = (
            NeighbourScorer(fitting, stopping, design, settings.error)
            if settings.proxy == "neighbours"
            else MaskScorer(stopping if design.encoder.deep else rows, design, settings.error, seed)
        )
        return search_masks(scorer, design.encoder.outputs + with_cluster, settings, seed)

    designs = read_designs(context)
    # A matrix is made here once, so that each worker inherits what that imports.
    designs[0].matrix(cohort.values[:1])
    return parallel_map(search, list(zip(plan.sets, designs, strict=True)))
