"""Plans the hold-out."""

from cardiopipe.core.cohort import Cohorts
from cardiopipe.imaging.plan import plan_hold_out
from cardiopipe.stages.context import Context


def run(context: Context) -> None:
    cohort = context.read("prepare", Cohorts).own.labelled()
    context.write(plan_hold_out(cohort, context.params.split, context.params.seed))
