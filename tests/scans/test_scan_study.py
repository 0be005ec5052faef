import json

import numpy as np
import pytest
from sklearn.metrics import f1_score, roc_auc_score

from cardiopipe.cohorts.folds import FoldPlan
from cardiopipe.core.cohort import Cohorts
from cardiopipe.core.errors import UserError
from cardiopipe.core.release import GateSettings
from cardiopipe.core.scans import CAVITY, ScanSets
from cardiopipe.core.workspace import Workspace
from cardiopipe.imaging.backbone import Backbone
from cardiopipe.imaging.phantom import phantom_scans, write_phantom
from cardiopipe.imaging.plan import HELD_OUT
from cardiopipe.imaging.results import Fitted, Prepared
from cardiopipe.registry.gate import champion_risks, submit
from cardiopipe.registry.manifest import Reference
from cardiopipe.registry.opening import open_bundle
from cardiopipe.registry.store import Registry
from cardiopipe.stages import dispatch
from cardiopipe.stages.context import Context
from tests.planted import clinic, params_for, read_predictions, run_stages
from tests.scans.support import scan_params


@pytest.fixture(scope="module")
def without_masks(tmp_path_factory, backbone):
    scans = phantom_scans(90)
    scans = scans.model_copy(update={"outlined": np.zeros_like(scans.outlined)})
    return run_stages(tmp_path_factory.mktemp("plain"), scan_params(backbone), scans)


def test_the_unets_learn_the_phantom_and_are_served(study):
    metrics = json.loads((study.reports / "metrics.json").read_text())
    assert study.read("train", Fitted).final.served == "unet"
    assert metrics["dice"] > 0.9
    assert metrics["ef_correlation"] > 0.9
    assert metrics["roc_auc"] > 0.9


def test_the_scores_are_those_of_the_hold_out(study, scans):
    rows = study.read("split", FoldPlan).rows_of(HELD_OUT)
    held = scans.take(rows)
    found = study.read("train", Fitted).scored.assess(held, study.read("prepare", Prepared).own.take(rows))
    drawn = held.masks == CAVITY
    pairs = zip(drawn.reshape(len(held) * 4, -1), found.cavities.reshape(len(held) * 4, -1), strict=True)
    truth, graded = (np.digitize(ef, [30, 40, 50]) for ef in (held.ef, found.ef))
    expected = {
        "dice": np.mean([f1_score(*pair) for pair in pairs]),
        "ef_correlation": np.corrcoef(found.ef, held.ef)[0, 1],
        "ef_mean_absolute_error": np.abs(found.ef - held.ef).mean(),
        "roc_auc_ef_below_45": roc_auc_score(held.ef < 45, -found.ef),
        "grade_macro_f1_unet": f1_score(truth, graded, labels=np.unique(truth), average="macro"),
    }
    metrics = json.loads((study.reports / "metrics.json").read_text())
    assert {name: metrics[name] for name in expected} == pytest.approx(expected)
    table = read_predictions(study)
    assert table.row.tolist() == held.rows.tolist()
    assert table.risk.tolist() == pytest.approx(found.risk)


def test_the_report_shows_the_pictures_and_the_papers_figures(study):
    page = (study.folder() / "bundle" / "report.html").read_text()
    assert "99.5%" in page
    assert "hold-out takes the place of cross-validation" in page
    figures = {file.stem for file in (study.reports / "figures").iterdir()}
    assert {
        "filters",
        "segments",
        "bland-altman",
        "outlines-best",
        "outlines-median",
        "outlines-worst",
    } <= figures


