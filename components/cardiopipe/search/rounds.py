"""One Optuna study, asked a generation at a time until its budget is spent."""

import math

import optuna
from optuna.distributions import BaseDistribution
from optuna.storages import BaseStorage

from cardiopipe.core.recipe import SearchSettings
from cardiopipe.samplers.catalog import ask_generation, make_sampler


class Search:
    def __init__(
        self,
        settings: SearchSettings,
        space: dict[str, BaseDistribution],
        budget: int,
        seed: int,
        storage: BaseStorage | None = None,
        name: str | None = None,
    ):
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        sampler = make_sampler(
            settings.sampler,
            seed=seed,
            budget=budget,
            space=space,
            population=settings.population,
            mode=settings.mode,
        )
        self.study = optuna.create_study(
            storage=storage, study_name=name, sampler=sampler, direction="minimize"
        )
        self.space, self.left = space, budget if space else 1

    def ask(self) -> list[optuna.Trial]:
        if not self.left:
            return []
        trials = ask_generation(self.study, self.space, self.left) if self.space else [self.study.ask()]
        self.left -= len(trials)
        return trials

    def tell(self, trial: optuna.Trial, loss: float) -> None:
        if math.isfinite(loss):
            self.study.tell(trial, loss)
        else:
            self.study.tell(trial, state=optuna.trial.TrialState.FAIL)
