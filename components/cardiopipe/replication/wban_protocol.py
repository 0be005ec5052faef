"""The body-area network paper's steps on single random splits: channels, deep features, selection, tuning."""

from dataclasses import dataclass
from math import ceil
from typing import Any, NamedTuple, Self

import numpy as np

from cardiopipe.bodynet.simulation import simulate
from cardiopipe.core.cohort import Cohort
from cardiopipe.core.network import Network, checked_space
from cardiopipe.core.recipe import Recipe
from cardiopipe.evaluation.metrics import from_sums, terms
from cardiopipe.features.deep_training import with_deep_features
from cardiopipe.features.encoding import Encoder
from cardiopipe.features.inputs import Design, Inputs
from cardiopipe.models.fitted import FittedNetwork
from cardiopipe.models.logistic import sigmoid
from cardiopipe.models.trainer import Member, Rows, Schedule, train_stack
from cardiopipe.replication.claims import Figure
from cardiopipe.replication.protocol import Split, split
from cardiopipe.search.neighbours import NeighbourScorer
from cardiopipe.search.rounds import Search
from cardiopipe.search.selection import search_masks
from cardiopipe.search.tuning import Space

# The part of the training fraction that judges masks and hidden sizes, and stops training.
VALIDATION = 0.15


class Case(NamedTuple):
    split: Split
    inputs: Inputs


@dataclass(frozen=True)
class SingleSplits:
    recipe: Recipe
    seed: int
    # By optimizer and training fraction: a few splits, each with the features that were selected for it.
    cases: dict[tuple[str, float], list[Case]]
    # The share of readings that each optimizer's channels lost.
    lost: dict[str, float]

    @classmethod
    def prepared(
        cls, cohort: Cohort, recipe: Recipe, wanted: list[tuple[str, float]], *, repeats: int, seed: int
    ) -> Self:
        network, deep = recipe.prepare.network, recipe.encode.deep
        assert network is not None
        assert deep is not None
        arrived = {}
        for sampler in dict(wanted):
            selection = network.selection.model_copy(
                update={"sampler": sampler, "refine": False, "compare": ()}
            )
            values, _ = simulate(cohort, network.model_copy(update={"selection": selection}), seed)
            arrived[sampler] = cohort.model_copy(update={"values": values})
        splits = [
            (
                (sampler, share),
                split(arrived[sampler], share * (1 - VALIDATION), share * VALIDATION, seed + i),
            )
            for sampler, share in dict.fromkeys(wanted)
            for i in range(repeats)
        ]
        training = [each.training for _, each in splits]
        plain = [Encoder.fit(rows.values, rows.about, recipe.encode) for rows in training]
        cases: dict[tuple[str, float], list[Case]] = {}
        for (key, each), encoder in zip(splits, with_deep_features(plain, training, deep, seed), strict=True):
            design, settings = (
                Design(encoder=encoder, centres=None),
                recipe.select.model_copy(update={"sampler": key[0]}),
            )
            scorer = NeighbourScorer(each.training, each.validation, design, settings.error)
            columns = design.columns(False, search_masks(scorer, encoder.outputs, settings, seed)[0])
            cases.setdefault(key, []).append(Case(each, Inputs(design=design, columns=columns, basis=None)))
        lost = {sampler: float(np.isnan(each.values).mean()) for sampler, each in arrived.items()}
        return cls(recipe, seed, cases, lost)

    def scores(self, sampler: str, fraction: float, network: dict[str, Any]) -> dict[str, Figure]:
        """Each metric on the test rows, at a threshold of one half."""
        hits, metrics = [], []
        for case in self.cases[sampler, fraction]:
            test = case.split.test
            risk = sigmoid(self._tuned(case, sampler, Space(checked_space(network))).logits(test.values))
            hits.append((risk >= 0.5) == test.labels)
            metrics.append(
                from_sums({name: cells.sum() for name, cells in terms(test.labels, risk, 0.5).items()})
            )
        # With no patient flagged, precision and MCC are undefined, and count as 0.
        figures = {
            name: Figure.over([float(np.nan_to_num(each[name])) for each in metrics]) for name in metrics[0]
        }
        return figures | {"accuracy": Figure.of_hits(hits)}

    def _tuned(self, case: Case, sampler: str, space: Space) -> FittedNetwork:
        settings = self.recipe.tune.model_copy(update={"sampler": sampler})
        fit, stop = (Rows(case.inputs.transform(rows.values), rows.labels) for rows in case.split[:2])
        search, tried = Search(settings, space.searched, settings.trials, self.seed), {}
        while trials := search.ask():
            for trial in trials:
                network = Network(**space.fixed | trial.params)
                if network not in tried:
                    steps = ceil(len(fit.labels) / network.batch_size)
                    schedule = Schedule(steps, settings.epochs, settings.patience)
                    (tried[network],) = train_stack(
                        [Member(network, fit, stop, self.seed)], schedule, self.seed
                    )
                search.tell(trial, tried[network].stopping_losses.min(initial=np.inf))
        best = min(tried, key=lambda network: tried[network].stopping_losses.min(initial=np.inf))
        return FittedNetwork.single(best, case.inputs, tried[best].weights or {})
