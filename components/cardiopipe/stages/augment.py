"""Makes a pool of synthetic rows for each training set, from all but its early-stopping rows."""

from cardiopipe.augment.pools import make_pools
from cardiopipe.features.menus import Pools
from cardiopipe.stages.context import Context
from cardiopipe.stages.reading import read_plan


def run(context: Context) -> None:
    settings = context.recipe.augment
    if settings.use == "never":
        context.write(Pools(use="never"))
        return
    cohort, plan = read_plan(context)
    each = make_pools(plan.training_rows(cohort, with_stop=False), settings, context.params.seed)
    context.write(Pools(use=settings.use, each=each))
