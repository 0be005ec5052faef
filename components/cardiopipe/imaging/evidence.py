"""Scores the hold-out and the external cohorts, and gathers what the report shows."""

from dataclasses import dataclass
from functools import cached_property
from time import perf_counter

import numpy as np

from cardiopipe.cohorts.folds import FoldPlan
from cardiopipe.core.cohort import UNLABELLED, Cohort, Cohorts
from cardiopipe.core.evidence import Evidence, Predictions, Search
from cardiopipe.core.records import Array
from cardiopipe.core.scans import CAVITY, Scans, ScanSets
from cardiopipe.imaging.ejection import dice
from cardiopipe.imaging.features import Features
from cardiopipe.imaging.model import Assessment, EchoModel
from cardiopipe.imaging.plan import HELD_OUT, VALIDATION
from cardiopipe.imaging.results import Fitted, Prepared, Tuned
from cardiopipe.models.baselines import Boosted, Logistic
from cardiopipe.models.logistic import sigmoid


@dataclass(frozen=True)
class Scored:
    """Patients whom a model never saw, and what it made of them."""

    cohort: Cohort
    scans: Scans
    features: Features
    found: Assessment
    seconds: float

    @classmethod
    def by(cls, model: EchoModel, cohort: Cohort, scans: Scans, features: Features, rows: Array) -> "Scored":
        scans, features, start = scans.take(rows), features.take(rows), perf_counter()
        return cls(cohort.take(rows), scans, features, model.assess(scans, features), perf_counter() - start)

    @cached_property
    def dice(self) -> Array:
        """Patients × views × phases, and NaN where there is no mask or no U-Net."""
        overlap = dice(self.found.cavities, self.scans.masks == CAVITY)
        return np.where(self.scans.outlined[:, :, None] & ("unet" in self.found.risks), overlap, np.nan)


@dataclass(frozen=True)
class ScanResults:
    sets: ScanSets
    cohorts: Cohorts
    prepared: Prepared
    plan: FoldPlan
    tuned: Tuned
    fitted: Fitted
    seed: int

    @property
    def places(self) -> Array:
        """The hold-out, among all patients."""
        return np.flatnonzero(self.cohorts.own.labels != UNLABELLED)[self.plan.rows_of(HELD_OUT)]

    @cached_property
    def held_out(self) -> Scored:
        return Scored.by(self.fitted.scored, self.cohorts.own, self.sets.own, self.prepared.own, self.places)

    @cached_property
    def external(self) -> dict[str, Scored]:
        return {
            name: Scored.by(
                self.fitted.final, cohort, self.sets.external[name], self.prepared.external[name], rows
            )
            for name, cohort in self.cohorts.external.items()
            if len(rows := np.flatnonzero(cohort.labels != UNLABELLED))
        }

    def evidence(self, study: str, recipe: str, provisional: bool, lineage: dict[str, str]) -> Evidence:
        model, labelled = self.fitted.scored, self.cohorts.own.labelled()
        training = labelled.take(self.plan.sets[self.plan.set_without(HELD_OUT, VALIDATION)].rows)
        baselines: dict[str, Logistic | Boosted] = {
            "logistic": Logistic.fit(training),
            "boosted": Boosted.fit(training, self.seed),
        }

        def predictions(scored: Scored, more: dict[str, Array]) -> Predictions:
            cohort, found = scored.cohort, scored.found
            others = {"network": found.risk} | {
                name: sigmoid(each.logits(cohort.values)) for name, each in baselines.items()
            }
            return Predictions(
                rows=cohort.rows,
                labels=cohort.labels,
                groups=cohort.groups,
                folds=np.zeros(len(cohort), np.int8) if more else None,
                risk=found.risk,
                threshold=model.threshold,
                extra={"ef": scored.scans.ef} | ({"predicted_ef": found.ef} if model.ventricle else {}),
                others=others | {f"network:{name}": risk for name, risk in (found.risks | more).items()},
            )

        return Evidence(
            study=study,
            recipe=recipe,
            seed=self.seed,
            provisional=provisional,
            unlabelled=len(self.cohorts.own) - len(labelled),
            search_rows=None,
            predictions=predictions(self.held_out, self.fitted.table),
            external={name: predictions(scored, {}) for name, scored in self.external.items()},
            choices=(),
            searches=(Search(network="PRCNN", fold=None, losses=self.tuned.losses),),
            curves=(),
            clusters=(),
            memberships=None,
            fidelity=None,
            notes=(),
            seconds_per_1000_rows=1000 * self.held_out.seconds / len(self.places),
            lineage=lineage,
        )
