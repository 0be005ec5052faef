"""Samplers by name, and asking for a whole wave of trials."""

from collections.abc import Mapping

import optuna
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler, RandomSampler, TPESampler

from cardiopipe import samplers
from cardiopipe.core.errors import unknown
from cardiopipe.core.samplers import OPTUNA_CLASSES, SWARM_CLASSES
from cardiopipe.samplers.adapter import SwarmSampler
from cardiopipe.samplers.swarm import Mode, SamplerError, check_settings

# Optuna's own samplers have no waves; this many trials are asked of them at once.
PLAIN_WAVE = 10

SWARM_SAMPLERS: Mapping[str, type[SwarmSampler]] = {
    name: getattr(samplers, export) for name, export in SWARM_CLASSES.items()
}
_OPTUNA_SAMPLERS: Mapping[str, type[TPESampler | RandomSampler]] = {
    name: getattr(optuna.samplers, export) for name, export in OPTUNA_CLASSES.items()
}
SAMPLERS: Mapping[str, type[BaseSampler]] = {**SWARM_SAMPLERS, **_OPTUNA_SAMPLERS}


def make_sampler(
    name: str,
    *,
    seed: int,
    budget: int,
    space: dict[str, BaseDistribution],
    population: int = 10,
    mode: Mode = "unbiased",
) -> BaseSampler:
    """The named sampler. TPE and random search use only the seed."""
    if name not in SAMPLERS:
        raise SamplerError(unknown("sampler", name, SAMPLERS))
    check_settings(seed, budget, population, mode)
    if name in _OPTUNA_SAMPLERS:
        return _OPTUNA_SAMPLERS[name](seed=seed)
    return SWARM_SAMPLERS[name](seed=seed, budget=budget, space=space, population=population, mode=mode)


def ask_generation(study: optuna.Study, space: dict[str, BaseDistribution], limit: int) -> list[optuna.Trial]:
    """The trials that can be evaluated together before any result is needed, at most `limit` of them."""
    if limit < 1:
        raise SamplerError(f"limit must be at least 1, but got {limit!r}.")
    first = study.ask(space)
    sampler = study.sampler
    more = sampler.left_in_wave(study, first.number) if isinstance(sampler, SwarmSampler) else PLAIN_WAVE - 1
    return [first, *(study.ask(space) for _ in range(min(more, limit - 1)))]
