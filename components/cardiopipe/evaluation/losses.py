"""What lost readings cost the diagnosis: the same patients and models, with more or fewer readings."""

from typing import Self

from cardiopipe.core.evidence import Predictions
from cardiopipe.core.records import Array, Record
from cardiopipe.evaluation.intervals import Bootstrap, Estimate, estimate


class UnderLoss(Record):
    # The share of readings that were lost.
    lost: float
    auc: Estimate
    accuracy: Estimate
    sensitivity: Estimate
    # Its AUC less that with no loss, paired.
    change: Estimate


class LossScores(Record):
    # Readings lost at random, from none upwards.
    curve: tuple[UnderLoss, ...]
    # The simulated network, under each way of choosing channels.
    plans: dict[str, UnderLoss]
    # The AUC on the selected channels less that on random ones, paired.
    won_back: Estimate

    @classmethod
    def of(
        cls,
        own: Predictions,
        curve: list[tuple[float, Array]],
        plans: dict[str, tuple[float, Array]],
        *,
        resamples: int,
        seed: int,
    ) -> Self:
        """Each pair is a share of readings lost, and the out-of-fold risks without them."""
        bootstrap, cases = (
            Bootstrap(own.labels, own.groups, resamples=resamples, seed=seed),
            [*curve, *plans.values()],
        )
        drawn = bootstrap.scores([risk for _, risk in cases], own.thresholds)
        scored = [
            UnderLoss(
                lost=lost,
                auc=bootstrap.auc(each["roc_auc"]),
                accuracy=estimate(each["accuracy"]),
                sensitivity=estimate(each["sensitivity"]),
                change=estimate(each["roc_auc"] - drawn[0]["roc_auc"]),
            )
            for (lost, _), each in zip(cases, drawn, strict=True)
        ]
        areas = {plan: each["roc_auc"] for plan, each in zip(plans, drawn[len(curve) :], strict=True)}
        return cls(
            curve=tuple(scored[: len(curve)]),
            plans=dict(zip(plans, scored[len(curve) :], strict=True)),
            won_back=estimate(areas["selected"] - areas["random"]),
        )
