"""What the scores mean, in plain words."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from cardiopipe.core.evidence import Evidence, Fidelity, Predictions
from cardiopipe.core.findings import Finding, Findings
from cardiopipe.core.records import Array
from cardiopipe.evaluation.decisions import Decision
from cardiopipe.evaluation.intervals import Estimate
from cardiopipe.evaluation.scores import CohortScores, Scores
from cardiopipe.reporting.names import STEPS, held_out_name, listed, subgroup_name, threshold
from cardiopipe.reporting.page import counted, interval, number, percent

# Intervals leave out the luck of training, which on a large cohort can exceed them. A step must beat this.
LEAST_WORTH = 0.002
WEAK_AUC = 0.7
GOOD_AUC = 0.8
SUSPECT_AUC = 0.97
# With fewer patients than this in a class, a bootstrap interval is itself unreliable.
FEW = 10
# A mean risk this far from the observed share is worth a reader's attention.
MISCALIBRATED = 0.05
# So are a calibration slope this far from 1, and an intercept this far from 0, whose intervals exclude those.
OFF_SLOPE, OFF_INTERCEPT = 0.2, 0.3
# The findings that bear on whether the scores can be believed, with the words that introduce them.
GRAVE = {
    "simulated": "Simulated data",
    "leak": "Leak check",
    "copy": "Known copy",
    "sample size": "Sample size",
}
# Synthetic rows against held-out patients: the ratio of their distances, and the excess share of copies.
TOO_CLOSE = 0.8
TOO_MANY_COPIES = 0.01


class Statement(NamedTuple):
    text: str
    caution: bool = False


def conclusion(evidence: Evidence, scores: Scores, findings: Findings) -> list[Statement]:
    """The first statement is the headline."""
    own = scores.own
    statements = [_headline(own.model.auc)]
    if evidence.provisional:
        text = "This result is provisional: the run was quick or had settings overridden. Do not quote it."
        statements.append(Statement(text, caution=True))
    statements += _grave(findings, evidence)
    if own.model.auc.defined:
        statements += [
            _discrimination(own, evidence.predictions),
            _at_threshold(own, evidence.predictions.threshold),
        ]
        statements += [_calibration(own), _benefit(scores.decisions)]
        if own.model.over_logistic:
            statements.append(_against_logistic(own.model.over_logistic))
        simulated = any(each.check == "simulated" for each in findings.findings)
        if own.model.auc.value >= SUSPECT_AUC and not simulated:
            text = "Clinical data seldom gives so high a score. Check that no feature gives the outcome away."
            statements.append(Statement(text, caution=True))
    if doubt := _too_few(own).strip():
        statements.append(Statement(doubt, caution=True))
    lower = [
        f"{subgroup_name(group)} ({number(scored.model.auc.value)})"
        for group, scored in zip(evidence.subgroups, scores.subgroups, strict=True)
        if scored.model.auc.high < own.model.auc.low
    ]
    if lower:
        statements.append(Statement(f"Its AUC is clearly lower within {listed(lower, 'and')}."))
    if own.ablations:
        statements.append(_steps(own))
    for part, cohort in zip(evidence.held_out, scores.held_out, strict=True):
        statements.append(_elsewhere(f"With {held_out_name(part)} held out", cohort, part.predictions, own))
    for name, cohort in scores.external.items():
        statements.append(_elsewhere(f"In the external cohort {name}", cohort, evidence.external[name], own))
    if not scores.external:
        statements.append(Statement("It has not been tested on an external cohort."))
    return statements


def step_worth(change: Estimate) -> str:
    if abs(change.value) < LEAST_WORTH:
        return "Nothing"
    if change.low > 0:
        return "Helped"
    return "Hurt" if change.high < 0 else "Nothing"


def over_folds(figures: Array) -> tuple[float, float, float]:
    """The mean, lowest and highest, over the folds that define the figure."""
    known = figures[np.isfinite(figures)]
    return (known.mean(), known.min(), known.max()) if len(known) else (np.nan, np.nan, np.nan)


def privacy(fidelity: Fidelity) -> Statement:
    distance, usual = over_folds(fidelity.synthetic_distance)[0], over_folds(fidelity.held_out_distance)[0]
    copies, repeats = over_folds(fidelity.synthetic_copies)[0], over_folds(fidelity.held_out_copies)[0]
    if distance < TOO_CLOSE * usual or copies > repeats + TOO_MANY_COPIES:
        text = (
            "These rows sit closer to the training patients than new patients do. Treat them as patient data."
        )
        return Statement(text, caution=True)
    return Statement("These checks show no sign of copying. They do not prove that the rows are anonymous.")


def with_interval(figure: Estimate, signed: bool = False) -> str:
    return f"{number(figure.value, signed=signed)} (95% interval {interval(figure, signed=signed)})"


def _headline(auc: Estimate) -> Statement:
    if not auc.defined:
        return Statement("The model cannot be judged: every patient has the same outcome.", caution=True)
    if auc.low <= 0.5:
        return Statement("The model is weak: on this evidence it is no better than chance.", caution=True)
    if auc.value < WEAK_AUC:
        return Statement(
            "The model is weak: it beats chance, but often ranks patients wrongly.", caution=True
        )
    degree = "moderately good" if auc.value < GOOD_AUC else "good"
    return Statement(f"The model is {degree} at telling patients with the outcome from those without.")


def finding_in_words(finding: Finding) -> str:
    told = finding.action == "kept" or finding.action in finding.message
    return finding.message if told else f"{finding.message} Action: {finding.action}."


def _grave(findings: Findings, evidence: Evidence) -> list[Statement]:
    statements = []
    for each in findings.findings:
        if each.check in GRAVE:
            place = f" ({each.cohort})" if each.cohort in evidence.external else ""
            statements.append(
                Statement(f"{GRAVE[each.check]}{place}: {finding_in_words(each)}", caution=True)
            )
    return statements


def _calibration(own: CohortScores) -> Statement:
    slope, faults = own.calibration.slope, _miscalibration(own)
    if not slope.defined:
        return Statement(faults.strip() or "Its calibration slope cannot be estimated.", caution=True)
    faults += _off_slope(slope)
    opening = faults.strip() or "Its risks show no clear miscalibration."
    figures = f"{number(slope.value, 2)} (95% interval {interval(slope, 2)})"
    return Statement(f"{opening} The calibration slope is {figures}, where 1 is ideal.", caution=bool(faults))


def _off_slope(slope: Estimate) -> str:
    if slope.high < 1 and slope.value < 1 - OFF_SLOPE:
        return " Its risks are too extreme."
    if slope.low > 1 and slope.value > 1 + OFF_SLOPE:
        return " Its risks stay too close to the average."
    return ""


def _benefit(decisions: Sequence[Decision]) -> Statement:
    """Names the longest unbroken run of thresholds at which the gain's interval is above 0."""
    runs = [list(run) for gains, run in groupby(decisions, lambda each: each.gain.low > 0) if gains]
    best = max(runs, key=lambda run: run[-1].threshold - run[0].threshold, default=[])
    if len(best) < 2:
        text = "Over no range of thresholds does acting on it clearly beat flagging everyone or no one."
        return Statement(text, caution=True)
    return Statement(
        "Acting on it clearly beats flagging everyone or no one at thresholds from "
        f"{threshold(best[0].threshold)} to {threshold(best[-1].threshold)}."
    )


