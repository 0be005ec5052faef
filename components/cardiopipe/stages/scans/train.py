"""Fits the U-Nets and the paper's networks, without the hold-out and then with it."""

from cardiopipe.cohorts.folds import FoldPlan
from cardiopipe.core.scans import ScanSets
from cardiopipe.imaging.backbone import Backbone
from cardiopipe.imaging.fitting import fit_models
from cardiopipe.imaging.results import Prepared, Tuned
from cardiopipe.stages.context import Context


def run(context: Context) -> None:
    scans, prepared = context.read("prepare", ScanSets).own, context.read("prepare", Prepared)
    backbone, plan, tuned = (
        context.read("prepare", Backbone),
        context.read("split", FoldPlan),
        context.read("tune", Tuned),
    )
    settings, seed = context.recipe.train, context.params.seed
    context.write(fit_models(scans, prepared.own, backbone, plan, tuned, prepared.settings, settings, seed))
