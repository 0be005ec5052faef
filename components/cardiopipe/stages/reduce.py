"""Fits PCA in each training set, for each choice of columns."""

from cardiopipe.features.menus import Bases, Masks, fit_bases
from cardiopipe.stages.context import Context
from cardiopipe.stages.reading import read_designs, read_plan


def run(context: Context) -> None:
    settings, each = context.recipe.reduce, []
    if settings.use != "never":
        cohort, plan = read_plan(context)
        masks, designs = context.read("select", Masks), read_designs(context)
        for index, rows in enumerate(plan.training_rows(cohort)):
            each.append(fit_bases(rows.values, designs[index], masks.options(index), settings.components))
    context.write(Bases(use=settings.use, each=tuple(each)))