def _size(predictions: Predictions) -> str:
    rows, patients = len(predictions.groups), len(np.unique(predictions.groups))
    return f"{counted(rows, 'row')} of " * (rows != patients) + counted(patients, "patient")


def _discrimination(own: CohortScores, predictions: Predictions) -> Statement:
    repeated = len(np.unique(predictions.groups)) < own.patients
    events = counted(own.events, "row") if repeated else f"{own.events:,} of them"
    return Statement(
        f"On {_size(predictions)}, {events} with the outcome, its AUC is "
        f"{with_interval(own.model.auc)}, where 0.5 is chance and 1 is perfect. "
        "Each patient was scored by a model that had never seen them."
    )


def _at_threshold(own: CohortScores, risk: float) -> Statement:
    metrics = own.model.metrics
    return Statement(
        f"Flagging a risk of {threshold(risk)} or more finds {percent(metrics['sensitivity'].value)} "
        f"of those with the outcome, and wrongly flags {percent(metrics['fpr'].value)} of the rest."
    )


def _against_logistic(gain: Estimate) -> Statement:
    difference = f"the difference in AUC is {with_interval(gain, signed=True)}"
    if gain.low > 0:
        return Statement(f"It is better than logistic regression: {difference}.")
    if gain.high < 0:
        return Statement(f"It is worse than logistic regression: {difference}.", caution=True)
    return Statement(f"On this evidence it is no better than logistic regression: {difference}.")


