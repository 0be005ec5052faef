import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pandas as pd
import pytest

import cardiopipe
from cardiopipe.core.errors import UserError
from cardiopipe.core.release import GateSettings
from cardiopipe.registry.bundle import Model, write_bundle
from cardiopipe.registry.choices import promote, roll_back
from cardiopipe.registry.gate import champion_risks, submit
from cardiopipe.registry.manifest import Reference
from cardiopipe.registry.store import Registry
from cardiopipe.reporting.gate import MARKER, with_decision
from cardiopipe.stages import register
from cardiopipe.stages.context import Context
from tests.planted import CHECKOUT, params_for
from tests.registry.trained import altered, stocked

GATE, PROVISIONAL = GateSettings(), GateSettings(provisional=True)


@pytest.fixture
def registry(tmp_path):
    return Registry(tmp_path / "registry" / "cleveland")


@pytest.fixture
def variant(model, tmp_path):
    def make(noise, **changes):
        return altered(model, Path(mkdtemp(dir=tmp_path)), noise=noise, **changes)

    return make


def test_a_bundle_is_stored_once(registry, model):
    first, again = (submit(registry, model.folder, GATE) for _ in range(2))
    assert (first.version, first.promoted, again.version, again.promoted) == (1, True, 1, False)
    assert registry.versions() == [1]


def test_a_worse_challenger_is_stored_and_a_better_one_promoted(registry, variant):
    receipts = [submit(registry, variant(noise), GATE) for noise in (1, 3, 0)]
    assert [(each.version, each.champion) for each in receipts] == [(1, 1), (2, 1), (3, 3)]


def test_a_model_no_better_than_chance_is_never_champion(registry, variant):
    receipt = submit(registry, variant(0, low=0.49), GATE)
    assert (receipt.version, receipt.champion) == (1, None)
    assert "no better than chance" in receipt.reason


def test_a_provisional_model_only_fills_an_empty_place(registry, variant):
    runs = [(0.1, PROVISIONAL), (0.01, PROVISIONAL), (0.3, GATE), (0, PROVISIONAL)]
    assert [submit(registry, variant(noise), gate).champion for noise, gate in runs] == [1, 1, 3, 3]


def test_a_miscalibrated_challenger_fails_and_the_report_says_why(registry, variant):
    submit(registry, variant(0), GATE)
    receipt = submit(registry, variant(0, shift=1), GATE)
    assert (receipt.champion, [check.split()[-1] for check in receipt.checks]) == (
        1,
        ["Passed.", "Passed.", "Failed."],
    )
    assert "trails version 1 in calibration" in receipt.reason
    assert all(f"<li>{check}</li>" in with_decision(MARKER, receipt) for check in receipt.checks)
    assert submit(registry, variant(0, shift=1), GateSettings(calibration_margin=0.5)).champion == 2


def test_a_manual_gate_judges_but_leaves_promotion_to_the_user(registry, variant):
    receipt = submit(registry, variant(0), GateSettings(manual=True))
    assert (receipt.promoted, receipt.champion) == (False, None)
    assert "cardiopipe promote cleveland 1" in receipt.reason
    promote(registry, 1, "Reviewed")
    assert (registry.champion().version, registry.champion().reason) == (1, "Reviewed")
    with pytest.raises(UserError, match=r"no version 7\. Choose from: 1"):
        promote(registry, 7)


@pytest.mark.parametrize("go_back", [roll_back, lambda registry: promote(registry, 1)])
def test_only_new_rows_undo_a_rollback(registry, variant, go_back):
    submit(registry, variant(1, rows=200), GATE)
    assert submit(registry, variant(0.01, rows=250), GATE).champion == 2
    go_back(registry)
    bundles = [variant(0.01, rows=250), variant(0, rows=250), variant(0)]
    receipts = [submit(registry, bundle, GATE) for bundle in bundles]
    assert [(each.version, each.champion) for each in receipts] == [(2, 1), (3, 1), (4, 4)]


