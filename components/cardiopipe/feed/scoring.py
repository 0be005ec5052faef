"""Scores the risks that were really issued, once their outcomes have come."""

import hashlib

import numpy as np

from cardiopipe.evaluation.intervals import auc_interval
from cardiopipe.feed.ledger import Ledger, Score

# The latest patients, so that old successes do not hide a decline.
PATIENTS = 1_000
RESAMPLES = 500
LEAST_OF_A_CLASS = 5


def score_issued(ledger: Ledger, matured: float, min_rows: int, validated: float | None, now: float) -> None:
    """Enters a score if the patients have changed. `validated` is the low end of the champion's interval."""
    query = (
        "SELECT label, risk FROM patients WHERE risk IS NOT NULL AND start <= ? ORDER BY start DESC LIMIT ?"
    )
    pairs = np.array(sorted(ledger.db.execute(query, (matured, PATIENTS))))
    digest = hashlib.sha256(pairs.tobytes()).hexdigest()
    if not len(pairs) or digest == ledger.note("scored", None):
        return
    labels, risk = pairs[:, 0].astype(np.int8), pairs[:, 1]
    events, brier = int(labels.sum()), float(np.mean((risk - labels) ** 2))
    score = Score(ledger.next_number("scores"), now, len(labels), events, float(risk.sum()), brier)
    score.episode = sum(last.episode for last in ledger.scores("1 ORDER BY number DESC LIMIT 1"))
    if len(labels) >= min_rows and min(events, len(labels) - events) >= LEAST_OF_A_CLASS:
        auc = auc_interval(labels, risk, np.arange(len(labels)), resamples=RESAMPLES, seed=0)
        score.auc, score.low, score.high = auc
        if validated is not None and auc.high < validated:
            score.episode = score.episode or score.number
            message = (
                f"The risks do worse than in validation (AUC of {validated:.3f} or more). {describe(score)}"
            )
            ledger.alert(now, "performance", score.episode, message)
        elif validated is not None and auc.value >= validated:
            score.episode = 0
    ledger.put(score)
    ledger.set_note("scored", digest)


def describe(score: Score) -> str:
    auc = "too few rows for an AUC"
    if score.auc is not None:
        auc = f"AUC {score.auc:.3f} ({score.low:.3f} to {score.high:.3f})"
    return (
        f"Issued risks with an outcome: {score.patients:,}; {auc}; Brier score {score.brier:.3f}; "
        f"events: {score.events:,}, against {score.expected:,.1f} expected."
    )
