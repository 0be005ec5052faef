"""The one Optuna sampler that carries every optimizer."""

import threading
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from optuna import Study
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler
from optuna.trial import FrozenTrial

from cardiopipe.samplers.history import History
from cardiopipe.samplers.swarm import HIGH, LOW, Mode, SamplerError, Swarm, check_settings


class SwarmSampler(BaseSampler):
    """Samples each trial from one move of a population optimizer.

    Args:
        seed: Makes the sequence of trials repeatable, across a resume too.
        budget: How many trials the study will have in all, if that is known.
        population: The number of agents, which is the size of a wave.
        mode: "faithful" runs the published equations, which favour the centre of every range.
        space: The parameters, if known beforehand. Others are found as the objective runs.
    """

    optimizer: ClassVar[type[Swarm]]

    def __init__(
        self,
        *,
        seed: int | None = None,
        budget: int | None = None,
        population: int = 10,
        mode: Mode = "unbiased",
        space: Mapping[str, BaseDistribution] | None = None,
    ) -> None:
        check_settings(seed, budget, population, mode)
        self._seed = int(np.random.default_rng().integers(2**63) if seed is None else seed)
        self._budget, self._population, self._mode = budget, population, mode
        self._space = dict(space or {})
        self._history: History | None = None
        self._lock = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        # Optuna's users copy samplers to other processes, where the history is rebuilt from the study.
        return {**self.__dict__, "_history": None, "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _lock=threading.Lock())

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        # Each parameter reads its coordinate of the trial's position when the objective asks for it.
        # That samples conditional parameters jointly too, which Optuna's relative space would leave out.
        self._refuse_several_objectives(study)
        return {}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        return {name: self.sample_independent(study, trial, name, d) for name, d in search_space.items()}

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        with self._lock:
            history = self._history_of(study, trial.number)
            position = history.position(trial.number)
            if position is not None:
                found, value = history.space.decode(position, param_name, param_distribution)
                if found:
                    return value
            # A new parameter, or one whose range now leaves out the proposal.
            share = np.random.default_rng([self._seed, trial.number, *map(ord, param_name)]).random()
            return history.space.draw(param_name, param_distribution, share)

    def left_in_wave(self, study: Study, number: int) -> int:
        """How many more trials can follow this running one before any result is needed."""
        with self._lock:
            history = self._history_of(study, number)
            if history.position(number) is None:
                return -(number + 1) % self._population
            return history.left_in_wave(number)

    def _history_of(self, study: Study, number: int) -> History:
        if self._history is None or not self._history.follows(study, number):
            self._refuse_several_objectives(study)
            self._history = History(study, self._make_swarm, self._space)
        return self._history

    def _make_swarm(self, dimension: int) -> Swarm:
        return self.optimizer(
            [LOW] * dimension,
            [HIGH] * dimension,
            seed=self._seed,
            budget=self._budget,
            population=self._population,
            mode=self._mode,
        )

    def _refuse_several_objectives(self, study: Study) -> None:
        if len(study.directions) > 1:
            raise SamplerError(
                f"{self} optimizes one objective, but the study has {len(study.directions)}. "
                "Combine them into one value, or use Optuna's TPESampler or NSGAIISampler."
            )
