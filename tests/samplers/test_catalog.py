import optuna
import pytest
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

from cardiopipe.core.errors import UserError
from cardiopipe.samplers import HHOSampler
from cardiopipe.samplers.catalog import SAMPLERS, ask_generation, make_sampler

SPACE = {
    "rate": FloatDistribution(1e-4, 1, log=True),
    "width": IntDistribution(4, 64),
    "kind": CategoricalDistribution(["a", "b"]),
    "fixed": IntDistribution(3, 3),
}


def study_for(name, space=SPACE, **settings):
    return optuna.create_study(sampler=make_sampler(name, seed=0, budget=55, space=space, **settings))


def finish(study, trial):
    if trial.number % 6 == 0:
        study.tell(trial, state=TrialState.FAIL)
    else:
        study.tell(trial, trial.params["rate"] * trial.params["width"])


def wave_sizes(study, budget, limit=100):
    sizes = []
    while sum(sizes) < budget:
        wave = ask_generation(study, SPACE, min(limit, budget - sum(sizes)))
        sizes.append(len(wave))
        for trial in wave:
            finish(study, trial)
    return sizes


def test_the_names():
    swarms = "hho aoa stork dox idox gwo dragonfly sailfish tunicate sailfish-tunicate"
    assert set(SAMPLERS) == {*swarms.split(), "tpe", "random"}


@pytest.mark.parametrize("name", SAMPLERS)
def test_waves_are_whole_and_repeatable(name):
    studies = study_for(name), study_for(name)
    assert [wave_sizes(study, 55) for study in studies] == [[10, 10, 10, 10, 10, 5]] * 2
    assert [trial.params for trial in studies[0].trials] == [trial.params for trial in studies[1].trials]


def test_asking_in_waves_gives_the_same_trials_as_asking_one_by_one(sampler):
    together, singly = study_for(sampler.optimizer.name), study_for(sampler.optimizer.name)
    wave_sizes(together, 55)
    wave_sizes(singly, 55, limit=1)
    assert [trial.params for trial in together.trials] == [trial.params for trial in singly.trials]


def test_a_wave_cut_short_is_finished_by_the_next_call():
    assert wave_sizes(study_for("hho", population=6), 12, limit=4) == [4, 2, 4, 2]


def test_a_sampler_that_was_not_given_the_space_has_whole_waves_too():
    assert wave_sizes(optuna.create_study(sampler=HHOSampler(seed=0)), 30) == [10, 10, 10]


def test_a_space_with_nothing_to_choose():
    space = {"fixed": SPACE["fixed"]}
    assert [trial.params for trial in ask_generation(study_for("hho", space), space, 2)] == [{"fixed": 3}] * 2


def test_an_unknown_sampler_lists_the_known_ones():
    with pytest.raises(UserError, match=r"Unknown sampler 'hawk'.*aoa.*tpe, random"):
        study_for("hawk")


def test_a_limit_of_zero_starts_no_trial():
    study = study_for("hho")
    with pytest.raises(UserError, match="limit must be at least 1"):
        ask_generation(study, SPACE, 0)
    assert study.trials == []
