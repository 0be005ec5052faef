"""What follows from acting at each threshold. Net benefit is that of Vickers and Elkin (2006)."""

import numpy as np

from cardiopipe.core.records import Array, Record
from cardiopipe.evaluation.intervals import TAIL, Bootstrap, Estimate, estimate, share_estimate
from cardiopipe.evaluation.metrics import ratio

THRESHOLDS = np.concatenate([np.arange(1, 10) / 1000, np.arange(1, 91) / 100])
# Thresholds stop where no more than this share of the patients would be flagged.
_RAREST = 0.005


class Decision(Record):
    """Of flagging every risk at or above the threshold."""

    threshold: float
    flagged: Estimate
    sensitivity: Estimate
    specificity: Estimate
    precision: Estimate
    npv: Estimate
    benefit: Estimate
    logistic_benefit: Estimate | None
    flag_all_benefit: Estimate
    # Net benefit less that of flagging everyone or no one, whichever is better; paired.
    gain: Estimate


def score_decisions(bootstrap: Bootstrap, risk: Array, logistic: Array | None) -> tuple[Decision, ...]:
    thresholds = THRESHOLDS[: max(10, np.searchsorted(THRESHOLDS, np.quantile(risk, 1 - _RAREST)))]
    risks = [risk] if logistic is None else [risk, logistic]
    bins = [np.searchsorted(thresholds, each, side="right") for each in risks]
    # Column k counts the patients who reach k or more of the thresholds, so column 0 is everyone.
    counts = [
        [np.cumsum(tally[:, ::-1], axis=1)[:, ::-1] for tally in pair]
        for pair in bootstrap.tallies(bins, len(thresholds) + 1)
    ]
    events, patients = (tally[:, 0] for tally in counts[0])
    event, unseen = bootstrap.labels == 1, 1 - TAIL ** (1 / bootstrap.size)

    def share(top: Array, bottom: Array, among: Array) -> Estimate:
        draws = ratio(top, bottom)
        return share_estimate(draws, bootstrap.groups_among(among)) if draws[0] in (0, 1) else estimate(draws)

    def decision(column: int, threshold: float) -> Decision:
        odds = threshold / (1 - threshold)

        def benefit(true: Array, flagged: Array) -> Array:
            return (true - (flagged - true) * odds) / patients

        (true, flagged), *others = ([tally[:, column] for tally in pair] for pair in counts)
        cleared, above = patients - events - (flagged - true), bins[0] >= column
        ours, everyone = benefit(true, flagged), benefit(events, patients)
        # An error that no row shows is in no sample either, so its Clopper-Pearson bound stands in.
        false_alarms = unseen * odds * (flagged[0] == true[0])
        misses = unseen * (true[0] == events[0])
        return Decision(
            threshold=threshold,
            flagged=share(flagged, patients, event | ~event),
            sensitivity=share(true, events, event),
            specificity=share(cleared, patients - events, ~event),
            precision=share(true, flagged, above),
            npv=share(cleared, patients - flagged, ~above),
            benefit=_reaching(estimate(ours), false_alarms),
            logistic_benefit=estimate(benefit(*others[0])) if others else None,
            flag_all_benefit=estimate(everyone),
            gain=_reaching(estimate(ours - np.maximum(everyone, 0)), max(false_alarms, misses)),
        )

    return tuple(decision(column, threshold) for column, threshold in enumerate(thresholds.tolist(), 1))


def _reaching(found: Estimate, below: float) -> Estimate:
    return found._replace(low=min(found.low, float(found.value - below)))
