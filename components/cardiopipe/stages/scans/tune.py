"""Searches for PRCNN's channels and units."""

from cardiopipe.cohorts.folds import FoldPlan
from cardiopipe.core.cohort import UNLABELLED, Cohorts
from cardiopipe.imaging.classifier_training import Teacher
from cardiopipe.imaging.plan import HELD_OUT, VALIDATION
from cardiopipe.imaging.results import Prepared
from cardiopipe.stages.context import Context
from cardiopipe.stages.resuming import resumable


def run(context: Context) -> None:
    settings, plan = context.recipe.tune, context.read("split", FoldPlan)
    assert settings.scans
    labels = context.read("prepare", Cohorts).own.labels
    known = labels != UNLABELLED
    features = context.read("prepare", Prepared).own.take(known)
    teacher = Teacher(
        features, labels[known], settings.scans, settings.epochs, settings.patience, context.params.seed
    )
    rows = plan.sets[plan.set_without(HELD_OUT, VALIDATION)]
    with resumable(context, ("prepare", "split")) as journal:
        context.write(teacher.search(settings, rows, plan.rows_of(VALIDATION), journal))
