"""All that a study's report is made from."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from cardiopipe.core.cohort import Cohort, Cohorts
from cardiopipe.core.evidence import Evidence
from cardiopipe.core.findings import Findings
from cardiopipe.core.recipe import Recipe
from cardiopipe.core.schema import Schema
from cardiopipe.evaluation.scores import Scores

if TYPE_CHECKING:
    from cardiopipe.reporting.network import NetworkReport


@dataclass(frozen=True)
class Material:
    evidence: Evidence
    scores: Scores
    # With their unlabelled rows.
    cohorts: Cohorts
    findings: Findings
    recipe: Recipe
    # The share of its measured features that a row needs, to be given a risk in prediction.
    min_usable: float
    network: "NetworkReport | None" = None

    @property
    def schema(self) -> Schema:
        return self.cohorts.own.about

    @cached_property
    def own(self) -> Cohort:
        return self.cohorts.own.labelled()

    @property
    def folds(self) -> int:
        folds = self.evidence.predictions.folds
        return 0 if folds is None else len(np.unique(folds))

    @property
    def groups(self) -> int:
        return len(np.unique(self.evidence.predictions.groups))

    def withheld(self, cohort: Cohort) -> int:
        """How many of the labelled rows would get no risk in prediction."""
        usable = ~np.isnan(cohort.labelled().values[:, : len(cohort.about.measured)])
        return int((usable.mean(axis=1) < self.min_usable).sum())
