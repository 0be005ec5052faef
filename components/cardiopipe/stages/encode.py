"""Fits imputation, bins, scaling and any deep features in each training set."""

from cardiopipe.features.encoding import Encoder
from cardiopipe.features.menus import Encoders
from cardiopipe.stages.context import Context
from cardiopipe.stages.reading import read_plan


def run(context: Context) -> None:
    (cohort, plan), settings = read_plan(context), context.recipe.encode
    each = [Encoder.fit(rows.values, rows.about, settings) for rows in plan.training_rows(cohort)]
    if settings.deep:
        from cardiopipe.features.deep_training import with_deep_features

        fitting = list(plan.training_rows(cohort, with_stop=False))
        each = with_deep_features(each, fitting, settings.deep, context.params.seed)
    context.write(Encoders(each=tuple(each)))
