"""A study's figures, by the names of their files."""

from collections.abc import Iterable

from markupsafe import Markup

from cardiopipe.core.evidence import Evidence
from cardiopipe.evaluation.intervals import Estimate
from cardiopipe.evaluation.scores import CohortScores, Scores
from cardiopipe.reporting import fit_plots, score_plots
from cardiopipe.reporting.names import MODELS, OURS, STEPS, held_out_name, subgroup_name

MOST_FEATURES = 20


def score_figures(evidence: Evidence, scores: Scores) -> dict[str, Markup]:
    own = evidence.predictions
    risks = {OURS: (own.labels, own.risk)} | {
        MODELS[name]: (own.labels, own.others[name]) for name in ("logistic", "boosted") if name in own.others
    }
    figures = {
        "roc": score_plots.roc(risks),
        "precision-recall": score_plots.precision_recall(risks, scores.own.events / scores.own.patients),
        "calibration": score_plots.calibration([own]),
        "decision-curve": score_plots.decision_curve(scores.decisions),
        "confusion": score_plots.confusion(scores.own.model.counts),
    }
    external = {name: c for name, c in evidence.external.items() if scores.external[name].model.auc.defined}
    if external:
        cohorts = {"Own cohort, out of fold": own} | external
        figures["external-roc"] = score_plots.roc({name: (c.labels, c.risk) for name, c in cohorts.items()})
        figures["external-calibration"] = score_plots.calibration(cohorts.values())

    def forest(name: str, rows: Iterable[tuple[str, Estimate]], label: str, reference: float = 0) -> None:
        if defined := [row for row in rows if row[1].defined]:
            figures[name] = score_plots.forest(defined, label, reference)

    def aucs(name: str, titles: Iterable[str], cohorts: Iterable[CohortScores]) -> None:
        rows = zip(titles, (cohort.model.auc for cohort in cohorts), strict=True)
        forest(name, rows, "ROC AUC", scores.own.model.auc.value)

    aucs("subgroups", map(subgroup_name, evidence.subgroups), scores.subgroups)
    aucs("held-out", map(held_out_name, evidence.held_out), scores.held_out)
    steps = [(f"{STEPS[row.step]}, {row.network}", row.change["roc_auc"]) for row in scores.own.ablations]
    forest("ablation", steps, "AUC with the step, minus AUC without it")
    forest("importance", list(scores.importance.items())[:MOST_FEATURES], "Fall in AUC when it is shuffled")
    return figures


def searched_networks(evidence: Evidence) -> list[str]:
    return list(dict.fromkeys(search.network for search in evidence.searches))


def fit_figures(evidence: Evidence) -> dict[str, Markup]:
    """A network's figures are numbered, since its name is the user's and may not suit a file."""
    figures = {}
    for number, network in enumerate(searched_networks(evidence), 1):
        searches = [search for search in evidence.searches if search.network == network]
        figures[f"search-{number}"] = fit_plots.search_history(searches)
    for number, curve in enumerate(evidence.curves, 1):
        figures[f"training-{number}"] = fit_plots.learning_curve(curve)
    if evidence.memberships:
        figures["memberships"] = fit_plots.membership_functions(evidence.memberships)
    return figures
