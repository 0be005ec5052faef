import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageChops

from cardiopipe.core.errors import UserError
from cardiopipe.core.params import SplitSettings
from cardiopipe.core.scans import ScanSets
from cardiopipe.core.workspace import Workspace
from cardiopipe.imaging.cohort import read_scans
from cardiopipe.imaging.exams import Clip, phases_of, plain_areas
from cardiopipe.imaging.manifest import Entry, read_manifest
from cardiopipe.imaging.phantom import phantom_clip, write_phantom
from cardiopipe.imaging.plan import HELD_OUT, plan_hold_out
from cardiopipe.imaging.review import review_scans
from cardiopipe.stages.context import Context
from cardiopipe.stages.scans import validate
from tests.planted import cohort_of, params_for


@pytest.fixture
def manifest(tmp_path):
    return write_phantom(tmp_path, 5)


def read(manifest):
    return read_scans(read_manifest(manifest, training=True), manifest)


def test_the_order_of_rows_changes_only_their_numbers(manifest):
    before = read(manifest)
    pd.read_csv(manifest).sample(frac=1, random_state=0).to_csv(manifest, index=False)
    after = read(manifest)
    assert [name for name, part in before if not np.array_equal(part, getattr(after, name))] == ["rows"]


def test_every_fault_is_named_with_its_line(manifest, tmp_path):
    (tmp_path / "images/phantom-001_2CH_ED.png").unlink()
    (tmp_path / "images/phantom-002_2CH_ES.png").write_text("no image")
    Image.new("L", (100, 90)).save(tmp_path / "masks/phantom-003_4CH_ED.png")
    Image.new("L", (224, 224)).save(tmp_path / "images/phantom-004_4CH_ES.png")
    with pytest.raises(UserError) as error:
        read(manifest)
    lines = str(error.value).splitlines()
    assert [line.split(" of ")[0] for line in lines] == ["Line 2", "Line 7", "Line 12", "Line 17"]
    assert "100 × 90" in lines[2]
    assert "blank" in lines[3]


def test_patients_who_share_a_frame_or_a_group_are_joined_and_reported(manifest, tmp_path):
    shutil.copy(tmp_path / "images/phantom-001_2CH_ED.png", tmp_path / "images/phantom-003_2CH_ED.png")
    table = pd.read_csv(manifest)
    table["group"] = table.patient.map({"phantom-003": "twins", "phantom-004": "twins"})
    table.loc[table.patient == "phantom-005", "ef"] = np.nan
    table.drop([6, 7]).to_csv(manifest, index=False)
    scans = read(manifest)
    assert (scans.groups == scans.groups[0]).tolist() == [True, False, True, True, False]
    findings = {finding.action: finding.rows for finding in review_scans("c", scans).findings}
    assert findings == {"put in one group": 2, "not scored": 1, "scored from that view": 1}


def test_a_shared_frame_links_patients_whose_screens_are_cropped_differently(manifest, tmp_path):
    for file in tmp_path.glob("*/phantom-*.png"):
        Image.fromarray(np.pad(np.asarray(Image.open(file)), 30)).save(file)
    shutil.copy(tmp_path / "images/phantom-001_2CH_ED.png", tmp_path / "images/phantom-003_2CH_ED.png")
    wider = Image.open(file := tmp_path / "images/phantom-003_2CH_ES.png")
    ImageChops.lighter(wider, ImageChops.offset(wider, 9, 9)).save(file)
    scans = read(manifest)
    assert not np.array_equal(scans.frames[0, 0, 0], scans.frames[2, 0, 0])
    assert (scans.groups == scans.groups[0]).tolist() == [True, False, True, False, False]


