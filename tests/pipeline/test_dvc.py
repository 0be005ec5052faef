"""DVC's own commands, in a copy of the checkout and in a workspace whose patient data Git ignores."""

import json
import shutil

import pandas as pd
import pytest

from tests.pipeline.workspaces import commit, edit_params, shell, shrink, stages_run
from tests.planted import CHECKOUT, clinic

pytestmark = pytest.mark.slow
COMPONENTS = "recipes.auto.reduce.components"


@pytest.fixture(params=["checkout", "init"])
def workspace(request, tmp_path):
    """One small study, `s`, that has been run and committed."""
    folder = tmp_path / "work space"
    shell(tmp_path, "cardiopipe", "init", folder)
    edit_params(folder, shrink)
    if request.param == "checkout":
        shutil.copytree(CHECKOUT / "components", folder / "components")
        edit_params(folder, lambda params: params.update(code="components/cardiopipe", python="python"))
        shell(folder, "cardiopipe", "add", "s", "--cohort", "statlog")
    else:
        cohort = clinic(200)
        table = pd.DataFrame(cohort.values, columns=cohort.about.names).assign(target=cohort.labels)
        table.to_csv(folder / "patients.csv", index=False)
        shell(folder, "cardiopipe", "add", "s", "--from", "patients.csv")
    edit_params(folder, lambda params: [params["studies"].pop(name) for name in ("cleveland", "statlog")])
    shell(folder, "dvc", "repro")
    commit(folder)
    return folder


def metrics(folder):
    return json.loads((folder / "reports/s/metrics.json").read_text())


def test_dvc_as_its_users_know_it(workspace, tmp_path):
    tracked = shell(workspace, "git", "ls-files").splitlines()
    assert not [file for file in tracked if file.startswith(("patients", "reports", "artifacts", "registry"))]
    assert "up to date" in shell(workspace, "dvc", "repro")
    assert '"reduce@s" -> "tune@s"' in shell(workspace, "dvc", "dag", "--dot")
    shell(workspace, "dvc", "plots", "show")
    assert "false_positive_rate" in (workspace / "dvc_plots/index.html").read_text()
    first = metrics(workspace)

    shutil.rmtree(workspace / "registry/s")
    assert "register@s" in stages_run(shell(workspace, "dvc", "repro"))
    champion = (workspace / "registry/s/champion.json").read_bytes()

    # A second clone pulls the results, trains nothing, and predicts.
    shell(workspace, "dvc", "remote", "add", "--default", "store", tmp_path / "remote")
    commit(workspace)
    shell(workspace, "dvc", "push")
    shell(tmp_path, "git", "clone", workspace, "second")
    second, patients = tmp_path / "second", workspace / "patients.csv"
    if patients.exists():
        shutil.copy(patients, second)
    else:
        patients = next(CHECKOUT.glob("components/cardiopipe/cohorts/catalogue/statlog.csv"))
    shell(second, "dvc", "pull")
    assert stages_run(shell(second, "dvc", "repro")) == {"link", "register@s"}
    risks = [shell(folder, "cardiopipe", "predict", "s", patients) for folder in (workspace, second)]
    assert risks[0] == risks[1] != ""

    # An experiment on PCA reruns nothing upstream of it.
    changes = ("-S", f"{COMPONENTS}=2", "-S", "recipes.auto.reduce.use=always")
    ran = stages_run(shell(workspace, "dvc", "exp", "run", "--name", "two", *changes))
    assert ran == {f"{stage}@s" for stage in ("reduce", "tune", "train", "evaluate", "register", "monitor")}
    assert (
        json.loads(shell(workspace, "dvc", "params", "diff", "--json"))["params.yaml"][COMPONENTS]["new"] == 2
    )
    moved = json.loads(shell(workspace, "dvc", "metrics", "diff", "--json"))["reports/s/metrics.json"][
        "roc_auc"
    ]
    assert moved["old"] == first["roc_auc"] != moved["new"]

    shell(workspace, "dvc", "exp", "run", "--queue", "--name", "four", "-S", f"{COMPONENTS}=4")
    shell(workspace, "dvc", "exp", "run", "--run-all")
    shown = shell(workspace, "dvc", "exp", "show", "--csv")
    assert "Failed" not in shown, shell(workspace, "dvc", "queue", "logs", "four")
    assert {"two", "four"} <= {line.split(",")[0] for line in shown.splitlines()}
    shell(workspace, "dvc", "exp", "apply", "four")
    assert metrics(workspace)["roc_auc"] not in moved.values()
    assert (workspace / "registry/s/champion.json").read_bytes() == champion