def test_each_rollback_goes_further_back_and_skips_a_damaged_version(registry, variant):
    for noise in (3, 2, 1, 0):
        submit(registry, variant(noise), GATE)
    (registry.path(2) / "model.safetensors").unlink()
    assert [roll_back(registry).version for _ in range(2)] == [3, 1]
    with pytest.raises(UserError, match="no earlier champion"):
        roll_back(registry)


@pytest.mark.parametrize(
    "file", ["versions/1/model.safetensors", "versions/1/manifest.json", "champion.json"]
)
def test_a_damaged_champion_gives_way_even_to_the_same_model(registry, variant, file):
    submit(registry, variant(0), GATE)
    (registry.folder / file).write_text("{")
    receipt = submit(registry, variant(0), GATE)
    assert receipt.promoted
    assert Model.open(registry.path(registry.champion().version)).version == receipt.version


def test_an_experiment_does_not_displace_even_a_damaged_champion(registry, variant):
    submit(registry, variant(1), GATE)
    (registry.path(1) / "model.safetensors").write_text("")
    assert submit(registry, variant(0), PROVISIONAL).champion == 1


def test_a_version_keeps_all_that_evaluation_put_in_its_bundle(registry, model):
    submit(registry, model.folder, GATE)
    stored, made = (
        {f.name: f.read_bytes() for f in each.iterdir()} for each in (registry.path(1), model.folder)
    )
    assert stored == made
    assert "report.html" in stored


def test_simultaneous_submissions_lose_nothing(registry, variant):
    bundles = [variant(noise / 2) for noise in range(6)]
    with ThreadPoolExecutor(6) as pool:
        receipts = list(pool.map(lambda bundle: submit(registry, bundle, GATE), bundles))
    assert sorted(each.version for each in receipts) == registry.versions() == [1, 2, 3, 4, 5, 6]
    assert [each.version for each in registry.promotions()] == sorted(
        r.version for r in receipts if r.promoted
    )


def test_the_champion_is_judged_only_on_rows_that_it_did_not_train_on(model):
    old, new = model.reference, model.reference.take(np.arange(40))
    values = np.vstack([old.values[:20], new.values[20:] + np.eye(9)[2] * 0.5])
    # The same patients under other keys and other level numbers, and twenty who are new.
    sex = old.about.features[5].model_copy(update={"levels": ("m", "f")})
    about = old.about.model_copy(update={"features": (*old.about.features[:5], sex, *old.about.features[6:])})
    recoded = values.copy()
    recoded[:, 5] = 1 - values[:, 5]
    keys = np.arange(40, dtype=np.uint64)
    cohort = new.model_copy(update={"values": recoded, "about": about, "keys": keys, "groups": keys})
    risks = champion_risks(model.folder, Reference(cohort=cohort, risk=np.zeros(40)))
    np.testing.assert_array_equal(risks, [*model.reference_risk[:20], *model.risk(values[20:])])


def later_rows(model, copies):
    """The model's rows, and then new rows of the same groups, which have other values and outcomes."""
    old = model.reference
    rows = np.tile(np.arange(len(old)), 1 + copies)
    others = np.append(np.arange(len(old)), np.random.default_rng(0).permutation(rows[len(old) :]))
    later = np.arange(len(rows)) >= len(old)
    cohort = old.take(others)
    changes = {"values": cohort.values + 0.5 * later[:, None] * np.eye(9)[2], "groups": old.groups[rows]}
    return cohort.model_copy(update=changes | {"keys": cohort.keys + later}), others


@pytest.mark.parametrize(("noise", "promoted"), [(0, True), (1.5, False)])
def test_new_rows_of_known_groups_do_not_count_against_the_champion(
    registry, model, variant, noise, promoted
):
    cohort, others = later_rows(model, copies=2)
    challenger = Reference(cohort=cohort, risk=Model.open(folder := variant(noise)).reference_risk[others])
    risks = champion_risks(model.folder, challenger)
    np.testing.assert_array_equal(risks, [*model.reference_risk, *[np.nan] * 600])
    write_bundle(folder, model.predictor.model, challenger, {"roc_auc": 0.8, "roc_auc_low": 0.7}, {})
    submit(registry, model.folder, GATE)
    receipt = submit(registry, folder, GATE)
    assert (receipt.promoted, "On rows that neither trained on" in receipt.reason) == (promoted, True)


