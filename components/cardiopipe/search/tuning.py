"""Tuning: an Optuna study per network and outer fold, advanced together so that a generation is one batch."""

import logging
from collections.abc import Iterable
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from cardiopipe.cohorts.folds import FoldPlan
from cardiopipe.core.cohort import Cohort
from cardiopipe.core.network import Network, Range
from cardiopipe.core.recipe import TuneSettings
from cardiopipe.core.records import Array
from cardiopipe.features.menus import Choice, Menus
from cardiopipe.models.fitted import FittedNetwork
from cardiopipe.models.logistic import balanced_misses, log_losses, log_odds
from cardiopipe.models.stacking import Request, Stacker
from cardiopipe.search.candidates import Candidate, Outcome, Tuning
from cardiopipe.search.journal import Journal
from cardiopipe.search.rounds import Search
from cardiopipe.search.storage import TrialStore
from cardiopipe.search.tracks import Scores, Track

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


def tune(
    cohort: Cohort,
    plan: FoldPlan,
    menus: Menus,
    settings: TuneSettings,
    seed: int,
    store: TrialStore | None = None,
    journal: Journal | None = None,
) -> Tuning:
    stacker = Stacker(cohort, plan, menus, settings.epochs, settings.patience, seed, plan.search_rows)

    journal, scores = journal or Journal(), Scores()

    def folds(request: Request) -> list[int]:
        return [fold for fold in plan.sets[request.training_set].left_out if fold < plan.count]

    def score(request: Request, model: FittedNetwork | None, _: object) -> list[float]:
        """The summed loss on each fold that the network never saw."""
        index = request.training_set
        prior = log_odds(cohort.labels[plan.sets[index].rows])
        return [
            _summed_loss(model.logits(cohort.values[rows]), cohort.labels[rows], settings.objective, prior)
            if model
            else np.nan
            for rows in (plan.inner_rows(index, fold) for fold in folds(request))
        ]

    def train(wanted: Iterable[list[tuple[Request, int]]]) -> None:
        new = list(dict.fromkeys(request for fits in wanted for request, _ in fits if request not in scores))
        if new:
            batch = journal.next_batch(lambda: list(map(stacker.train(new, score).__getitem__, new)))
            for request, losses in zip(new, batch, strict=True):
                scores[request] = dict(zip(folds(request), losses, strict=True))

    options = {str(step): values for step, values in menus.options().items()}
    spaces = {name: Space(settings.networks[name] | options) for name in settings.compare}
    if len(spaces) == 1 and not (space := spaces[settings.compare[0]]).searched:
        only = Outcome(best=space.candidate({}, stacker), best_loss=np.nan, losses=np.empty(0))
        outcomes = ({settings.compare[0]: only},) * len(plan.outers)
        return Tuning(epochs=settings.epochs, patience=settings.patience, outcomes=outcomes)

    optional = tuple(step for step, values in options.items() if values[0] == 0 and len(values) > 1)
    searches: list[tuple[Track, Search]] = []
    for name, space in spaces.items():
        # One seed gives every fold the same first generation, so two folds share each of its networks.
        for outer in plan.outers:
            scope = "final" if outer is None else f"fold-{outer + 1}"
            storage, title = (store.storage, f"{store.prefix}/{name}/{scope}") if store else (None, None)
            search = Search(settings, space.searched, settings.trials, seed, storage, title)
            searches.append((Track(name, outer, plan, optional=optional), search))

    tracks = [track for track, _ in searches]
    while asked := [(track, search, trials) for track, search in searches if (trials := search.ask())]:
        for track, _, trials in asked:
            track.candidates += [spaces[track.name].candidate(trial.params, stacker) for trial in trials]
        train(track.heat(each) for track, _, trials in asked for each in track.candidates[-len(trials) :])
        train(track.fits(each) for track, _, _ in asked for each in track.advancing(scores))
        for track, search, trials in asked:
            for trial, cost in zip(trials, track.finish(scores), strict=True):
                search.tell(trial, cost)
        done, left = sum(len(track.losses) for track in tracks), sum(search.left for _, search in searches)
        log.info("%d of %d trials, %d networks trained", done, done + left, len(scores))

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
