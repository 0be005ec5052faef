import nibabel
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from cardiopipe import load_model
from cardiopipe.core.errors import UserError
from cardiopipe.core.feed import MonitorSettings
from cardiopipe.imaging.phantom import phantom_clip, write_phantom
from cardiopipe.monitoring.batches import judge_file
from cardiopipe.registry.export import export_model
from cardiopipe_flows.prediction import predict_file


@pytest.fixture
def manifest(tmp_path):
    return write_phantom(tmp_path / "new", 4, seed=9)


def edited(manifest, change):
    table = pd.read_csv(manifest)
    change(table).to_csv(manifest, index=False)
    return manifest


def test_new_patients_get_an_ef_a_risk_a_grade_and_masks(model, manifest, tmp_path):
    scored, truth = model.predict(manifest, masks=tmp_path / "out"), pd.read_csv(manifest)
    assert list(scored.columns[:4]) == ["patient", "ef", "risk", "grade"]
    assert scored.ef.tolist() == pytest.approx(truth.ef[::4].tolist(), abs=10)
    assert ((scored.risk > 0.5) == (scored.ef < 50)).all()
    assert scored.grade.tolist() == list(
        pd.cut(scored.ef, [0, 30, 40, 50, 100], labels=["severe", "moderate", "mild", "normal"])
    )
    assert (scored.note == "").all()
    for drawn in (manifest.parent / "masks").iterdir():
        ours, theirs = np.array(Image.open(tmp_path / "out" / drawn.name)), np.array(Image.open(drawn)) == 1
        assert set(np.unique(ours)) == {0, 1}
        assert ((ours == 1) != theirs).sum() < 0.3 * theirs.sum()


def test_a_dataframe_and_an_exported_model_give_the_same(model, manifest, tmp_path, monkeypatch):
    export_model(model, tmp_path / "model.zip")
    monkeypatch.chdir(manifest.parent)
    pd.testing.assert_frame_equal(
        load_model(tmp_path / "model.zip").predict(pd.read_csv(manifest)), model.predict(manifest)
    )


def test_an_image_of_another_size_gets_a_mask_of_its_size(model, manifest, tmp_path):
    before = model.predict(manifest)
    for file in (manifest.parent / "images").iterdir():
        screen = Image.new("RGB", (600, 450))
        screen.paste(Image.open(file).resize((448, 336), Image.Resampling.NEAREST), (90, 60))
        screen.save(file)
    after = model.predict(manifest, masks=tmp_path / "out")
    assert after.ef.tolist() == pytest.approx(before.ef.tolist(), abs=5)
    assert {Image.open(file).size for file in (tmp_path / "out").iterdir()} == {(600, 450)}


def test_bad_images_are_named_by_line_and_the_rest_are_scored(model, manifest):
    before, images = model.predict(manifest), manifest.parent / "images"
    (images / "phantom-001_2CH_ES.png").unlink()
    (images / "phantom-002_2CH_ED.png").write_bytes(b"not an image")
    (images / "phantom-002_4CH_ED.png").write_bytes((images / "phantom-002_4CH_ED.png").read_bytes()[:200])
    after = model.predict(manifest)
    assert after.note[0].startswith("Line 3 of manifest.csv")
    assert after.note[0].endswith("One view only.")
    assert after.views[0] == "4CH"
    assert after.ef[0] == pytest.approx(before.ef[0], abs=10)
    assert "Line 6 " in after.note[1]
    assert "Line 8 " in after.note[1]
    assert after.loc[1, ["ef", "risk", "grade"]].isna().all()
    pd.testing.assert_frame_equal(after[2:], before[2:])


