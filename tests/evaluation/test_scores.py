import json
import subprocess
import sys

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from cardiopipe.evaluation.scores import Scores, score_study
from tests.evaluation.studies import bare, full, predictions


@pytest.fixture(scope="module")
def evidence():
    return full("cnn")


@pytest.fixture(scope="module")
def scores(evidence):
    return score_study(evidence, resamples=100)


def test_flat_names_each_model_and_cohort(evidence, scores):
    flat, own, external = scores.flat(), evidence.predictions, evidence.external["cnn"]
    assert (flat["patients"], flat["events"]) == (300, own.labels.sum())
    assert flat["tp"] + flat["fn"] == flat["events"]
    for name, risk in own.others.items():
        assert flat[f"{name.replace(':', '_')}_roc_auc"] == pytest.approx(roc_auc_score(own.labels, risk))
    assert flat["external_cnn_roc_auc"] == pytest.approx(roc_auc_score(external.labels, external.risk))
    assert flat["roc_auc_over_logistic"] == pytest.approx(flat["roc_auc"] - flat["logistic_roc_auc"])
    for name in flat.keys() - {"patients", "events", "tp", "fp", "tn", "fn"}:
        stem = name.removesuffix("_low").removesuffix("_high")
        assert flat[f"{stem}_low"] <= flat[stem] <= flat[f"{stem}_high"]


def test_an_ablation_is_with_the_step_minus_without_it(evidence, scores):
    labels = evidence.predictions.labels
    for pair, row in zip(evidence.predictions.ablations, scores.own.ablations, strict=True):
        expected = roc_auc_score(labels, pair.with_step) - roc_auc_score(labels, pair.without_step)
        assert row.change["roc_auc"].value == pytest.approx(expected)
    assert scores.own.ablations[-1].change["brier"] == (0, 0, 0)


@pytest.mark.filterwarnings("error")
def test_what_is_undefined_is_left_out():
    external = {
        "empty": predictions(0),
        "well": predictions(9, labels=np.zeros(9, np.int8)),
        "one": predictions(50, labels=(np.arange(50) == 0).astype(np.int8)),
    }
    scores = score_study(bare(predictions(risk=np.full(300, 0.1)), external=external), resamples=100)
    flat = json.loads(json.dumps(scores.flat(), allow_nan=False))
    assert (flat["roc_auc"], flat["sensitivity"]) == (0.5, 0)
    assert not flat.keys() & {"precision", "mcc_low", "external_empty_roc_auc", "external_well_roc_auc"}
    assert "external_one_roc_auc" in flat
    assert scores.external["well"].model.metrics["specificity"].defined


def test_subgroups_and_held_out_patients_are_scored_on_their_own_rows(evidence, scores):
    own, members, later = (
        evidence.predictions,
        evidence.subgroups[0].members,
        evidence.held_out[0].predictions,
    )
    expected = roc_auc_score(own.labels[members], own.risk[members]), roc_auc_score(later.labels, later.risk)
    assert (scores.subgroups[0].model.auc.value, scores.held_out[0].model.auc.value) == pytest.approx(
        expected
    )


def test_scores_survive_storage(scores, tmp_path):
    scores.save(tmp_path / "scores")
    assert Scores.load(tmp_path / "scores").flat() == scores.flat()


def test_evaluation_imports_no_heavy_library():
    code = "import sys, cardiopipe.evaluation.scores, cardiopipe.evaluation.curves; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"sklearn", "scipy", "pandas", "torch"} & set(loaded.split())
