"""Fits K-modes in each training set. It is handed binned features, and never the label."""

import numpy as np

from cardiopipe.features.kmodes import fit_kmodes
from cardiopipe.features.menus import Centres, Encoders
from cardiopipe.stages.context import Context
from cardiopipe.stages.reading import read_plan


def run(context: Context) -> None:
    settings, each = context.recipe.cluster, []
    if settings.use != "never":
        cohort, plan = read_plan(context)
        for rows, encoder in zip(
            plan.training_rows(cohort), context.read("encode", Encoders).each, strict=True
        ):
            rng = np.random.default_rng(context.params.seed)
            each.append(fit_kmodes(encoder.codes(rows.values), settings.clusters, settings.restarts, rng))
    context.write(Centres(use=settings.use, each=tuple(each)))
