"""Tables of how well the model did."""

from collections.abc import Sequence

from cardiopipe.core.evidence import Evidence
from cardiopipe.evaluation.decisions import Decision
from cardiopipe.evaluation.scores import COMPARED, CohortScores, ModelScores, Scores
from cardiopipe.reporting.names import METRICS, MODELS, NETWORK, OURS, STEPS, held_out_name, subgroup_name
from cardiopipe.reporting.table import Cell, Ranged, Table, Text, share, signed
from cardiopipe.reporting.wording import step_worth

ROUND_THRESHOLDS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.15, *(n / 10 for n in range(1, 10)))
MOST_THRESHOLDS = 11
_MAIN = (OURS, MODELS["logistic"], MODELS["boosted"])


def score_tables(evidence: Evidence, scores: Scores) -> dict[str, Table]:
    own = scores.own
    models = {OURS: own.model} | {
        MODELS.get(name, name): other for name, other in own.others.items() if not name.startswith(NETWORK)
    }
    round_ones = [each for each in scores.decisions if each.threshold in ROUND_THRESHOLDS]
    telling = [each for each in round_ones if each.flagged.value < 1]
    return {
        "discrimination": Table(
            ("Model", METRICS["roc_auc"], METRICS["pr_auc"]),
            [(name, model.auc, model.metrics["pr_auc"]) for name, model in models.items() if name in _MAIN],
            ours=1,
        ),
        "calibration": _calibration(own),
        "decision-curve": _decision_curve(scores.decisions),
        "thresholds": _thresholds((telling or round_ones)[-MOST_THRESHOLDS:]),
        "subgroups": _by_row("Subgroup", list(map(subgroup_name, evidence.subgroups)), scores.subgroups),
        "external": _external(scores.external),
        "held-out": _held_out(evidence, scores),
        "comparison": _comparison(own),
        "scores": _every_score(models),
        "networks": _networks(own),
        "ablation": _ablation(own),
        "importance": Table(
            ("Feature", "Fall in AUC"), [(name, signed(fall)) for name, fall in scores.importance.items()]
        ),
    }


def _calibration_cells(cohort: CohortScores) -> dict[str, Cell]:
    found = cohort.calibration
    return {
        "Observed share": share(found.observed),
        "Mean risk": share(found.predicted),
        "Calibration intercept": signed(found.intercept, 2),
        "Calibration slope": Ranged(found.slope, digits=2),
    }


def _calibration(own: CohortScores) -> Table:
    cells = _calibration_cells(own) | {METRICS["brier"]: own.model.metrics["brier"]}
    ideals = ("", "as observed", "0", "1", "0")
    rows = [(*pair, ideal) for pair, ideal in zip(cells.items(), ideals, strict=True)]
    return Table(("Measure", OURS, "Ideal"), rows, ours=1)


def _decision_curve(decisions: Sequence[Decision]) -> Table:
    rows = [
        (f"{each.threshold:g}", each.benefit, each.logistic_benefit, each.flag_all_benefit, each.gain)
        for each in decisions
    ]
    return Table(("Threshold", OURS, MODELS["logistic"], "Flag everyone", "Gain"), rows)


def _thresholds(decisions: Sequence[Decision]) -> Table:
    rows = [
        (
            f"{each.threshold * 100:g}%",
            *map(share, (each.flagged, each.sensitivity, each.specificity, each.precision, each.npv)),
            each.benefit,
            signed(each.gain),
        )
        for each in decisions
    ]
    return Table(
        ("Threshold", "Flagged", "Sensitivity", "Specificity", "PPV", "NPV", "Net benefit", "Gain"), rows
    )


def _summary(cohort: CohortScores) -> dict[str, Cell]:
    cells: dict[str, Cell] = {
        "Patients": cohort.patients,
        "Events": cohort.events,
        "ROC AUC": cohort.model.auc,
    }
    rates = {name.title(): share(cohort.model.metrics[name]) for name in ("sensitivity", "specificity")}
    return cells | _calibration_cells(cohort) | rates


def _by_row(heading: str, names: Sequence[Cell], cohorts: Sequence[CohortScores]) -> Table:
    summaries = list(map(_summary, cohorts))
    rows = [(name, *summary.values()) for name, summary in zip(names, summaries, strict=True)]
    return Table((heading, *(summaries[0] if summaries else ())), rows, ours=3)


def _held_out(evidence: Evidence, scores: Scores) -> Table:
    names = [Text(held_out_name(each), f"trained on {each.trained_on:,}") for each in evidence.held_out]
    table = _by_row("Held out", names, scores.held_out)
    gains = (signed(cohort.model.over_logistic) for cohort in scores.held_out)
    rows = [(*row, gain) for row, gain in zip(table.rows, gains, strict=True)]
    return table._replace(headings=(*table.headings, "AUC over logistic"), rows=rows)


def _external(cohorts: dict[str, CohortScores]) -> Table:
    def column(cohort: CohortScores) -> dict[str, Cell]:
        metrics = cohort.model.metrics
        cells = _summary(cohort)
        cells |= {METRICS[name]: share(metrics[name]) for name in ("precision", "npv", "accuracy")}
        cells[METRICS["brier"]] = metrics["brier"]
        for name in ("network", "logistic", "boosted"):
            cells[f"ROC AUC, {MODELS[name].lower()}"] = (
                cohort.others[name].auc if name in cohort.others else None
            )
        return cells | {"AUC over logistic regression": signed(cohort.model.over_logistic)}

    columns = list(map(column, cohorts.values()))
    rows = [(title, *(each[title] for each in columns)) for title in (columns[0] if columns else ())]
    return Table(("Cohort", *cohorts), rows)


def _comparison(own: CohortScores) -> Table:
    rows = [
        (METRICS[name], own.model.metrics[name], own.others["logistic"].metrics[name], signed(change))
        for name, change in own.against_logistic.items()
    ]
    return Table(("Score", OURS, MODELS["logistic"], "Paired difference"), rows, ours=3)


def _every_score(models: dict[str, ModelScores]) -> Table:
    rows: list[list[Cell]] = [
        [title, *(model.metrics[metric] for model in models.values())] for metric, title in METRICS.items()
    ]
    if models[OURS].over_logistic:
        gains = (
            None if name == MODELS["logistic"] else signed(m.over_logistic) for name, m in models.items()
        )
        rows.insert(1, [Text("AUC over logistic regression", "paired difference"), *gains])
    return Table(("Score", *models), rows, ours=1)


def _networks(own: CohortScores) -> Table:
    metrics = ("accuracy", "sensitivity", "specificity", "f1", "brier")
    rows = [
        (
            name.removeprefix(NETWORK),
            model.auc,
            signed(model.over_logistic),
            *(model.metrics[m] for m in metrics),
        )
        for name, model in own.others.items()
        if name.startswith(NETWORK)
    ]
    return Table(("Network", "ROC AUC", "Over logistic", *(METRICS[metric] for metric in metrics)), rows)


def _ablation(own: CohortScores) -> Table:
    rows = [
        (
            Text(STEPS[row.step], row.network),
            row.with_step.auc,
            row.without_step.auc,
            *(signed(row.change[metric]) for metric in COMPARED[:3]),
            step_worth(row.change["roc_auc"]),
        )
        for row in own.ablations
    ]
    changes = ("AUC change", "Accuracy change", "Brier change ↓")
    return Table(("Step", "AUC with", "AUC without", *changes, "Effect"), rows, ours=3)
