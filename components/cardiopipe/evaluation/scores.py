"""Every score of a study, each with its interval."""

from math import isfinite

import numpy as np

from cardiopipe.core.evidence import Evidence, Predictions, Shuffles
from cardiopipe.core.recipe import Step
from cardiopipe.core.records import Array, Record
from cardiopipe.evaluation.calibration import Calibration, score_calibration
from cardiopipe.evaluation.decisions import Decision, score_decisions
from cardiopipe.evaluation.intervals import Bootstrap, Estimate, estimate, share_estimate
from cardiopipe.evaluation.metrics import CELLS, SHARES, terms

BASELINE = "logistic"
COMPARED = ("roc_auc", "accuracy", "brier", "log_loss")


class ModelScores(Record):
    metrics: dict[str, Estimate]
    # tp, fp, tn and fn.
    counts: dict[str, int]
    # Its AUC less logistic regression's, paired. None for a cohort without that baseline.
    over_logistic: Estimate | None

    @property
    def auc(self) -> Estimate:
        return self.metrics["roc_auc"]


class AblationScores(Record):
    network: str
    step: Step
    with_step: ModelScores
    without_step: ModelScores
    # For each of COMPARED: with the step less without it, paired.
    change: dict[str, Estimate]


class CohortScores(Record):
    patients: int
    events: int
    mean_risk: float
    model: ModelScores
    calibration: Calibration
    others: dict[str, ModelScores]
    # For each of COMPARED: the model less logistic regression, paired.
    against_logistic: dict[str, Estimate]
    ablations: tuple[AblationScores, ...]


class Scores(Record):
    resamples: int
    own: CohortScores
    external: dict[str, CohortScores]
    # These two are in the order of the evidence's.
    held_out: tuple[CohortScores, ...]
    subgroups: tuple[CohortScores, ...]
    decisions: tuple[Decision, ...]
    # The fall in AUC when each feature is shuffled, from the largest down.
    importance: dict[str, Estimate]

    def flat(self) -> dict[str, float]:
        """The numbers of metrics.json. Undefined ones are left out, since JSON has no NaN."""
        own = self.own
        figures: dict[str, Estimate | float | None] = {"patients": own.patients, "events": own.events}
        figures |= own.model.metrics
        figures |= own.model.counts
        figures["roc_auc_over_logistic"] = own.model.over_logistic
        figures["calibration_intercept"] = own.calibration.intercept
        figures["calibration_slope"] = own.calibration.slope
        figures |= {f"{name.replace(':', '_')}_roc_auc": other.auc for name, other in own.others.items()}
        figures |= {f"external_{name}_roc_auc": cohort.model.auc for name, cohort in self.external.items()}
        numbers: dict[str, float] = {}
        for name, figure in figures.items():
            if isinstance(figure, Estimate):
                numbers |= {name: figure.value, f"{name}_low": figure.low, f"{name}_high": figure.high}
            elif figure is not None:
                numbers[name] = figure
        return {name: number for name, number in numbers.items() if isfinite(number)}


def score_cohort(predictions: Predictions, *, resamples: int, seed: int) -> CohortScores:
    labels, threshold, baseline = predictions.labels, predictions.thresholds, predictions.others.get(BASELINE)
    bootstrap = Bootstrap(labels, predictions.groups, resamples=resamples, seed=seed)
    risks = [predictions.risk, *predictions.others.values()]
    risks += [risk for pair in predictions.ablations for risk in (pair.with_step, pair.without_step)]
    # The same risks often appear several times: as the model, the network, and a side of each ablation.
    distinct = {risk.tobytes(): risk for risk in risks}
    drawn = dict(zip(distinct, bootstrap.scores(list(distinct.values()), threshold), strict=True))

    def change(risk: Array, other: Array, metric: str) -> Estimate:
        return estimate(drawn[risk.tobytes()][metric] - drawn[other.tobytes()][metric])

    def scored(risk: Array) -> ModelScores:
        draws, cells = drawn[risk.tobytes()], terms(labels, risk, threshold)
        metrics = {name: estimate(values) for name, values in draws.items()}
        metrics["roc_auc"] = bootstrap.auc(draws["roc_auc"])
        for name, (top, rest) in SHARES.items():
            trials = bootstrap.groups_among(np.any([cells[cell] for cell in top + rest], axis=0))
            metrics[name] = share_estimate(draws[name], trials)
        return ModelScores(
            metrics=metrics,
            counts={cell: int(cells[cell].sum()) for cell in CELLS},
            over_logistic=None if baseline is None else change(risk, baseline, "roc_auc"),
        )

    return CohortScores(
        patients=len(labels),
        events=int(labels.sum()),
        mean_risk=float(predictions.risk.mean()) if len(labels) else np.nan,
        model=scored(predictions.risk),
        calibration=score_calibration(bootstrap, predictions.risk),
        others={name: scored(risk) for name, risk in predictions.others.items()},
        against_logistic={}
        if baseline is None
        else {metric: change(predictions.risk, baseline, metric) for metric in COMPARED},
        ablations=tuple(
            AblationScores(
                network=pair.network,
                step=pair.step,
                with_step=scored(pair.with_step),
                without_step=scored(pair.without_step),
                change={metric: change(pair.with_step, pair.without_step, metric) for metric in COMPARED},
            )
            for pair in predictions.ablations
        ),
    )


def score_importance(
    own: Predictions, shuffles: Shuffles, *, resamples: int, seed: int
) -> dict[str, Estimate]:
    places = shuffles.places
    bootstrap = Bootstrap(own.labels[places], own.groups[places], resamples=resamples, seed=seed)
    intact, *shuffled = bootstrap.areas([own.risk[places], *shuffles.risks.values()])
    falls = [estimate(intact["roc_auc"] - each["roc_auc"]) for each in shuffled]
    return dict(sorted(zip(shuffles.risks, falls, strict=True), key=lambda item: -item[1].value))


def score_study(evidence: Evidence, *, resamples: int) -> Scores:
    own, shuffles, seed = evidence.predictions, evidence.shuffles, evidence.seed

    def scored(predictions: Predictions) -> CohortScores:
        return score_cohort(predictions, resamples=resamples, seed=seed)

    bootstrap = Bootstrap(own.labels, own.groups, resamples=resamples, seed=seed)
    return Scores(
        resamples=resamples,
        own=scored(own),
        external={name: scored(predictions) for name, predictions in evidence.external.items()},
        held_out=tuple(scored(each.predictions) for each in evidence.held_out),
        subgroups=tuple(scored(_among(own, each.members)) for each in evidence.subgroups),
        decisions=score_decisions(bootstrap, own.risk, own.others.get(BASELINE)),
        importance=score_importance(own, shuffles, resamples=resamples, seed=seed) if shuffles else {},
    )


def _among(own: Predictions, members: Array) -> Predictions:
    """The model's own risks for some of the patients."""
    columns = {name: part[members] for name, part in own if isinstance(part, np.ndarray)}
    return own.model_copy(update=columns | {"others": {}, "ablations": ()})
