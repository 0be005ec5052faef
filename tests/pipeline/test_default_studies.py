"""The default studies at full size, as a newcomer runs them."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from cardiopipe.cohorts.conform import read_features
from cardiopipe.cohorts.known import KNOWN
from cardiopipe.cohorts.reading import read_table
from cardiopipe.search.winners import Winners
from tests.pipeline.workspaces import edit_params, shell

pytestmark = pytest.mark.slow
CLEVELAND = KNOWN["cleveland"]


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("defaults")
    shell(folder, "cardiopipe", "init", ".")
    assert "reports/statlog/report.html" in shell(folder, "cardiopipe", "run")
    return folder


def read(workspace, study, file):
    return (workspace / "reports" / study / file).read_text()


def test_the_scores_hold(workspace):
    cleveland, statlog = (
        json.loads(read(workspace, name, "metrics.json")) for name in ("cleveland", "statlog")
    )
    predictions = pd.read_csv(workspace / "reports/cleveland/predictions.csv")
    assert predictions["row"].tolist() == list(range(1, 304))
    assert cleveland["roc_auc"] == pytest.approx(roc_auc_score(predictions["label"], predictions["risk"]))
    assert cleveland["logistic_roc_auc"] - 0.01 <= cleveland["roc_auc"] < 0.93
    assert cleveland["network_roc_auc"] >= 0.88
    assert statlog["roc_auc"] >= 0.86


def test_the_other_sites_have_drifted(workspace):
    verdicts = {
        each["file"]: each for each in json.loads(read(workspace, "cleveland", "drift/verdicts.json"))
    }
    for site in ("switzerland", "long-beach"):
        assert verdicts[site]["drift"]
        assert {"sex", "chol", "ca"} <= set(verdicts[site]["columns"])


def test_predict_gives_the_final_models_risks(workspace):
    source = CLEVELAND.originals[0].bundled
    predicted = pd.read_csv(io.StringIO(shell(workspace, "cardiopipe", "predict", "cleveland", source)))
    final = Winners.load(workspace / "artifacts/cleveland/train/winners.safetensors").final.served
    values = read_features(read_table(source, CLEVELAND.schema), CLEVELAND.schema)
    np.testing.assert_allclose(predicted["risk"], final.risk(values), atol=1e-6)


def test_dvc_alone_has_nothing_to_do_here_and_gives_the_same_elsewhere(workspace, tmp_path):
    assert "up to date" in shell(workspace, "dvc", "repro")
    shell(tmp_path, "cardiopipe", "init", ".")
    edit_params(tmp_path, lambda params: params["studies"].pop("statlog"))
    shell(tmp_path, "dvc", "repro", "evaluate")
    assert read(tmp_path, "cleveland", "predictions.csv") == read(workspace, "cleveland", "predictions.csv")
