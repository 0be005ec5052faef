"""The echocardiogram paper: PRCNN, a DCNN and three baselines, on images that it does not identify."""

import logging
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from cardiopipe.cohorts.folds import FoldPlan, TrainingSet
from cardiopipe.core.cohort import Cohorts
from cardiopipe.core.params import PUBLIC_SOURCE, Study
from cardiopipe.core.scans import PHANTOM, Scans
from cardiopipe.core.workspace import Workspace
from cardiopipe.evaluation.scores import Scores
from cardiopipe.imaging.classifier_training import KINDS, Teacher
from cardiopipe.imaging.cohort import read_scans
from cardiopipe.imaging.manifest import read_manifest
from cardiopipe.imaging.paper import reported
from cardiopipe.imaging.phantom import phantom_scans
from cardiopipe.imaging.plan import HELD_OUT
from cardiopipe.imaging.results import Prepared, Tuned
from cardiopipe.models.executors import map_stacks
from cardiopipe.replication.bench import Bench
from cardiopipe.replication.claims import Claim, Figure, Ladder, Replication
from cardiopipe.stages.context import Context
from cardiopipe.stages.in_process import run_stages

CITATION = "Balakrishnan and Ambeth Kumar, Diagnostics 2023, doi:10.3390/diagnostics13040775"
UNITS, QUICK_PATIENTS = 200, 80
log = logging.getLogger(__name__)


def replicate_echo(bench: Bench) -> Replication:
    name, scans = _scans(bench)
    log.info("Honest study: echo on %s", name)
    tree = (bench.params.quickened() if bench.quick else bench.params).model_dump()
    tree["studies"] = {"echo": Study(cohort=name, recipe="echo", source=PUBLIC_SOURCE, external=())}
    recipe = tree["recipes"]["echo"]
    recipe["train"]["threshold"] = 0.5
    recipe["tune"]["scans"]["units"] = (
        [UNITS] if bench.quick else sorted({*recipe["tune"]["scans"]["units"], UNITS})
    )
    # The paper has no outlines, and without them no U-Net is trained.
    unoutlined = scans.model_copy(update={"outlined": np.zeros_like(scans.outlined)})
    with TemporaryDirectory() as folder:
        context = run_stages(Workspace(Path(folder)), bench.params.model_validate(tree), "echo", unoutlined)
        others, picked = context.read("evaluate", Scores).own.others, _picked_on_test(context)
        labels = context.read("prepare", Cohorts).own.labels

    def honest(model: str) -> Figure:
        return Figure(*(100 * part for part in others[f"network:{model}"].metrics["accuracy"]))

    claims = [Claim(f"PRCNN, {name}", reported(f"prcnn-{UNITS}")[0], picked["prcnn"], honest("prcnn"))]
    claims += [
        Claim(
            f"{kind.upper()}, {name}", reported(f"{kind}-{UNITS}")[0], picked[kind], honest(f"{kind}-{UNITS}")
        )
        for kind in KINDS[1:]
    ]
    # It has nothing to pick, so its protocol is the honest one.
    claims.append(Claim(f"SVM, {name}", reported("svm")[0], honest("svm"), honest("svm")))
    rungs = [
        ("As published: the epoch, channels and repeat that do best on the test patients", picked["prcnn"]),
        ("Choose them on other patients", honest("prcnn")),
    ]
    remarks = [
        "The data set that the paper cites is a table with no images, so its own scans cannot be used. "
        + (
            "These are simulated ones, which settle no claim: add a study of real scans to use those."
            if name == PHANTOM
            else f"These are the {len(scans):,} patients of {name}."
        )
        + f" The commoner answer is right for {max(labels.mean(), 1 - labels.mean()):.1%} of them.",
        "The reported accuracy of 99.5% is impossible beside a sensitivity of 95% and a specificity of 96%. "
        "The paper gives no result for its DCNN; a study's report has one.",
    ]
    return Replication("echo", CITATION, claims, [Ladder(f"PRCNN on {name}", rungs)], remarks)


def _scans(bench: Bench) -> tuple[str, Scans]:
    """The workspace's first manifest, or else the mirror's, or else the phantom."""
    manifests = [
        (study.cohort, bench.workspace.root / study.source)
        for study in bench.params.studies.values()
        if bench.params.recipes[study.recipe].prepare.scans
    ]
    if mirror := os.environ.get("CARDIOPIPE_MIRROR"):
        manifests.append(("CAMUS", Path(mirror) / "echo-images" / "manifest.csv"))
    most = QUICK_PATIENTS if bench.quick else None
    for name, manifest in manifests:
        if manifest.is_file():
            exams = [exam for exam in read_manifest(manifest, training=True) if not np.isnan(exam.ef)]
            return name, read_scans(exams[:most], manifest)
    return PHANTOM, phantom_scans(most) if most else phantom_scans()


def _picked_on_test(context: Context) -> dict[str, Figure]:
    labels, plan = context.read("prepare", Cohorts).own.labels, context.read("split", FoldPlan)
    features, tuned = context.read("prepare", Prepared).own, context.read("tune", Tuned)
    test = plan.rows_of(HELD_OUT)
    rows = TrainingSet(left_out=(), fit=np.flatnonzero(plan.folds != HELD_OUT), stop=test)

    def hits(attempt: tuple[str, int, int]) -> np.ndarray:
        kind, channels, repeat = attempt
        # With no patience, every epoch runs, and the one with the fewest mistakes is kept.
        teacher = Teacher(features, labels, tuned.settings, tuned.epochs, None, context.params.seed + repeat)
        logits = teacher.train(kind, channels, UNITS, rows, 1).logits(teacher.inputs(kind, channels)[test])
        return (logits > 0) == labels[test]

    attempts = [
        (kind, channels, repeat)
        for kind in KINDS
        for channels in range(features.embeddings.shape[3] if kind == "prcnn" else 1)
        for repeat in range(tuned.settings.repeats)
    ]
    found = list(zip(attempts, map_stacks(hits, attempts), strict=True))
    return {
        kind: Figure.of_hits([max((each for key, each in found if key[0] == kind), key=np.sum)])
        for kind in KINDS
    }