def test_with_too_few_fair_rows_the_champion_stays(registry, model, tmp_path):
    cohort, others = later_rows(model, copies=1)
    challenger = Reference(cohort=cohort.take(np.arange(200, 600)), risk=model.reference_risk[others][200:])
    metrics = {"roc_auc": 0.8, "roc_auc_low": 0.7}
    write_bundle(tmp_path / "bundle", model.predictor.model, challenger, metrics, {})
    submit(registry, model.folder, GATE)
    receipt = submit(registry, tmp_path / "bundle", GATE)
    assert (receipt.champion, "fair comparison" in receipt.reason) == (1, True)


def test_a_champion_that_needs_a_dropped_column_gives_way(model):
    about = model.schema.model_copy(update={"features": model.schema.features[1:]})
    cohort = model.reference.model_copy(update={"about": about, "values": model.reference.values[:, 1:]})
    assert champion_risks(model.folder, Reference(cohort=cohort, risk=model.reference_risk)) is None


def test_an_altered_or_newer_bundle_is_refused(variant):
    folder = variant(0)
    (folder / "model.safetensors").write_bytes((folder / "model.safetensors").read_bytes()[:-1])
    with pytest.raises(UserError, match=r"model\.safetensors does not match its checksum"):
        Model.open(folder)
    (folder / "manifest.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(UserError, match=r"format 99.*Upgrade"):
        Model.open(folder)


def test_load_model_scores_a_data_frame(tmp_path, registry, model):
    for name in ("dvc.yaml", "params.yaml"):
        (tmp_path / name).write_bytes((CHECKOUT / name).read_bytes())
    with pytest.raises(UserError, match="no model yet"):
        cardiopipe.load_model("cleveland", tmp_path)
    with pytest.raises(UserError, match="Did you mean 'cleveland'"):
        cardiopipe.load_model("clevland", tmp_path)
    submit(registry, model.folder, GATE)

    patient = {"pain": "d", "sex": "m", "age": 70, "height": 170, "weight": 80, "ap_hi": 160, "ap_lo": 95}
    frame = pd.DataFrame(
        [patient, patient | {"age": 40, "ap_hi": 110, "ap_lo": 70, "pain": None}], index=[7, 3]
    )
    scored = cardiopipe.load_model("cleveland", tmp_path).predict(frame)
    values = np.array([[70, 170, 80, 160, 95, 1, 3], [40, 170, 80, 110, 70, 1, np.nan]])
    assert scored.to_dict("list") == {
        "row": [1, 2],
        "risk": model.risk(values).tolist(),
        "prediction": [1, 0],
        "missing": ["", "pain"],
        "unknown": ["", ""],
        "implausible": ["", ""],
    }
    assert scored.index.tolist() == [7, 3]


def test_loading_reads_only_the_predict_section_of_the_parameters(tmp_path, model):
    workspace, _ = stocked(tmp_path, model.folder)
    workspace.params.write_text("predict: {min_usable: 0.9}\nrecipes: oops")
    assert cardiopipe.load_model("cleveland", tmp_path).settings.min_usable == 0.9
    workspace.params.write_text("predict: {min_usable: 9}")
    with pytest.raises(UserError, match=r"predict\.min_usable is 9"):
        cardiopipe.load_model("cleveland", tmp_path)


def test_the_stage_promotes_a_better_model_but_not_under_dvc_exp(tmp_path, monkeypatch, model, variant):
    workspace, registry = stocked(tmp_path / "work", variant(2))
    context = Context(workspace, params_for("auto"), "cleveland", "register")
    shutil.copytree(model.folder, context.folder("evaluate") / "bundle")
    context.folder().mkdir()
    with monkeypatch.context() as experiment:
        experiment.setenv("DVC_EXP_BASELINE_REV", "abc")
        register.run(context)
    assert (registry.versions(), registry.champion().version) == ([1, 2], 1)
    register.run(context)
    assert "Version 2 is the champion" in (context.reports / "report.html").read_text()
