"""A study's readings as they were measured, before any network or window."""

from cardiopipe.bodynet.vitals import sensed
from cardiopipe.cohorts.series import Windows
from cardiopipe.core.cohort import Cohorts
from cardiopipe.stages.context import Context


def read_readings(context: Context) -> Cohorts:
    cohorts, network = context.read("validate", Cohorts), context.recipe.prepare.network
    if not network:
        return cohorts
    external = {name: sensed(each, network) for name, each in cohorts.external.items()}
    return Cohorts(own=sensed(cohorts.own, network), external=external)


def read_windows(context: Context) -> Windows:
    return Windows.cut(read_readings(context).own, context.recipe.prepare.window)
