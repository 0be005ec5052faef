"""The upstream results that several stages read."""

from cardiopipe.cohorts.folds import FoldPlan
from cardiopipe.core.cohort import Cohort, Cohorts
from cardiopipe.features.inputs import Design
from cardiopipe.features.menus import Bases, Centres, Encoders, Masks, Menus, Pools
from cardiopipe.stages.context import Context


def read_plan(context: Context) -> tuple[Cohort, FoldPlan]:
    """The labelled rows as models learn from them, and their folds."""
    cohorts = context.read("prepare", Cohorts)
    return (cohorts.own if cohorts.starved else cohorts.arrived).labelled(), context.read("split", FoldPlan)


def read_designs(context: Context) -> list[Design]:
    encoders, centres = context.read("encode", Encoders), context.read("cluster", Centres)
    return [centres.design(encoders, index) for index in range(len(encoders.each))]


def read_menus(context: Context) -> Menus:
    return Menus(
        context.read("encode", Encoders),
        context.read("cluster", Centres),
        context.read("select", Masks),
        context.read("augment", Pools),
        context.read("reduce", Bases),
    )
