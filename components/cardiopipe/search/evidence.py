"""Scores each fold's models on the rows that they never saw, and gathers what the report shows."""

from dataclasses import dataclass
from functools import cached_property
from time import perf_counter

import numpy as np

from cardiopipe.cohorts.folds import FoldPlan, Outer
from cardiopipe.cohorts.keys import sampling_units
from cardiopipe.core.cohort import Cohort
from cardiopipe.core.evidence import Ablation, FoldChoice, HeldOut, Memberships, Predictions, Search, Shuffles
from cardiopipe.core.network import ARCHITECTURES, SHAPE_FIELDS
from cardiopipe.core.parallel import parallel_map
from cardiopipe.core.recipe import Baseline
from cardiopipe.core.records import Array
from cardiopipe.features.menus import Menus
from cardiopipe.models.fuzzy import spreads
from cardiopipe.models.logistic import sigmoid
from cardiopipe.search.candidates import Outcome, Tuning
from cardiopipe.search.importance import shuffle_features
from cardiopipe.search.winners import FoldModels, Winners


@dataclass(frozen=True)
class Results:
    cohort: Cohort
    plan: FoldPlan
    menus: Menus
    tuning: Tuning
    winners: Winners
    # The rows as measured, if `cohort` lacks readings that a network lost.
    measured: Cohort | None = None

    @cached_property
    def units(self) -> Array:
        return _units(self.measured or self.cohort)

    def risks(self, values: Array) -> Array:
        """Out-of-fold risks, for other values of the same rows."""
        risk = np.empty(len(values))
        for fold, models in enumerate(self.winners.folds):
            rows = self.plan.rows_of(fold)
            risk[rows] = models.served.risk(values[rows])
        return risk

    def out_of_fold(self, baselines: tuple[Baseline, ...], seed: int) -> Predictions:
        if baselines:
            from cardiopipe.models.classical import classical_risks
        cohort, plan = self.cohort, self.plan

        def score(fold: int) -> dict[str, Array]:
            models, values = self.winners.folds[fold], cohort.values[plan.rows_of(fold)]
            risks = {"risk": models.served.risk(values)} | _other_risks(models, values)
            training = plan.sets[plan.set_without(fold)]
            for name in baselines:
                risks[name] = classical_risks(
                    name, cohort.take(training.fit), cohort.take(training.stop), values, seed
                )
            for i, pair in enumerate(models.ablations):
                risks[f"with {i}"] = sigmoid(pair.with_step.logits(values))
                risks[f"without {i}"] = sigmoid(pair.without_step.logits(values))
            return risks

        scored = parallel_map(score, range(plan.count))
        place = np.argsort(np.argsort(plan.folds, kind="stable"))
        risks = {name: np.concatenate([each[name] for each in scored])[place] for name in scored[0]}
        ablations = tuple(
            Ablation(
                network=pair.network,
                step=pair.step,
                with_step=risks.pop(f"with {i}"),
                without_step=risks.pop(f"without {i}"),
            )
            for i, pair in enumerate(self.winners.folds[0].ablations)
        )
        return Predictions(
            rows=cohort.rows,
            labels=cohort.labels,
            groups=self.units,
            folds=plan.folds,
            risk=risks.pop("risk"),
            threshold=self.winners.final.served.threshold,
            fold_thresholds=np.array([each.served.threshold for each in self.winners.folds])[plan.folds],
            others=risks,
            ablations=ablations,
        )

    def external(self, cohort: Cohort) -> Predictions:
        return _scored(self.winners.final, cohort, _units(cohort))

    def held_out(self) -> tuple[HeldOut, ...]:
        return tuple(
            HeldOut(
                kind=each.kind,
                name=each.name,
                trained_on=int((~each.barred).sum()),
                predictions=_scored(models, self.cohort.take(each.rows), self.units[each.rows]),
            )
            for each, models in zip(self.plan.holdouts, self.winners.holdouts, strict=True)
        )

    def shuffles(self, seed: int) -> Shuffles:
        models = [fold.served.risk for fold in self.winners.folds]
        return shuffle_features(self.cohort, self.plan.folds, models, seed)

    def _outcomes(self) -> dict[Outer, dict[str, Outcome]]:
        """Of the outer folds and the final model."""
        return dict(enumerate(self.tuning.outcomes[: self.plan.count])) | {None: self.tuning.outcomes[-1]}

    def choices(self) -> tuple[FoldChoice, ...]:
        choices = []
        models = (*self.winners.folds, self.winners.final)
        for (outer, outcomes), fold in zip(self._outcomes().items(), models, strict=True):
            best, inputs = outcomes[fold.winner].best, fold.served.network.inputs
            idle = SHAPE_FIELDS.difference(ARCHITECTURES[best.network.architecture][1])
            names = inputs.design.names(self.cohort.about)
            kept = tuple(names[owner] for owner in np.unique(inputs.design.owners[inputs.columns]))
            pools = self.menus.pools.each
            choices.append(
                FoldChoice(
                    fold=outer,
                    network=fold.winner,
                    settings=best.network.model_dump(exclude=idle),
                    cluster=inputs.design.centres is not None,
                    features=kept if best.choice.select else None,
                    synthetic_ratio=best.choice.augment
                    and best.choice.augment * pools[self.plan.set_without(outer)].per_real_row,
                    components=inputs.width if inputs.basis else None,
                    blend=fold.served.blend.weights,
                )
            )
        return tuple(choices)

    def searches(self) -> tuple[Search, ...]:
        return tuple(
            Search(network=name, fold=outer, losses=outcome.losses)
            for outer, outcomes in self._outcomes().items()
            for name, outcome in outcomes.items()
            if len(outcome.losses) > 1
        )

    def memberships(self) -> Memberships | None:
        for fitted in self.winners.final.networks.values():
            if fitted.network.architecture == "fuzzy":
                return Memberships(
                    inputs=tuple(fitted.inputs.names(self.cohort.about)),
                    centres=fitted.weights["centres"][0],
                    widths=spreads(fitted.tensors())[0].numpy(),
                )
        return None

    def seconds_per_1000_rows(self) -> float:
        values = np.resize(self.cohort.values, (1000, self.cohort.values.shape[1]))
        times = []
        for _ in range(3):
            start = perf_counter()
            self.winners.final.served.risk(values)
            times.append(perf_counter() - start)
        return min(times)


def _units(cohort: Cohort) -> Array:
    return sampling_units(cohort.linkable())


def _scored(models: FoldModels, cohort: Cohort, groups: Array) -> Predictions:
    return Predictions(
        rows=cohort.rows,
        labels=cohort.labels,
        groups=groups,
        risk=models.served.risk(cohort.values),
        threshold=models.served.threshold,
        others=_other_risks(models, cohort.values),
    )


def _other_risks(models: FoldModels, values: Array) -> dict[str, Array]:
    networks = {name: sigmoid(network.logits(values)) for name, network in models.networks.items()}
    risks = {
        "network": networks[models.winner],
        "logistic": sigmoid(models.served.logistic.logits(values)),
        "boosted": sigmoid(models.served.boosted.logits(values)),
    }
    return risks | {f"network:{name}": risk for name, risk in networks.items() if len(networks) > 1}
