"""What every replication needs: the public cohorts, and an honest study of any of them."""

import logging
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from pydantic import ValidationError

from cardiopipe.cohorts.conform import read_cohort
from cardiopipe.cohorts.known import KNOWN
from cardiopipe.cohorts.sources import read_known
from cardiopipe.core.cohort import Cohort
from cardiopipe.core.errors import UserError
from cardiopipe.core.params import PUBLIC_SOURCE, Params, Study, describe
from cardiopipe.core.recipe import Recipe
from cardiopipe.core.workspace import Workspace
from cardiopipe.evaluation.scores import ModelScores, Scores
from cardiopipe.replication.claims import Figure
from cardiopipe.search.winners import Winners
from cardiopipe.stages.in_process import run_stages

QUICK_ROWS = 6000
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Honest:
    # `model`, each other model by its name in the report, and `NETWORK without STEP`.
    models: dict[str, ModelScores]
    winners: Winners

    @property
    def accuracy(self) -> dict[str, Figure]:
        return {name: self.figure(name, "accuracy") for name in self.models}

    def figure(self, model: str, metric: str) -> Figure:
        return Figure(*(100 * part for part in self.models[model].metrics[metric]))


@dataclass(frozen=True)
class Bench:
    workspace: Workspace
    params: Params
    quick: bool

    @property
    def seed(self) -> int:
        return self.params.seed

    @property
    def public(self) -> Path:
        return self.workspace.root / PUBLIC_SOURCE

    def cohort(self, name: str) -> Cohort:
        known = KNOWN[name]
        cohort = read_cohort(read_known(known, self.public, self.workspace.downloads), known.schema)
        if self.quick and len(cohort) > QUICK_ROWS:
            return cohort.take(
                np.sort(np.random.default_rng(self.seed).permutation(len(cohort))[:QUICK_ROWS])
            )
        return cohort

    def honest(self, recipe: str, cohort: Cohort, **sections: dict[str, Any]) -> Honest:
        """The workspace's recipe, with some settings changed, through the pipeline's own stages."""
        log.info("Honest study: %s on %s", recipe, cohort.about.name)
        tree = self.params.recipes[recipe].model_dump()
        # The papers' threshold.
        tree["train"]["threshold"] = 0.5
        try:
            changed = Recipe.model_validate({name: tree[name] | sections.get(name, {}) for name in tree})
        except ValidationError as error:
            raise UserError(describe(error, f"The {recipe} recipe")) from None
        study = Study(cohort=cohort.about.name, recipe=recipe, source=PUBLIC_SOURCE, external=())
        split = self.params.split.model_copy(update={"search_rows": QUICK_ROWS // 3} if self.quick else {})
        params = self.params.model_copy(
            update={"studies": {recipe: study}, "recipes": {recipe: changed}, "split": split}
        )
        with TemporaryDirectory() as folder:
            context = run_stages(
                Workspace(Path(folder)), params.quickened() if self.quick else params, recipe, cohort
            )
            scores = context.read("evaluate", Scores).own
            winners = context.read("train", Winners)
        models = {"model": scores.model} | scores.others
        models |= {f"{each.network} without {each.step}": each.without_step for each in scores.ablations}
        return Honest(models, winners)
