import optuna
import pytest
from distributed import Client, LocalCluster

from cardiopipe.core.compute import on_cluster
from cardiopipe.core.errors import UserError
from cardiopipe.models import executors
from cardiopipe.search.storage import open_store
from tests.planted import clinic, params_for, read_predictions, run_stages
from tests.postgres import free_port, postgres

SMALL = {
    "split.folds": 3,
    "select.evaluations": 10,
    "augment.steps": 50,
    "tune.population": 4,
    "tune.trials": 12,
}
SMALL |= {"tune.epochs": 4, "train.repeats": 1, "train.ablate": [], "evaluate.resamples": 100}


def predictions(folder, changes=()):
    return read_predictions(run_stages(folder, params_for("auto", SMALL | dict(changes)), clinic(150)))


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    return predictions(tmp_path_factory.mktemp("local"))


@pytest.mark.slow
def test_dask_gives_the_same_predictions(local, tmp_path):
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client, on_cluster(cluster.scheduler_address):
        assert predictions(tmp_path).equals(local)
        assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.mark.slow
def test_postgresql_keeps_the_trials_and_gives_the_same_predictions(local, tmp_path):
    with postgres("postgresql+psycopg") as url:
        assert predictions(tmp_path, {"compute.optuna_storage": url}).equals(local)
        trials = {
            each.study_name.split("/", 2)[2]: each.n_trials for each in optuna.get_all_study_summaries(url)
        }
    assert trials == {f"dense/{name}": 12 for name in ("fold-1", "fold-2", "fold-3", "final")}


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr(executors, "CONNECT_SECONDS", 0.2)
    with (
        on_cluster(f"tcp://127.0.0.1:{free_port()}"),
        pytest.raises(UserError, match="No Dask scheduler answers"),
    ):
        executors.map_stacks(abs, [1])


@pytest.mark.parametrize(
    "url", ["postgresql+psycopg://user:secret@127.0.0.1:{port}/trials", "secret nonsense"]
)
def test_a_database_that_cannot_be_opened_is_named_without_its_password(url):
    with pytest.raises(UserError, match=r"compute\.optuna_storage cannot be opened") as caught:
        open_store(url.format(port=free_port()), "s")
    assert "secret" not in str(caught.value)