def test_a_scan_that_was_exported_twice_with_other_text_links_its_patients(manifest, tmp_path):
    for phase in ("ED", "ES"):
        screen = np.pad(np.asarray(Image.open(tmp_path / f"images/phantom-001_2CH_{phase}.png")), 30)
        for patient in (1, 3):
            screen[4:10, 4 : 4 + 6 * patient] = 255
            Image.fromarray(screen).save(tmp_path / f"images/phantom-00{patient}_2CH_{phase}.png")
    pd.read_csv(manifest).drop(columns="mask").to_csv(manifest, index=False)
    scans = read(manifest)
    assert not np.isin(scans.hashes[0], scans.hashes[2]).any()
    assert (scans.groups == scans.groups[0]).tolist() == [True, False, True, False, False]


def test_an_external_patient_of_any_of_the_linked_groups_is_left_out(manifest, tmp_path):
    shutil.copy(tmp_path / "images/phantom-001_2CH_ED.png", tmp_path / "images/phantom-003_2CH_ED.png")
    other = write_phantom(tmp_path / "other", 5, seed=1)
    for file, prefix in ((manifest, "own"), (other, "other")):
        table = pd.read_csv(file)
        groups = table.patient.map({"phantom-001": "a", "phantom-003": "b"})
        table.assign(patient=prefix + table.patient, group=groups).to_csv(file, index=False)
    context = Context(Workspace(tmp_path), params_for("echo"), "s", "ingest")
    context.write(ScanSets(own=read(manifest), external={"other": read(other)}))
    validate.run(replace(context, stage="validate"))
    assert context.read("validate", ScanSets).external["other"].rows.tolist() == [5, 13, 17]


@pytest.mark.parametrize("outlined", [False, True])
def test_a_clips_phases_are_found_without_a_unet(outlined):
    frames, masks = (
        np.roll(part, 3, axis=0) for part in phantom_clip(np.random.default_rng(0), 60, 0, frames=16)
    )
    clip = Clip(Entry(2, 0, None, None, None), None, frames, masks if outlined else None, None)
    assert [frame for _, frame in phases_of([clip], plain_areas)] == pytest.approx([3, 11], abs=1)


def test_the_hold_out_keeps_groups_whole_and_stays_put_as_patients_are_added():
    rng = np.random.default_rng(0)
    groups = rng.integers(400, size=600)
    cohort = cohort_of(rng.random((600, 2)), rng.random(400)[groups] < 0.3, groups=groups)
    plan, earlier = (
        plan_hold_out(each, SplitSettings(), 0) for each in (cohort, cohort.take(np.arange(500)))
    )
    held = plan.folds == HELD_OUT
    assert held.mean() == pytest.approx(0.2, abs=0.01)
    assert cohort.labels[held].mean() == pytest.approx(cohort.labels.mean(), abs=0.02)
    parts = [plan.rows_of(0), plan.rows_of(1), plan.sets[1].fit, plan.sets[1].stop]
    assert sum(len(set(groups[part])) for part in parts) == len(set(groups))
    assert (earlier.folds[held[:500]] == HELD_OUT).mean() > 0.9
    assert (plan_hold_out(cohort, SplitSettings(), 1).folds[held] == HELD_OUT).mean() < 0.4


def test_too_few_patients_of_one_kind_are_refused():
    with pytest.raises(UserError, match="has 5 with an EF below"):
        plan_hold_out(cohort_of(np.arange(30)[:, None], np.arange(30) < 5), SplitSettings(), 0)


@pytest.mark.parametrize(
    "groups", [np.maximum(np.arange(400), 239), np.arange(400) % 20], ids=["one large", "sites"]
)
@pytest.mark.parametrize("seed", range(5))
def test_large_groups_leave_most_patients_for_training(groups, seed):
    rng = np.random.default_rng(0)
    plan = plan_hold_out(
        cohort_of(rng.random((400, 2)), rng.random(400) < 0.5, groups=groups), SplitSettings(), seed
    )
    assert 30 <= len(plan.rows_of(HELD_OUT)) <= 100
    assert len(plan.sets[1].rows) > 250
