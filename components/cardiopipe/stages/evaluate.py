"""Scores the out-of-fold risks, and writes the report and the model bundle."""

import hashlib
import shutil
from pathlib import Path

from cardiopipe.core.cohort import Cohorts
from cardiopipe.core.evidence import Evidence, Fidelity
from cardiopipe.core.findings import Findings
from cardiopipe.evaluation.scores import score_study
from cardiopipe.features.profiles import profile_clusters
from cardiopipe.registry.bundle import write_bundle
from cardiopipe.registry.manifest import REPORT, Reference
from cardiopipe.reporting.study import write_report
from cardiopipe.search.candidates import Tuning
from cardiopipe.search.evidence import Results
from cardiopipe.search.winners import Winners
from cardiopipe.stages.context import Context
from cardiopipe.stages.reading import read_menus, read_plan


def run(context: Context) -> None:
    cohort, plan = read_plan(context)
    results = Results(
        cohort, plan, read_menus(context), context.read("tune", Tuning), context.read("train", Winners)
    )
    evidence = _evidence(context, results)
    scores = score_study(evidence, resamples=context.recipe.evaluate.resamples)
    context.write(scores)
    write_report(context.reports, evidence, scores, cohort.about, context.read("validate", Findings))
    reference = Reference(cohort=cohort, risk=evidence.predictions.risk)
    write_bundle(
        context.folder() / "bundle", results.winners.final.served, reference, scores.flat(), evidence.lineage
    )
    # Each version keeps its report. `register` publishes it, with the gate's decision.
    shutil.move(context.reports / REPORT, context.folder() / "bundle")


def _evidence(context: Context, results: Results) -> Evidence:
    cohorts, seed, menus = context.read("prepare", Cohorts), context.params.seed, results.menus
    labelled = {name: each.labelled() for name, each in cohorts.external.items()}
    return Evidence(
        study=context.name,
        recipe=context.study.recipe,
        seed=seed,
        provisional=context.params.gate.provisional,
        unlabelled=len(cohorts.own) - len(results.cohort),
        search_rows=results.plan.search_rows,
        predictions=results.out_of_fold(context.recipe.evaluate.baselines, seed),
        external={name: results.external(each) for name, each in labelled.items() if len(each)},
        held_out=results.held_out(),
        choices=results.choices(),
        searches=results.searches(),
        curves=results.winners.curves,
        clusters=profile_clusters(
            results.cohort, menus.centres.design(menus.encoders, results.plan.set_without())
        ),
        memberships=results.memberships(),
        fidelity=_fidelity(context, results),
        notes=_notes(context, results),
        seconds_per_1000_rows=results.seconds_per_1000_rows(),
        lineage=_lineage(context),
    )


def _fidelity(context: Context, results: Results) -> Fidelity | None:
    cohort, plan, pools = results.cohort, results.plan, results.menus.pools.each
    if not pools:
        return None
    from cardiopipe.augment.fidelity import score_fidelity

    sets = [(plan.set_without(fold), plan.rows_of(fold)) for fold in range(plan.count)]
    folds = [(cohort.take(plan.sets[i].fit), pools[i], cohort.take(held_out)) for i, held_out in sets]
    return score_fidelity(folds, context.recipe.augment.method, context.params.seed)


def _notes(context: Context, results: Results) -> tuple[str, ...]:
    baselines = context.recipe.evaluate.baselines
    notes = [f"Holding out {name} would leave too few patients to train on." for name in results.plan.skipped]
    if baselines:
        from cardiopipe.models.classical import MOST_KERNEL_ROWS

        if "svm" in baselines and len(results.cohort) > MOST_KERNEL_ROWS:
            notes.append(f"The kernel SVM was trained on at most {MOST_KERNEL_ROWS:,} rows of each fold.")
        if any("svm" in name for name in baselines):
            notes.append("An SVM's risk is the sigmoid of its margin, so its calibration means little.")
    return tuple(notes)


def _lineage(context: Context) -> dict[str, str]:
    params = context.params
    settings = f"{params.seed}{params.split.model_dump_json()}{context.recipe.model_dump_json()}"
    contents = {
        "data": [file.read_bytes() for file in sorted(context.folder("prepare").iterdir())],
        "parameters": [settings.encode()],
        "code": [file.read_bytes() for file in sorted(Path(__file__).parents[1].rglob("*.py"))],
    }
    return {name: hashlib.sha256(b"".join(parts)).hexdigest() for name, parts in contents.items()}