@pytest.mark.parametrize("kind", ["black", "white", "noise", "stripes"])
def test_an_image_that_is_no_heart_is_flagged_and_gets_no_ef(model, manifest, kind):
    pixels = {
        "black": np.zeros((224, 224)),
        "white": np.full((224, 224), 255),
        "noise": np.random.default_rng(0).integers(256, size=(224, 224)),
        "stripes": 40 + 200 * (np.indices((224, 224))[0] // 16 % 2),
    }[kind]
    Image.fromarray(pixels.astype(np.uint8)).save(manifest.parent / "images" / "phantom-003_4CH_ED.png")
    scored = model.predict(manifest)
    assert scored.ef.isna().tolist() == scored.risk.isna().tolist() == [False, False, True, False]
    assert "Line 12 of manifest.csv: the image is unlike the training scans" in scored.note[2]


@pytest.mark.parametrize("views", [["2CH"], ["2CH", "4CH"]])
def test_swapped_phases_get_no_ef(model, manifest, views):
    def swapped(table):
        return table.assign(
            phase=table.phase.mask(table.view.isin(views), table.phase.map({"ED": "ES", "ES": "ED"}))
        )

    scored = model.predict(edited(manifest, swapped))
    assert scored.ef.isna().all()
    assert scored.note.str.contains("their phases").all()


def test_one_image_for_both_phases_gets_no_ef(model, manifest):
    scored = model.predict(
        edited(manifest, lambda table: table.assign(image=table.image.str.replace("ES", "ED")))
    )
    assert scored.risk.isna().all()
    assert scored.note.str.contains("their phases").all()


def test_a_clips_phases_are_found_wherever_it_starts(model, tmp_path):
    clip = phantom_clip(np.random.default_rng(3), 60, 1, frames=16)[0]
    for start in (0, 5):
        nibabel.save(
            nibabel.Nifti1Image(np.roll(clip, start, axis=0).T, np.eye(4)), tmp_path / f"{start}.nii.gz"
        )
    (tmp_path / "m.csv").write_text("patient,view,phase,image\na,4CH,,0.nii.gz\nb,4CH,,5.nii.gz\n")
    scored = model.predict(tmp_path / "m.csv", masks=tmp_path / "out")
    assert scored.ef.tolist() == pytest.approx([60, 60], abs=10)
    assert sorted(file.name for file in (tmp_path / "out").glob("5*")) == [
        f"5_{n:04}.png" for n in range(1, 17)
    ]


@pytest.mark.parametrize("folder", ["images", "masks"])
def test_masks_never_overwrite_images_or_drawn_masks(model, manifest, folder):
    before = {file: file.read_bytes() for file in manifest.parent.rglob("*.png")}
    with pytest.raises(UserError, match="no predicted mask"):
        model.predict(manifest, masks=manifest.parent / folder)
    assert {file: file.read_bytes() for file in manifest.parent.rglob("*.png")} == before


def test_the_scores_never_overwrite_an_image(model, manifest, tmp_path):
    export_model(model, tmp_path / "model.zip")
    image = manifest.parent / pd.read_csv(manifest).image[0]
    with pytest.raises(UserError, match="is an input"):
        predict_file(str(tmp_path / "model.zip"), manifest, image)
    assert Image.open(image).format == "PNG"


def test_images_of_one_name_keep_their_folders_and_earlier_masks_are_replaced(model, manifest, tmp_path):
    table = pd.read_csv(manifest)
    nested = (table.patient + "/" + table.view + table.phase + ".png").mask(table.index == 0, "alone.png")
    for old, new in zip(table.image, nested, strict=True):
        (manifest.parent / new).parent.mkdir(exist_ok=True)
        (manifest.parent / old).rename(manifest.parent / new)
    edited(manifest, lambda table: table.assign(image=nested))
    for _ in range(2):
        model.predict(manifest, masks=tmp_path / "out")
    assert {str(file.relative_to(tmp_path / "out")) for file in (tmp_path / "out").rglob("*.png")} == set(
        nested
    )


def test_darker_scans_drift_and_like_ones_do_not(model, tmp_path):
    manifest = write_phantom(tmp_path, 30, seed=4)
    assert judge_file(model, manifest, MonitorSettings()).drift is False
    for file in (tmp_path / "images").iterdir():
        Image.open(file).point(lambda level: level and 3 + level**2 // 260).save(file)
    verdict = judge_file(model, manifest, MonitorSettings())
    assert verdict.drift
    assert "brightness" in verdict.columns
    assert any(column.startswith("embedding") for column in verdict.columns)
