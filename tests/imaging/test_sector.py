import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image, ImageDraw, ImageFont
from skimage.transform import resize

from cardiopipe.core.scans import CAVITY, SIDE
from cardiopipe.imaging.files import read_frames, read_masks
from cardiopipe.imaging.phantom import phantom_clip
from cardiopipe.imaging.sector import Sector, find_sector


def heart(side=SIDE, frames=2):
    return phantom_clip(np.random.default_rng(0), 55, 1, frames, side)


def screen(height, margin=0, banners=False, quality=None):
    """A scanner's screen, its mask, where its text is, and the sector's box."""
    side, top, left = height * 3 // 4, height // 8, height // 4
    box = np.s_[top : top + side, left : left + side]
    shape = height, height * 4 // 3
    frame, mask = np.full(shape, margin, np.uint8), np.zeros(shape, np.uint8)
    (echo,), (mask[box],) = heart(side, 1)
    frame[box] = np.where(echo, echo, margin)
    if banners:
        frame[: top + height // 25] = frame[-height // 12 :] = 70
    text = Image.new("L", shape[::-1])
    font = ImageFont.load_default(height // 32)
    for place, lines in (((5, 5), 2), ((left, top + height // 20), 3), ((5, height // 2), 8)):
        ImageDraw.Draw(text).text(place, "DOE JANE\n" * lines, 255, font, spacing=1, stroke_width=1)
    letters = np.asarray(text) > 100
    frame[letters] = 255 if margin < 128 else 0
    if quality:
        Image.fromarray(frame).save(packed := io.BytesIO(), "JPEG", quality=quality)
        frame = np.asarray(Image.open(packed))
    return frame[None], mask[None], letters, box


@pytest.mark.parametrize("height", [240, 600, 1080])
@pytest.mark.parametrize("quality", [None, 70])
@pytest.mark.parametrize(("margin", "banners"), [(0, False), (16, False), (255, False), (0, True)])
def test_a_screen_loses_its_text_and_keeps_its_heart(height, quality, margin, banners):
    frames, masks, letters, box = screen(height, margin, banners, quality)
    sector = find_sector(frames)
    assert not sector.hull[letters].any()
    assert sector.hull[masks[0] > 0].all()
    for found, true in zip(sector.box, box, strict=True):
        assert (found.start, found.stop) == pytest.approx((true.start, true.stop), abs=0.05 * height)
    (standard,) = sector.standard(frames)
    assert not standard[:40, :40].any()
    assert standard.max() == 255


def test_a_frame_that_is_already_standard_stays_as_it_is():
    frames, masks = heart()
    sector = find_sector(frames)
    np.testing.assert_array_equal(sector.standard(frames), frames)
    np.testing.assert_array_equal(sector.standard_masks(masks), masks)
    np.testing.assert_array_equal(sector.restore(masks / 4), masks / 4)


def test_a_shadow_through_the_sector_loses_neither_side():
    frames, _ = heart()
    frames[..., 80:100] = 0
    np.testing.assert_array_equal(find_sector(frames).standard(frames), frames)


def test_brightness_is_spread_in_each_frame():
    frames, _ = heart()
    dim = np.stack([frames[0] // 3 + 20, frames[1] // 2 + 20])
    np.testing.assert_allclose(find_sector(dim).standard(dim), frames.astype(int), atol=3)


def test_an_outline_comes_back_where_it_was():
    frames, masks, *_ = screen(600)
    sector = find_sector(frames)
    restored = sector.restore(sector.standard_masks(masks) == CAVITY)
    assert restored.shape == frames.shape
    assert ((restored > 0.5) != (masks == CAVITY)).sum() < 0.02 * (masks == CAVITY).sum()


@pytest.mark.parametrize("shape", [(100, 150), (389, 549)])
def test_restoring_is_scikit_images_bilinear_resize(shape):
    chances = np.random.default_rng(0).random((1, SIDE, SIDE))
    box = np.s_[5 : 5 + shape[0], 9 : 9 + shape[1]]
    expected = np.zeros((400, 600))
    expected[box] = resize(chances[0], shape, order=1, mode="edge", anti_aliasing=False)
    np.testing.assert_allclose(Sector(box, expected > 0).restore(chances)[0], expected, atol=1e-5)


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_frame_is_black(level):
    frames = np.full((1, 300, 400), level, np.uint8)
    np.testing.assert_array_equal(find_sector(frames).standard(frames), np.zeros((1, SIDE, SIDE)))


@given(arrays(np.uint8, array_shapes(min_dims=3, max_dims=3, max_side=12)))
def test_any_frames_go_there_and_back(frames):
    sector = find_sector(frames)
    assert sector.restore(sector.standard(frames)).shape == frames.shape


def test_camus_frames_stay_as_they_are(mirror):
    folder = mirror / "echo-images"
    for path in [*sorted((folder / "images").iterdir())[::13], folder / "images" / "patient0116_4CH_ES.png"]:
        frames, masks = read_frames(path), read_masks(folder / "masks" / path.name)
        sector = find_sector(frames)
        assert (sector.standard(frames) != frames).sum() < 10
        np.testing.assert_array_equal(sector.standard_masks(masks), masks)


@pytest.mark.parametrize("view", ["2CH", "4CH"])
def test_a_camus_clip_looks_like_its_stills(view, mirror):
    folder = mirror / "echo-images"
    clip = read_frames(folder / "clips" / f"patient0001_{view}_half_sequence.nii.gz")
    masks = read_masks(folder / "clips" / f"patient0001_{view}_half_sequence_gt.nii.gz")
    sector = find_sector(clip)
    for time, phase in ((0, "ED"), (-1, "ES")):
        name = f"patient0001_{view}_{phase}.png"
        assert (
            np.abs(sector.standard(clip)[time] - read_frames(folder / "images" / name).astype(int)).mean() < 2
        )
        assert (sector.standard_masks(masks)[time] != read_masks(folder / "masks" / name)).mean() < 0.01


def test_the_real_cine_loses_its_text_and_keeps_its_faint_corners(mirror):
    hull = find_sector(read_frames(mirror / "echo-images" / "dicom" / "echo_cine_30frames.dcm")).hull
    for text in (np.s_[:45, :45], np.s_[:140, 298:], np.s_[195:, 280:], np.s_[222:]):
        assert not hull[text].any()
    assert hull[150, 50:285].all()
    assert hull[30:200, 168].all()
