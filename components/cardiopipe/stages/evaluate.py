"""Scores the out-of-fold risks, and writes the report and the model bundle."""

from cardiopipe.cohorts.folds import FoldPlan
from cardiopipe.core.cohort import Cohorts
from cardiopipe.core.evidence import Evidence, Fidelity
from cardiopipe.core.findings import Findings
from cardiopipe.evaluation.scores import score_study
from cardiopipe.evaluation.subgroups import find_subgroups
from cardiopipe.features.profiles import profile_clusters
from cardiopipe.registry.bundle import write_bundle
from cardiopipe.registry.manifest import Reference
from cardiopipe.reporting.material import Material
from cardiopipe.reporting.study import write_report
from cardiopipe.search.candidates import Tuning
from cardiopipe.search.evidence import Results
from cardiopipe.search.winners import Winners
from cardiopipe.stages.context import Context
from cardiopipe.stages.provenance import lineage, record_run
from cardiopipe.stages.reading import read_menus


def run(context: Context) -> None:
    cohorts, findings = context.read("prepare", Cohorts), context.read("validate", Findings)
    cohort, settings = cohorts.own.labelled(), context.recipe.prepare
    fitted = read_menus(context), context.read("tune", Tuning), context.read("train", Winners)
    arrived = cohort if cohorts.received is None else cohorts.arrived.labelled()
    results = Results(arrived, context.read("split", FoldPlan), *fitted, measured=cohort)
    evidence, network, scored_values = _evidence(context, results, cohorts), None, None
    if settings.network or settings.window:
        from cardiopipe.stages.sensed_evidence import SensedStudy

        sensed = SensedStudy(context, results, cohorts)
        evidence, findings, cohort = sensed.evidence(evidence), sensed.findings(findings), sensed.reference
        network, scored_values = sensed.network(evidence.predictions), arrived.values
    scores = score_study(evidence, resamples=context.recipe.evaluate.resamples)
    context.write(scores)
    min_usable = context.params.predict.min_usable
    material = Material(evidence, scores, cohorts, findings, context.recipe, min_usable, network)
    write_report(context.reports, material)
    reference = Reference(cohort=cohort, risk=evidence.predictions.risk, scored_values=scored_values)
    write_bundle(
        context.folder() / "bundle", results.winners.final.served, reference, scores.flat(), evidence.lineage
    )
    record_run(context, cohort, evidence)


def _evidence(context: Context, results: Results, cohorts: Cohorts) -> Evidence:
    seed, menus = context.params.seed, results.menus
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
        subgroups=find_subgroups(results.cohort),
        shuffles=results.shuffles(seed),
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
        lineage=lineage(context),
    )


def _fidelity(context: Context, results: Results) -> Fidelity | None:
    cohort, plan, pools = results.cohort, results.plan, results.menus.pools.each
    if not pools:
        return None
    from cardiopipe.augment.fidelity import score_fidelity, sources

    sets = [(plan.set_without(fold), plan.rows_of(fold)) for fold in range(plan.count)]
    folds = [(sources(cohort, plan.sets[i].fit), pools[i], cohort.take(held_out)) for i, held_out in sets]
    return score_fidelity(folds, context.recipe.augment.method, context.params.seed)


def _notes(context: Context, results: Results) -> tuple[str, ...]:
    baselines = context.recipe.evaluate.baselines
    notes = [f"Holding out {name} would leave too few patients to train on." for name in results.plan.skipped]
    if baselines:
        from cardiopipe.models.classical import MOST_KERNEL_ROWS

        if "svm" in baselines and len(results.cohort) > MOST_KERNEL_ROWS:
            notes.append(f"The kernel SVM was trained on at most {MOST_KERNEL_ROWS:,} rows of each fold.")
    return tuple(notes)
