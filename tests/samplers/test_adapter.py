"""The samplers in real Optuna studies."""

import copy
import math
import subprocess
import sys

import numpy as np
import optuna
import pytest
from optuna.distributions import FloatDistribution
from optuna.storages import InMemoryStorage, JournalStorage
from optuna.storages.journal import JournalFileBackend
from optuna.trial import TrialState

from cardiopipe.core.errors import UserError
from cardiopipe.samplers import GWOSampler, HHOSampler


def bowl(trial):
    return (trial.suggest_float("x", -10, 10) - 3) ** 2 + (trial.suggest_float("y", -10, 10) + 6) ** 2


def mixed(trial):
    loss = (math.log10(trial.suggest_float("rate", 1e-6, 1, log=True)) + 4) ** 2
    loss += abs(trial.suggest_float("dropout", 0, 0.9, step=0.1) - 0.3)
    loss += abs(math.log(trial.suggest_int("width", 1, 512, log=True) / 40))
    if trial.suggest_categorical("kind", ["plain", None, "deep"]) == "deep":
        return loss + abs(trial.suggest_int("layers", 2, 20, step=2) - 14) / 10
    return loss + 1


def unruly(trial):
    """It fails, is pruned and returns non-finite values, and its space grows along the way."""
    loss = mixed(trial) + trial.suggest_float("growing", 0, 1 + trial.number // 17)
    if trial.number > 23:
        loss += trial.suggest_float("late", 0, 1)
    if trial.number % 7 == 0:
        raise optuna.TrialPruned
    return {3: math.nan, 5: math.inf}.get(trial.number % 11, loss)


def run(sampler, objective, trials, **settings):
    study = optuna.create_study(sampler=sampler, **settings)
    study.optimize(objective, n_trials=trials)
    return study


def tried(study):
    return [trial.params for trial in study.trials]


def test_a_study_follows_the_optimizer_point_for_point(sampler):
    space = {name: FloatDistribution(-10, 10) for name in "xy"}
    study = run(sampler(seed=3, budget=60, space=space), bowl, 60)
    swarm, points = sampler.optimizer([-10, -10], [10, 10], seed=3, budget=60), []
    while len(points) < 60:
        wave = swarm.ask()
        swarm.tell(((wave - [3, -6]) ** 2).sum(axis=1))
        points += wave.tolist()
    np.testing.assert_allclose([[p["x"], p["y"]] for p in tried(study)], points[:60], atol=1e-9)


def test_a_mixed_conditional_space_is_searched_better_than_at_random(sampler):
    def median(make):
        return np.median([run(make(seed=seed), mixed, 300).best_value for seed in range(3)])

    assert median(sampler) < median(optuna.samplers.RandomSampler)


def test_maximising_mirrors_minimising(sampler):
    upside_down = run(sampler(seed=0), lambda trial: -bowl(trial), 40, direction="maximize")
    assert tried(upside_down) == tried(run(sampler(seed=0), bowl, 40))


@pytest.mark.parametrize("change", [{"seed": 1}, {"budget": 40}, {"population": 5}, {"mode": "faithful"}])
def test_each_argument_counts(change):
    usual = tried(run(HHOSampler(seed=0), bowl, 40))
    assert tried(run(HHOSampler(**{"seed": 0, **change}), bowl, 40)) != usual


def test_without_a_seed_runs_differ():
    assert tried(run(HHOSampler(), bowl, 3)) != tried(run(HHOSampler(), bowl, 3))


def resumed(sampler, open_storage, parts):
    for trials in parts:
        study = run(
            sampler(seed=5), unruly, trials, storage=open_storage(), study_name="s", load_if_exists=True
        )
    return tried(study)


def test_a_resumed_study_repeats_the_uninterrupted_sequence(sampler):
    storage = InMemoryStorage()
    assert resumed(sampler, lambda: storage, [1] * 70) == tried(run(sampler(seed=5), unruly, 70))


@pytest.mark.parametrize("kind", ["journal", "sqlite"])
def test_a_study_resumes_from_a_file(kind, tmp_path):
    def open_storage():
        path = tmp_path / "study"
        return JournalStorage(JournalFileBackend(str(path))) if kind == "journal" else f"sqlite:///{path}"

    assert resumed(HHOSampler, open_storage, [13, 12, 10]) == tried(run(HHOSampler(seed=5), unruly, 35))


def test_a_copied_study_carries_on_alike():
    study = run(HHOSampler(seed=0), bowl, 15)
    twin = copy.deepcopy(study)
    for each in (study, twin):
        each.optimize(bowl, n_trials=20)
    assert tried(twin) == tried(study)


def test_one_sampler_serves_one_study_after_another():
    sampler = HHOSampler(seed=0)
    run(sampler, mixed, 25)
    assert tried(run(sampler, bowl, 25)) == tried(run(HHOSampler(seed=0), bowl, 25))


@pytest.mark.parametrize("how", ["enqueued", "added"])
def test_a_good_trial_from_the_user_leads_the_search(how):
    def needle(trial):
        return min(1, abs(trial.suggest_float("x", 0, 1000) - 777))

    study = optuna.create_study(sampler=GWOSampler(seed=0))
    for x in (776.5, 777.25, 777.75):
        if how == "enqueued":
            study.enqueue_trial({"x": x})
        else:
            space = {"x": FloatDistribution(0, 1000)}
            study.add_trial(optuna.create_trial(params={"x": x}, distributions=space, value=abs(x - 777)))
    study.optimize(needle, n_trials=600)
    assert study.best_value < 0.25


def test_an_enqueued_value_out_of_range_is_survived():
    study = optuna.create_study(sampler=HHOSampler(seed=0))
    study.enqueue_trial({"x": 50})
    with pytest.warns(UserWarning, match="out of range"):
        study.optimize(bowl, n_trials=30)
    assert all(-10 <= params["x"] <= 10 for params in tried(study)[1:])


@pytest.mark.parametrize("how", ["failed", "pruned", "infeasible"])
def test_the_search_keeps_away_from_trials_that_do_not_count(how):
    def objective(trial):
        x = trial.suggest_float("x", -10, 10)
        if how == "infeasible":
            trial.set_constraint("positive", -x)
        elif x < 0 and how == "pruned":
            trial.report(-100, step=0)
            raise optuna.TrialPruned
        elif x < 0:
            return math.nan
        return -100 if x < 0 else (x - 6) ** 2

    study = run(GWOSampler(seed=0), objective, 200)
    assert np.median([params["x"] for params in tried(study)[-50:]]) == pytest.approx(6, abs=0.5)


def test_a_narrowed_range_keeps_what_was_learned():
    study = run(GWOSampler(seed=0), lambda trial: abs(trial.suggest_float("x", 0, 100) - 20), 200)
    study.optimize(lambda trial: abs(trial.suggest_float("x", 10, 60) - 20), n_trials=20)
    assert np.median([params["x"] for params in tried(study)[200:]]) == pytest.approx(20, abs=1)


def test_abandoned_trials_do_not_hold_up_the_search():
    study = optuna.create_study(sampler=GWOSampler(seed=0))
    for _ in range(4):
        bowl(study.ask())
        study.optimize(bowl, n_trials=50)
    assert study.best_value < 0.01


def test_results_that_come_several_waves_late_still_count():
    study = optuna.create_study(sampler=GWOSampler(seed=0))
    for _ in range(16):
        batch = [study.ask() for _ in range(35)]
        for trial, value in reversed([(trial, bowl(trial)) for trial in batch]):
            study.tell(trial, value)
    assert np.median([trial.value for trial in study.trials[-35:]]) < 5


def test_hyperband_brackets_share_one_search():
    study = run(HHOSampler(seed=0), bowl, 30, pruner=optuna.pruners.HyperbandPruner(max_resource=9))
    assert tried(study) == tried(run(HHOSampler(seed=0), bowl, 30))


def test_threads_share_one_search(sampler):
    study = optuna.create_study(sampler=sampler(seed=0))
    study.optimize(bowl, n_trials=300, n_jobs=4)
    assert [trial.state for trial in study.trials] == [TrialState.COMPLETE] * 300
    assert study.best_value < 0.1


WORKER = """
import sys, optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage
from cardiopipe.samplers import GWOSampler

storage = JournalStorage(JournalFileBackend(sys.argv[1]))
study = optuna.load_study(study_name="s", storage=storage, sampler=GWOSampler(seed=0))
print("ready", flush=True)
sys.stdin.read()
study.optimize(lambda t: sum((t.suggest_float(name, -10, 10) - 3) ** 2 for name in "abcd"), n_trials=150)
assert "torch" not in sys.modules
"""


def test_processes_with_one_seed_share_a_search_without_repeating_each_other(tmp_path):
    path = str(tmp_path / "journal")
    study = optuna.create_study(study_name="s", storage=JournalStorage(JournalFileBackend(path)))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    workers = [subprocess.Popen([sys.executable, "-c", WORKER, path], **pipes) for _ in range(2)]
    for worker in workers:
        worker.stdout.readline()
    for worker in workers:
        worker.stdin.close()
    for worker in workers:
        with worker:
            assert worker.wait() == 0
    assert len({tuple(params.values()) for params in tried(study)}) == 300
    assert study.best_value < 0.5


def test_the_sampler_reads_each_trial_once():
    class CountingStorage(InMemoryStorage):
        reads = 0

        def get_trial(self, trial_id):
            self.reads += 1
            return super().get_trial(trial_id)

        def get_all_trials(self, *args, **kwargs):
            trials = super().get_all_trials(*args, **kwargs)
            self.reads += len(trials)
            return trials

    def reads(sampler):
        storage = CountingStorage()
        run(sampler, mixed, 200, storage=storage)
        return storage.reads

    assert reads(HHOSampler(seed=0)) - reads(optuna.samplers.RandomSampler()) == 199


def test_several_objectives_are_refused():
    with pytest.raises(UserError, match="HHOSampler optimizes one objective, but the study has 2"):
        run(HHOSampler(), lambda trial: (bowl(trial), 0), 1, directions=["minimize"] * 2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"mode": "faithfull"}, "Did you mean 'faithful'"),
        ({"population": 3}, "population must be a whole number of at least 4"),
        ({"budget": 0}, "budget must be"),
        ({"budget": 2.5}, "budget must be"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_bad_arguments_are_refused_at_once(settings, message):
    with pytest.raises(UserError, match=message):
        HHOSampler(**settings)
