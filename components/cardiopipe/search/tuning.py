"""Tuning: an Optuna study per network and outer fold, advanced together so that a generation is one batch."""

import logging
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from cardiopipe.cohorts.folds import FoldPlan, Outer
from cardiopipe.core.cohort import Cohort
from cardiopipe.core.errors import UserError
from cardiopipe.core.network import Network, Range
from cardiopipe.core.recipe import TuneSettings
from cardiopipe.core.records import Array
from cardiopipe.features.menus import Choice, Menus
from cardiopipe.models.fitted import FittedNetwork
from cardiopipe.models.logistic import balanced_misses, log_losses, log_odds
from cardiopipe.models.stacking import Request, Stacker
from cardiopipe.search.candidates import Candidate, Outcome, Tuning
from cardiopipe.search.rounds import Search
from cardiopipe.search.storage import TrialStore

log = logging.getLogger(__name__)


class Space:
    """A network's settings and the steps' options, split into what is fixed and what is searched."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self.fixed: dict[str, Any] = {}
        self.searched: dict[str, BaseDistribution] = {}
        for name, value in settings.items():
            if isinstance(value, Range) and Network.model_fields[name].annotation is int:
                self.searched[name] = IntDistribution(
                    int(value.low), int(value.high), value.log, int(value.step or 1)
                )
            elif isinstance(value, Range):
                self.searched[name] = FloatDistribution(value.low, value.high, value.log, value.step)
            elif isinstance(value, list) and len(value) > 1:
                self.searched[name] = CategoricalDistribution(value)
            else:
                self.fixed[name] = value[0] if isinstance(value, list) else value

    def candidate(self, proposed: dict[str, Any], stacker: Stacker) -> Candidate:
        values = self.fixed | proposed
        choice = Choice(**{name: values.pop(name) for name in Choice.model_fields})
        return Candidate(network=stacker.sized(Network(**values)), choice=choice)


@dataclass
class _Track:
    name: str
    outer: Outer
    space: Space
    search: Search
    candidates: list[Candidate] = field(default_factory=list)
    losses: list[float] = field(default_factory=list)

    def outcome(self) -> Outcome:
        if not np.isfinite(self.losses).any():
            raise UserError(f"Every '{self.name}' network diverged. Lower its learning_rate in params.yaml.")
        best = int(np.nanargmin(self.losses))
        return Outcome(best=self.candidates[best], best_loss=self.losses[best], losses=np.array(self.losses))


def tune(
    cohort: Cohort,
    plan: FoldPlan,
    menus: Menus,
    settings: TuneSettings,
    seed: int,
    store: TrialStore | None = None,
) -> Tuning:
    stacker = Stacker(cohort, plan, menus, settings.epochs, settings.patience, seed, plan.search_rows)

    def score(request: Request, model: FittedNetwork | None, _: object) -> dict[int, float]:
        """The summed loss on each fold that the network never saw."""
        index = request.training_set
        prior = log_odds(cohort.labels[plan.sets[index].rows])
        folds = {
            fold: plan.inner_rows(index, fold) for fold in plan.sets[index].left_out if fold < plan.count
        }
        return {
            fold: _summed_loss(
                model.logits(cohort.values[rows]), cohort.labels[rows], settings.objective, prior
            )
            if model
            else np.nan
            for fold, rows in folds.items()
        }

    options = {str(step): values for step, values in menus.options().items()}
    spaces = {name: Space(settings.networks[name] | options) for name in settings.compare}
    if len(spaces) == 1 and not (space := spaces[settings.compare[0]]).searched:
        only = Outcome(best=space.candidate({}, stacker), best_loss=np.nan, losses=np.empty(0))
        outcomes = ({settings.compare[0]: only},) * len(plan.outers)
        return Tuning(epochs=settings.epochs, patience=settings.patience, outcomes=outcomes)

    tracks = []
    for name, space in spaces.items():
        # One seed gives every fold the same first generation, so two folds share each of its networks.
        for outer in plan.outers:
            scope = "final" if outer is None else f"fold-{outer + 1}"
            storage, title = (store.storage, f"{store.prefix}/{name}/{scope}") if store else (None, None)
            search = Search(settings, space.searched, settings.trials, seed, storage, title)
            tracks.append(_Track(name, outer, space, search))

    scored: dict[Request, dict[int, float]] = {}
    while asked := [(track, trial) for track in tracks for trial in track.search.ask()]:
        candidates = [track.space.candidate(trial.params, stacker) for track, trial in asked]
        needs = [
            [(Request(index, each.network, each.choice), fold) for index, fold in plan.inner(track.outer)]
            for (track, _), each in zip(asked, candidates, strict=True)
        ]
        scored |= stacker.train(
            (request for need in needs for request, _ in need if request not in scored), score
        )
        for (track, trial), candidate, need in zip(asked, candidates, needs, strict=True):
            rows = sum(len(plan.inner_rows(request.training_set, fold)) for request, fold in need)
            loss = sum(scored[request][fold] for request, fold in need) / rows
            track.search.tell(trial, loss)
            track.candidates.append(candidate)
            track.losses.append(loss)
        done = sum(len(track.losses) for track in tracks)
        log.info(
            "%d of %d trials, %d networks trained",
            done,
            done + sum(t.search.left for t in tracks),
            len(scored),
        )

    outcomes = tuple({t.name: t.outcome() for t in tracks if t.outer == outer} for outer in plan.outers)
    return Tuning(epochs=settings.epochs, patience=settings.patience, outcomes=outcomes)


def _summed_loss(logits: Array, labels: Array, objective: str, prior: float) -> float:
    if not np.isfinite(logits).all():
        return np.nan
    return float(
        (
            log_losses(logits, labels) if objective == "log-loss" else balanced_misses(logits, labels, prior)
        ).sum()
    )
