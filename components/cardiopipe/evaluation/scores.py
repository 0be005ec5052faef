"""Every score of a study, each with its interval."""

from math import isfinite

import numpy as np

from cardiopipe.core.evidence import Evidence, Predictions
from cardiopipe.core.recipe import Step
from cardiopipe.core.records import Array, Record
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
    others: dict[str, ModelScores]
    ablations: tuple[AblationScores, ...]


class Scores(Record):
    resamples: int
    own: CohortScores
    external: dict[str, CohortScores]

    def flat(self) -> dict[str, float]:
        """The numbers of metrics.json. Undefined ones are left out, since JSON has no NaN."""
        own = self.own
        figures: dict[str, Estimate | float | None] = {"patients": own.patients, "events": own.events}
        figures |= own.model.metrics
        figures |= own.model.counts
        figures["roc_auc_over_logistic"] = own.model.over_logistic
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
    labels, by_fold = predictions.labels, predictions.fold_thresholds
    threshold = predictions.threshold if by_fold is None else by_fold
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
        baseline = predictions.others.get(BASELINE)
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
        others={name: scored(risk) for name, risk in predictions.others.items()},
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


def score_study(evidence: Evidence, *, resamples: int) -> Scores:
    return Scores(
        resamples=resamples,
        own=score_cohort(evidence.predictions, resamples=resamples, seed=evidence.seed),
        external={
            name: score_cohort(predictions, resamples=resamples, seed=evidence.seed)
            for name, predictions in evidence.external.items()
        },
    )
