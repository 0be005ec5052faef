"""Scores the hold-out, and writes the report and the model bundle."""

import numpy as np

from cardiopipe.cohorts.folds import FoldPlan
from cardiopipe.core.cohort import Cohorts
from cardiopipe.core.findings import Findings
from cardiopipe.core.scans import ScanSets
from cardiopipe.evaluation.scores import score_study
from cardiopipe.imaging.backbone import Backbone
from cardiopipe.imaging.evidence import ScanResults
from cardiopipe.imaging.results import Fitted, Prepared, Tuned
from cardiopipe.registry.manifest import Reference
from cardiopipe.registry.scan_bundle import ScanPredictor
from cardiopipe.registry.stored import HELD_OUT_SCANS, SCAN_MODEL, seal_bundle
from cardiopipe.reporting.scan_study import write_scan_report
from cardiopipe.stages.context import Context
from cardiopipe.stages.provenance import lineage, record_run


def run(context: Context) -> None:
    plan, fitted = context.read("split", FoldPlan), context.read("train", Fitted)
    results = ScanResults(
        context.read("prepare", ScanSets),
        context.read("prepare", Cohorts),
        context.read("prepare", Prepared),
        plan,
        context.read("tune", Tuned),
        fitted,
        context.params.seed,
    )
    evidence = results.evidence(
        context.name, context.study.recipe, context.params.gate.provisional, lineage(context)
    )
    scores = score_study(evidence, resamples=context.recipe.evaluate.resamples)
    context.write(scores)
    metrics = write_scan_report(
        context.reports, results, evidence, scores, context.read("validate", Findings)
    )

    # With the patients who have no EF: the gate must know that their masks trained the U-Nets.
    cohort = results.cohorts.own
    risk = np.full(len(cohort), np.nan)
    risk[results.places] = evidence.predictions.risk
    predictor = ScanPredictor(
        about=cohort.about, backbone=context.read("prepare", Backbone), model=fitted.final
    )
    bundle, parts = (
        context.folder() / "bundle",
        {SCAN_MODEL: predictor, HELD_OUT_SCANS: results.held_out.scans},
    )
    seal_bundle(bundle, parts, Reference(cohort=cohort, risk=risk), metrics, evidence.lineage)
    record_run(context, results.held_out.cohort, evidence)
