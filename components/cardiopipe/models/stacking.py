"""Turns requests for networks into stacks, and trains the stacks on every core."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise
from math import ceil, log2
from typing import NamedTuple, TypeVar

import numpy as np

from cardiopipe.cohorts.folds import FoldPlan
from cardiopipe.core.cohort import Cohort
from cardiopipe.core.network import ARCHITECTURES, Network
from cardiopipe.features.encoding import typical_rows
from cardiopipe.features.inputs import Inputs
from cardiopipe.features.menus import Choice, Menus
from cardiopipe.models.architectures import architecture, structure
from cardiopipe.models.executors import map_stacks
from cardiopipe.models.fitted import FittedNetwork
from cardiopipe.models.flat import Layout
from cardiopipe.models.logistic import TYPICAL_C, fit_logistic, is_small, log_odds, sigmoid, with_intercept
from cardiopipe.models.trainer import Member, Rows, Schedule, Trained, train_stack

Result = TypeVar("Result")

# A stack's limits: its members, the numbers that one step touches, and the cells of its table.
MOST_MEMBERS, STEP_NUMBERS, TABLE_CELLS = 96, 6_000_000, 50_000_000
# On a large cohort batches grow, and an epoch ends before a full pass so that stopping stays prompt.
STEPS_PER_PASS, LARGEST_GROWN_BATCH, STEPS_PER_EPOCH = 256, 512, (6, 64)
WARM_UP_STEPS = 60


class Request(NamedTuple):
    training_set: int
    network: Network
    choice: Choice
    repeat: int = 0


@dataclass(frozen=True)
class Stacker:
    cohort: Cohort
    plan: FoldPlan
    menus: Menus
    epochs: int
    patience: int
    seed: int
    most_rows: int | None = None

    def train(
        self, requests: Iterable[Request], finish: Callable[[Request, FittedNetwork | None, Trained], Result]
    ) -> dict[Request, Result]:
        """What `finish` makes of each trained network, which is None if it diverged."""
        inputs = {each: self.menus.inputs(each.training_set, each.choice) for each in dict.fromkeys(requests)}

        def work(stack: list[Request]) -> list[Result]:
            members = self._members(stack, inputs)
            schedule = self.schedule(members[0].network)
            return [
                finish(each, _fitted(each.network, inputs[each], trained), trained)
                for each, trained in zip(stack, train_stack(members, schedule, self.seed), strict=True)
            ]

        stacks = self._stacks(inputs)
        results = map_stacks(work, stacks)
        return {
            each: result
            for pair in zip(stacks, results, strict=True)
            for each, result in zip(*pair, strict=True)
        }

    def schedule(self, network: Network) -> Schedule:
        steps = int(np.clip(ceil(self._typical_rows() / network.batch_size), *STEPS_PER_EPOCH))
        return Schedule(steps, self.epochs, self.patience, WARM_UP_STEPS // steps)

    def _typical_rows(self) -> int:
        """The same for every training set, so that all can share a stack."""
        return min(
            len(self.cohort) * (self.plan.count - 1) // self.plan.count, self.most_rows or len(self.cohort)
        )

    def sized(self, network: Network) -> Network:
        """With the batch size that it is trained in on this cohort."""

        def power_of_two(size: float) -> int:
            return 2 ** max(0, round(log2(size)))

        grown = min(power_of_two(len(self.cohort) / STEPS_PER_PASS), LARGEST_GROWN_BATCH)
        size = min(max(network.batch_size, grown), max(32, power_of_two(len(self.cohort) / 4)))
        return network.model_copy(update={"batch_size": size})

    def _stacks(self, inputs: dict[Request, Inputs]) -> list[list[Request]]:
        """Requests of one structure, split within the limits; the dearest first, to keep the cores busy."""
        alike = defaultdict(list)
        for request, each in inputs.items():
            alike[structure(self.sized(request.network), each.width)].append(request)
        stacks = []
        for (network, width), requests in alike.items():
            design = architecture(network)
            units = (network.width + network.width2) * (width if design.SEQUENCE else 1) + network.head
            # A recurrent unit keeps the values of its gates too.
            units *= 4 if ARCHITECTURES[network.architecture][0] == "recurrent" else 1
            numbers = 8 * (Layout(design.slots(network, width)).size + network.batch_size * units)
            cells = 3 * self._typical_rows() * width
            room = max(1, min(MOST_MEMBERS, STEP_NUMBERS // numbers, TABLE_CELLS // cells))
            count = ceil(len(requests) / room)
            # Neighbours are one candidate's folds, which stop at about the same epoch.
            cuts = pairwise(len(requests) * i // count for i in range(count + 1))
            stacks += [(numbers * (end - start), requests[start:end]) for start, end in cuts]
        return [stack for _, stack in sorted(stacks, key=lambda pair: -pair[0])]

    def _members(self, stack: list[Request], inputs: dict[Request, Inputs]) -> list[Member]:
        members: list[Member] = []
        rows: dict[tuple[int, Choice, int], tuple[Rows, Rows, float]] = {}
        for request in stack:
            index, network, choice, repeat = request
            if (key := (index, choice, network.linear_prior)) not in rows:
                rows[key] = self._rows(request, inputs[request])
            fit, stop, tilt = rows[key]
            seed = int(np.random.SeedSequence([self.seed, index, repeat]).generate_state(1)[0])
            members.append(Member(self.sized(network), fit, stop, seed, tilt))
        return members

    def _rows(self, request: Request, inputs: Inputs) -> tuple[Rows, Rows, float]:
        """To fit and to stop on, and their tilt: from the training set's own rows and pool, and no others."""
        index, network, choice, _ = request
        training = self.plan.sets[index]
        real, stop = self.cohort.take(training.fit[: self.most_rows]), self.cohort.take(training.stop)
        typical = typical_rows(real.values, real.about, inputs.design.encoder.settings.trim)
        kept = real if typical.all() else real.take(np.flatnonzero(typical))
        fit = Rows(inputs.transform(kept.values), kept.labels)
        if network.linear_prior and is_small(fit.inputs):
            fit = _softened(fit, network.linear_prior / (network.linear_prior + len(kept)))
        if choice.augment and len((pool := self.menus.pools.each[index]).labels):
            drawn = np.arange(round(choice.augment * pool.per_real_row * len(kept))) % len(pool.labels)
            synthetic = inputs.transform(pool.values[: len(drawn)])[drawn] if len(drawn) else fit.inputs[:0]
            fit = Rows(np.vstack([fit.inputs, synthetic]), np.concatenate([fit.labels, pool.labels[drawn]]))
        tilt = log_odds(fit.labels) - log_odds(kept.labels)
        return fit, Rows(inputs.transform(stop.values), stop.labels), tilt


def _softened(rows: Rows, share: float) -> Rows:
    """Distillation (Hinton et al., 2015). The labels keep their mean, as the regression has an intercept."""
    matrix = with_intercept(rows.inputs)
    (coefficients,) = fit_logistic(matrix, rows.labels, np.full((1, len(matrix)), TYPICAL_C), tolerance=1e-2)
    return Rows(rows.inputs, (1 - share) * rows.labels + share * sigmoid(matrix @ coefficients))


def _fitted(network: Network, inputs: Inputs, trained: Trained) -> FittedNetwork | None:
    return None if trained.weights is None else FittedNetwork.single(network, inputs, trained.weights)
