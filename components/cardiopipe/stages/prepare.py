"""Derives the features that need neither the label nor another patient."""

from cardiopipe.core.cohort import Cohorts
from cardiopipe.core.suitability import require_suitable
from cardiopipe.features.derived import with_derived
from cardiopipe.stages.context import Context


def run(context: Context) -> None:
    cohorts = context.read("validate", Cohorts)
    require_suitable(context.study.recipe, context.recipe, cohorts.own.about)
    if context.recipe.prepare.derive:
        external = {name: with_derived(cohort) for name, cohort in cohorts.external.items()}
        cohorts = Cohorts(own=with_derived(cohorts.own), external=external)
    context.write(cohorts)