def test_no_fitted_part_sees_the_hold_out(tmp_path, backbone, scans):
    params = scan_params(backbone, {"train.scans.most_steps": 6, "train.scans.final_share": 0.5})
    context = run_stages(tmp_path, params, scans.take(np.arange(40)), ("prepare", "split", "tune", "train"))
    before = context.read("train", Fitted)

    held, prepare = (
        context.read("split", FoldPlan).rows_of(HELD_OUT),
        Context(Workspace(tmp_path), params, "s", "prepare"),
    )
    sets, cohorts, prepared = (context.read("prepare", kind) for kind in (ScanSets, Cohorts, Prepared))
    sets.own.ef[held], cohorts.own.labels[held] = 100 - sets.own.ef[held], 1 - cohorts.own.labels[held]
    for part in (sets.own.frames, sets.own.masks, prepared.own.channels, prepared.own.embeddings):
        part[held] = part[held, ::-1, ::-1] // 2
    for record in (sets, cohorts, prepared):
        prepare.write(record)
    for stage in ("tune", "train"):
        dispatch.run(Context(Workspace(tmp_path), params, "s", stage))
    after = context.read("train", Fitted)

    def stored(model):
        model.save(tmp_path / "model")
        return (tmp_path / "model").read_bytes()

    assert stored(after.scored) == stored(before.scored)
    assert stored(after.final) != stored(before.final)


def test_without_masks_prcnn_is_served_and_gives_no_ef(without_masks, tmp_path):
    model, manifest = open_bundle(without_masks.folder() / "bundle"), write_phantom(tmp_path, 3, seed=5)
    scored = model.predict(manifest)
    assert model.predictor.model.served == "prcnn"
    assert scored.ef.isna().all()
    assert scored.risk.between(0, 1).all()
    with pytest.raises(UserError, match="without masks"):
        model.predict(manifest, masks=tmp_path / "out")


def test_the_gate_scores_a_champion_only_on_patients_that_it_never_saw(study, without_masks, model, tmp_path):
    bundle = without_masks.folder() / "bundle"
    challenger = Reference.load(bundle / "reference.safetensors")
    theirs, held = champion_risks(model.folder, challenger, bundle), np.isfinite(challenger.risk)
    np.testing.assert_array_equal(theirs[:60], model.reference_risk)
    new = 60 + np.flatnonzero(held[60:])
    assert len(new)
    assert theirs[new] == pytest.approx(model.assess(phantom_scans(90).take(new))[1].risk)

    registry = Registry(tmp_path / "s")
    assert submit(registry, model.folder, GateSettings()).promoted
    # Let it past the first check, whatever it learned in three epochs.
    from cardiopipe.registry.gate import _against

    with registry.locked():
        decision = _against(registry.champion(), registry, registry.install(bundle), GateSettings())
    assert not decision.passed
    assert "trails version 1" in decision.reason


def test_a_patient_whose_masks_trained_the_champion_is_not_new_to_it(tmp_path, backbone, scans, study):
    held = study.read("split", FoldPlan).rows_of(HELD_OUT)[:3]
    earlier = scans.model_copy(update={"ef": np.where(np.isin(np.arange(60), held), np.nan, scans.ef)})
    champion = run_stages(
        tmp_path, scan_params(backbone, {"train.scans.most_steps": 2, "tune.trials": 1}), earlier
    )
    bundle = study.folder() / "bundle"
    theirs = champion_risks(
        champion.folder() / "bundle", Reference.load(bundle / "reference.safetensors"), bundle
    )
    assert np.isnan(theirs[held]).all()
    assert np.isfinite(theirs).sum() > 8


def test_a_recipe_for_the_other_kind_of_source_is_refused(tmp_path, backbone, scans):
    with pytest.raises(UserError, match="'auto' reads a table"):
        run_stages(tmp_path / "scans", params_for("auto"), scans.take(np.arange(2)))
    with pytest.raises(UserError, match="'echo' reads scans"):
        run_stages(tmp_path / "table", scan_params(backbone), clinic(50))


def test_a_backbone_that_cannot_be_had_is_an_error_and_never_random(tmp_path, backbone):
    (tmp_path / "config.json").write_bytes((backbone / "config.json").read_bytes())
    with pytest.raises(UserError, match="could not be downloaded or read"):
        Backbone.fetch(str(tmp_path))
