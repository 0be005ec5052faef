"""Fits imputation, bins and scaling in each training set."""

from cardiopipe.features.encoding import Encoder
from cardiopipe.features.menus import Encoders
from cardiopipe.stages.context import Context
from cardiopipe.stages.reading import read_plan


def run(context: Context) -> None:
    cohort, plan = read_plan(context)
    each = (
        Encoder.fit(rows.values, rows.about, context.recipe.encode) for rows in plan.training_rows(cohort)
    )
    context.write(Encoders(each=tuple(each)))