def _steps(own: CohortScores) -> Statement:
    several = len({row.network for row in own.ablations}) > 1
    by_worth: dict[str, list[str]] = {}
    for row in own.ablations:
        step = f"{STEPS[row.step]} ({row.network})" if several else STEPS[row.step]
        by_worth.setdefault(step_worth(row.change["roc_auc"]), []).append(step)
    verbs = {"Helped": "Helped", "Hurt": "Hurt", "Nothing": "Added nothing measurable"}
    found = [f"{verb}: {', '.join(by_worth[worth])}." for worth, verb in verbs.items() if worth in by_worth]
    return Statement(" ".join(["The network was refitted with and without the papers' steps.", *found]))


def _elsewhere(place: str, cohort: CohortScores, predictions: Predictions, own: CohortScores) -> Statement:
    opening, auc = f"{place} ({_size(predictions)})", cohort.model.auc
    if not auc.defined:
        cause = "every patient has the same outcome" if cohort.patients else "no outcome is known"
        return Statement(f"{opening} {cause}, so there is no AUC.")
    shortfall = ""
    if auc.low <= 0.5:
        shortfall = ", no better than chance"
    elif auc.high < own.model.auc.low:
        shortfall = ", clearly lower"
    text = f"{opening} its AUC is {with_interval(auc)}{shortfall}.{_too_few(cohort)}{_miscalibration(cohort)}"
    slope = cohort.calibration.slope
    if fault := _off_slope(slope):
        text += (
            f"{fault} The calibration slope is {number(slope.value, 2)} (95% interval {interval(slope, 2)})."
        )
    return Statement(text, caution=auc.low <= 0.5)


def _too_few(cohort: CohortScores) -> str:
    fewest, side = min((cohort.events, "with"), (cohort.patients - cohort.events, "without"))
    if not 0 < fewest < FEW:
        return ""
    return f" With only {counted(fewest, 'patient')} {side} the outcome, even the interval is unreliable."


def _miscalibration(cohort: CohortScores) -> str:
    observed, predicted = cohort.events / cohort.patients, cohort.mean_risk
    two_errors = 2 * (predicted * (1 - predicted) / cohort.patients) ** 0.5
    # For a rare outcome, a risk that is twice too high is still within a few points.
    intercept = cohort.calibration.intercept
    off_in_odds = abs(intercept.value) > OFF_INTERCEPT and intercept.low * intercept.high > 0
    if abs(predicted - observed) <= max(MISCALIBRATED, two_errors) and not off_in_odds:
        return ""
    digits = int(min(observed, predicted) < 0.1)
    return (
        f" Its risks are too {'high' if predicted > observed else 'low'}: "
        f"{percent(predicted, digits)} on average, where {percent(observed, digits)} had the outcome."
    )
