"""A study's report folder."""

from pathlib import Path

from markupsafe import Markup

from cardiopipe.core.evidence import Evidence
from cardiopipe.core.findings import Findings
from cardiopipe.core.schema import Schema
from cardiopipe.evaluation.scores import ModelScores, Scores
from cardiopipe.reporting import fit_plots, score_plots, wording
from cardiopipe.reporting.files import write_curves, write_metrics, write_predictions
from cardiopipe.reporting.page import render

OURS = "This model"
NETWORK = "network:"


def write_report(
    folder: Path, evidence: Evidence, scores: Scores, schema: Schema, findings: Findings
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_metrics(folder / "metrics.json", scores)
    write_predictions(folder / "predictions.csv", evidence.predictions)
    write_curves(folder / "plots", evidence.predictions)
    others = scores.own.others
    page = render(
        "study.html",
        evidence=evidence,
        scores=scores,
        schema=schema,
        findings=findings,
        words=wording,
        conclusion=wording.conclusion(evidence, scores),
        models=_compared(scores),
        networks={name.removeprefix(NETWORK): others[name] for name in others if name.startswith(NETWORK)},
        plots=_score_plots(evidence, scores) | _fit_plots(evidence),
        most_inputs=fit_plots.MOST_INPUTS,
    )
    (folder / "report.html").write_text(page, encoding="utf-8")


def _compared(scores: Scores) -> dict[str, ModelScores]:
    """The model and its baselines, by the names that a reader sees."""
    others = {name: other for name, other in scores.own.others.items() if not name.startswith(NETWORK)}
    return {OURS: scores.own.model} | {wording.MODELS.get(name, name): others[name] for name in others}


def _score_plots(evidence: Evidence, scores: Scores) -> dict[str, object]:
    own = evidence.predictions
    risks = {OURS: (own.labels, own.risk)} | {
        wording.MODELS[name]: (own.labels, own.others[name])
        for name in ("logistic", "boosted")
        if name in own.others
    }
    plots: dict[str, object] = {
        "roc": score_plots.roc(risks),
        "precision_recall": score_plots.precision_recall(risks, scores.own.events / scores.own.patients),
        "calibration": score_plots.calibration([own]),
        "confusion": score_plots.confusion(scores.own.model.counts),
    }
    external = {name: c for name, c in evidence.external.items() if scores.external[name].model.auc.defined}
    if external:
        cohorts = {"Own cohort, out of fold": own} | external
        plots["external_roc"] = score_plots.roc({name: (c.labels, c.risk) for name, c in cohorts.items()})
        plots["external_calibration"] = score_plots.calibration(cohorts.values())
    if scores.own.ablations:
        rows = [(f"{wording.STEPS[a.step]}, {a.network}", a.change["roc_auc"]) for a in scores.own.ablations]
        plots["ablation"] = score_plots.differences(rows, "AUC with the step, minus AUC without it")
    return plots


def _fit_plots(evidence: Evidence) -> dict[str, object]:
    searches: dict[str, Markup] = {
        network: fit_plots.search_history([s for s in evidence.searches if s.network == network])
        for network in dict.fromkeys(search.network for search in evidence.searches)
    }
    return {
        "searches": searches,
        "learning": [(curve.network, fit_plots.learning_curve(curve)) for curve in evidence.curves],
        "memberships": evidence.memberships and fit_plots.membership_functions(evidence.memberships),
    }
