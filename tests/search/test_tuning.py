import signal
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pytest

from cardiopipe.cohorts.folds import plan_folds
from cardiopipe.core.errors import UserError
from cardiopipe.core.network import Network
from cardiopipe.core.params import SplitSettings
from cardiopipe.features.menus import Choice
from cardiopipe.models.stacking import Stacker
from cardiopipe.search.candidates import Candidate, Tuning
from cardiopipe.search.tracks import Track
from tests.planted import CHECKOUT, STAGES, clinic, params_for, run_stages
from tests.postgres import postgres

SMALL = {f"{step}.use": "never" for step in ("cluster", "select", "augment", "reduce")}
SMALL |= {"tune.population": 4, "tune.trials": 12, "tune.epochs": 2}
UP_TO_TUNE = STAGES[: STAGES.index("tune") + 1]


def tuned(folder, changes=(), cohort=None):
    context = run_stages(folder, params_for("auto", SMALL | dict(changes)), cohort or clinic(120), UP_TO_TUNE)
    return context.read("tune", Tuning), (context.folder() / "tuning.safetensors").read_bytes()


def before_each_batch(patch, action):
    """Calls `action` with the number of each batch of networks, and returns the list of their requests."""
    train, batches = Stacker.train, []

    def watched(stacker, requests, finish):
        action(len(batches))
        batches.append(requests)
        return train(stacker, requests, finish)

    patch.setattr(Stacker, "train", watched)
    return batches


def stopped_at_the_third_batch(folder):
    def stop(batch):
        if batch == 2:
            raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        before_each_batch(patch, stop)
        tuned(folder)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        batches = before_each_batch(patch, lambda _: None)
        return tuned(tmp_path_factory.mktemp("undisturbed"))[1], batches


def test_a_killed_search_resumes_and_ends_as_if_undisturbed(tmp_path, monkeypatch, undisturbed):
    script = (
        "import os, pathlib, sys, pytest; from tests.search.test_tuning import before_each_batch, tuned;"
        "before_each_batch(pytest.MonkeyPatch(), lambda batch: batch == 2 and os.kill(os.getpid(), 9));"
        "tuned(pathlib.Path(sys.argv[1]))"
    )
    assert (
        subprocess.run([sys.executable, "-c", script, tmp_path], cwd=CHECKOUT).returncode == -signal.SIGKILL
    )
    batches = before_each_batch(monkeypatch, lambda _: None)
    assert tuned(tmp_path)[1] == undisturbed[0]
    assert batches == undisturbed[1][2:] != []
    assert not list((tmp_path / ".cardiopipe").rglob("*.*"))


@pytest.mark.parametrize(
    ("changes", "cohort"),
    [({"tune.epochs": 3}, None), ({"encode.scale": "min-max"}, None), ({}, clinic(120, 1))],
)
def test_other_settings_or_rows_start_afresh(tmp_path, changes, cohort):
    stopped_at_the_third_batch(tmp_path / "stopped")
    assert tuned(tmp_path / "stopped", changes, cohort)[1] == tuned(tmp_path / "new", changes, cohort)[1]


@pytest.mark.slow
def test_a_database_that_goes_away_is_named_and_nothing_is_lost(tmp_path, undisturbed):
    with ExitStack() as server, pytest.MonkeyPatch.context() as patch:
        url = server.enter_context(postgres("postgresql+psycopg"))
        before_each_batch(patch, lambda batch: batch == 1 and server.close())
        with pytest.raises(UserError, match=r"compute\.optuna_storage stopped answering") as caught:
            tuned(tmp_path, {"compute.optuna_storage": url})
    assert "127.0.0.1" not in str(caught.value)
    with pytest.MonkeyPatch.context() as patch:
        batches = before_each_batch(patch, lambda _: None)
        assert tuned(tmp_path)[1] == undisturbed[0]
    assert batches == undisturbed[1][2:]


@pytest.mark.parametrize("architecture", ["dense", "cnn"])
def test_candidates_that_diverge_fail_alone(tmp_path, architecture):
    def search(rates):
        space = {"architecture": architecture, "width": 8, "learning_rate": rates}
        return tuned(tmp_path, {"tune.networks.dense": space, "tune.sampler": "random"})[0].outcomes

    for mixed, healthy in zip(search([0.01, 1e30]), search([0.01, 0.01]), strict=True):
        assert np.isnan(mixed["dense"].losses).any()
        assert (mixed["dense"].best, mixed["dense"].best_loss) == (
            healthy["dense"].best,
            healthy["dense"].best_loss,
        )
    with pytest.raises(UserError, match="Every 'dense' network diverged"):
        search([1e30, 1e31])


def generation(candidates, loss_of):
    """A track after one generation, and the requests that it needed. Each fold has 20 rows."""
    track = Track("net", 0, plan_folds(clinic(100), SplitSettings(), 0), list(candidates))
    scores = {}
    for step in (track.heat, track.fits):
        for each in track.advancing(scores) if scores else candidates:
            for request, fold in step(each):
                rows = len(track.plan.rows_of(fold))
                scores[request] = {fold: rows * loss_of(candidates.index(each), fold)}
    return track, track.finish(scores), scores


def test_only_the_best_quarter_go_on_from_the_heat_and_only_they_can_win():
    candidates = [
        Candidate(network=Network(architecture="cnn", width=i + 1), choice=Choice()) for i in range(8)
    ]
    # The first leads on folds 1 and 4, which are the heat, and then does badly.
    track, told, scores = generation(
        candidates, lambda i, fold: 2 if i == 0 and fold in (2, 3) else 0.5 + i / 100
    )
    assert len(scores) == 8 * 2 + 2 * 2
    assert track.outcome().best == candidates[1]
    assert told[1:] == pytest.approx(0.5 + np.arange(1, 8) / 100)


@pytest.mark.parametrize(("gain", "winner"), [(0.01, 0), (0.05, 1)])
def test_a_mask_must_gain_more_than_chance(gain, winner):
    candidates = [Candidate(network=Network(architecture="dense"), choice=Choice(select=i)) for i in range(2)]
    track, _, _ = generation(candidates, lambda i, _: 0.5 - gain * i)
    assert track.outcome().best == candidates[winner]
    assert track.outcome().best_loss == pytest.approx(0.5 - gain * winner)
