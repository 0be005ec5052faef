"""The search for one network in one outer fold: which fits its trials need, and which trial wins."""

from dataclasses import dataclass, field
from functools import cached_property
from math import ceil, isfinite, sqrt

import numpy as np

from cardiopipe.cohorts.folds import FoldPlan, Outer
from cardiopipe.core.errors import UserError
from cardiopipe.core.recipe import STEPS
from cardiopipe.models.stacking import Request
from cardiopipe.search.candidates import Candidate, Outcome

# The summed loss of a trained network on each fold that it never saw.
Scores = dict[Request, dict[int, float]]

# The share of a search's candidates that go on from the heat to the other inner folds.
ADVANCING = 0.25
# Two networks' losses on n rows differ by chance by about this over √n. A step that throws features away must
# gain that much, or the luckiest of many masks would displace the full set.
CHANCE = 0.25


@dataclass
class Track:
    """It reads only the scores of its own inner folds, so its outer fold has no say in any decision."""

    name: str
    outer: Outer
    plan: FoldPlan
    candidates: list[Candidate] = field(default_factory=list)
    losses: list[float] = field(default_factory=list)
    # The places of the candidates that got no further than the heat. Their losses are estimates.
    dropped: list[int] = field(default_factory=list)
    # The steps that the search may leave out.
    optional: tuple[str, ...] = STEPS

    def heat(self, candidate: Candidate) -> list[tuple[Request, int]]:
        """The fits that every candidate gets. Dense networks are so cheap that these are all of them."""
        fits = self.fits(candidate)
        # The folds on either side of the outer one, whose own heats need the same two training sets.
        return fits if candidate.network.architecture == "dense" or len(fits) < 3 else [fits[0], fits[-1]]

    def fits(self, candidate: Candidate) -> list[tuple[Request, int]]:
        network, choice = candidate.network, candidate.choice
        return [(Request(index, network, choice), fold) for index, fold in self.plan.inner(self.outer)]

    def advancing(self, scores: Scores) -> list[Candidate]:
        """The waiting candidates whose heats are among the best of all so far."""
        heats = [self._loss(self.heat(each), scores) + self._toll(each) for each in self.candidates]
        cut = np.sort(heats)[ceil(ADVANCING * len(heats)) - 1]
        waiting = zip(self.candidates[len(self.losses) :], heats[len(self.losses) :], strict=True)
        return [each for each, heat in waiting if isfinite(heat) and not heat > cut]

    def finish(self, scores: Scores) -> list[float]:
        """Records the waiting candidates' losses, and returns what the sampler is to minimise for each."""
        start, advancing = len(self.losses), self.advancing(scores)
        heats = [self._loss(self.heat(each), scores) for each in self.candidates]
        whole = [each in advancing or self.heat(each) == self.fits(each) for each in self.candidates[start:]]
        for each, finished in zip(self.candidates[start:], whole, strict=True):
            self.losses.append(self._loss(self.fits(each), scores) if finished else np.nan)
        # One that was dropped trails the best by as much as its heat did.
        best = self._best()
        for place, finished in enumerate(whole, start):
            if not finished and best is not None:
                self.losses[place] = self.losses[best] + np.maximum(heats[place] - heats[best], 1e-9)
                self.dropped.append(place)
        return self._costs()[start:]

    def outcome(self) -> Outcome:
        if (best := self._best()) is None:
            raise UserError(f"Every '{self.name}' network diverged. Lower its learning_rate in params.yaml.")
        return Outcome(best=self.candidates[best], best_loss=self.losses[best], losses=np.array(self.losses))

    def _best(self) -> int | None:
        costs = np.array(self._costs())
        costs[self.dropped] = np.nan
        return int(np.nanargmin(costs)) if np.isfinite(costs).any() else None

    def _costs(self) -> list[float]:
        return [loss + self._toll(each) for each, loss in zip(self.candidates, self.losses, strict=False)]

    def _toll(self, candidate: Candidate) -> float:
        taken = [
            bool(getattr(candidate.choice, step)) for step in ("select", "reduce") if step in self.optional
        ]
        return sum(taken) * CHANCE / sqrt(sum(self._sizes.values()))

    @cached_property
    def _sizes(self) -> dict[int, int]:
        return {fold: len(self.plan.inner_rows(index, fold)) for index, fold in self.plan.inner(self.outer)}

    def _loss(self, fits: list[tuple[Request, int]], scores: Scores) -> float:
        return sum(scores[request][fold] for request, fold in fits) / sum(
            self._sizes[fold] for _, fold in fits
        )
