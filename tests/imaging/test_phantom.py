import numpy as np
import pandas as pd
import pytest

from cardiopipe.cohorts.keys import cell_keys
from cardiopipe.core.scans import ATRIUM, CAVITY, SIDE, WALL
from cardiopipe.imaging.files import read_frames, read_masks
from cardiopipe.imaging.manifest import read_manifest
from cardiopipe.imaging.phantom import phantom_clip, phantom_scans, write_phantom


@pytest.fixture(scope="module")
def scans():
    return phantom_scans(30)


@pytest.mark.parametrize("ef", [15, 50, 75])
@pytest.mark.parametrize("frames", [2, 5, 8])
def test_a_clip_starts_at_its_largest_and_has_its_ef(ef, frames):
    clip, masks = phantom_clip(np.random.default_rng(ef), ef, 0, frames)
    areas = (masks == CAVITY).sum(axis=(1, 2))
    assert clip.shape == (frames, SIDE, SIDE)
    assert (areas.argmax(), areas.argmin()) == (0, frames // 2)
    assert 100 * (1 - (areas.min() / areas.max()) ** 1.5) == pytest.approx(ef, abs=1)


def test_every_view_has_its_patients_ef_and_a_heart_of_its_own(scans):
    areas = (scans.masks == CAVITY).sum(axis=(3, 4))
    np.testing.assert_allclose(100 * (1 - (areas[..., 1] / areas[..., 0]) ** 1.5).T, [scans.ef] * 2, atol=1.5)
    assert 15 <= scans.ef.min() < 30 < 60 < scans.ef.max() <= 75
    assert areas[..., 0].std() > 0.05 * areas.mean()
    assert (scans.masks == ATRIUM).any(axis=(3, 4)).all()
    assert scans.frames[scans.masks == WALL].mean() > 3 * scans.frames[scans.masks == CAVITY].mean()


def test_patients_are_keyed_as_any_others(scans):
    ids = [f"phantom-{number:03}" for number in range(1, len(scans) + 1)]
    np.testing.assert_array_equal(scans.keys, cell_keys(pd.Series(ids), scans.keys * 0))
    assert len(set(scans.groups)) == 30


def test_the_seed_decides_the_hearts_and_speckle_does_not(scans):
    smooth = phantom_scans(2, speckle=False)
    np.testing.assert_array_equal(smooth.masks, scans.masks[:2])
    roughness = [np.abs(np.diff(frames.astype(int))).mean() for frames in (smooth.frames, scans.frames[:2])]
    assert roughness[0] < roughness[1] / 3
    assert (phantom_scans(2, seed=1).masks != smooth.masks).any()


def test_the_written_phantom_reads_back_as_the_same_patients(scans, tmp_path):
    exams = read_manifest(write_phantom(tmp_path / "new", 3), training=True)
    assert [(e.patient, e.row, e.ef) for e in exams] == list(
        zip(
            (f"phantom-{number:03}" for number in range(1, len(scans) + 1)), scans.rows, scans.ef, strict=True
        )
    )[:3]
    for exam, frames, masks in zip(exams, scans.frames, scans.masks, strict=False):
        assert len(exam.entries) == 4
        for entry in exam.entries:
            np.testing.assert_array_equal(read_frames(entry.image)[0], frames[entry.view, entry.phase])
            np.testing.assert_array_equal(read_masks(entry.mask)[0], masks[entry.view, entry.phase])
