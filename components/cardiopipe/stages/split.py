"""Plans the folds."""

from cardiopipe.cohorts.folds import plan_folds
from cardiopipe.core.cohort import Cohorts
from cardiopipe.stages.context import Context


def run(context: Context) -> None:
    cohort = context.read("prepare", Cohorts).own.labelled().linkable()
    context.write(plan_folds(cohort, context.params.split, context.params.seed))
