from typing import get_args

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, signal
from skimage import filters

from cardiopipe.core.imaging import Filter
from cardiopipe.imaging.filters import FILTERS


def kuan(frame):
    windows = sliding_window_view(np.pad(frame, 2, "symmetric"), (5, 5))
    mean, variance = windows.mean(axis=(2, 3)), windows.var(axis=(2, 3))
    variation = variance / np.where(mean > 0, mean, np.nan) ** 2
    speckle = np.nanmedian(variation)
    return mean + np.nan_to_num(np.clip((1 - speckle / variation) / (1 + speckle), 0, 1)) * (frame - mean)


ORACLES = {
    "wiener": lambda frame: signal.wiener(frame, 5),
    "gaussian": lambda frame: filters.gaussian(frame, 1, mode="reflect"),
    "median": lambda frame: ndimage.median_filter(frame, 5),
    "kuan": kuan,
    "mean": lambda frame: signal.convolve2d(frame, np.full((5, 5), 1 / 25), "same", "symm"),
    "butterworth": lambda frame: filters.butterworth(frame, 0.15, high_pass=False, order=2),
}


@pytest.mark.filterwarnings("ignore::RuntimeWarning:scipy")
@pytest.mark.parametrize("name", get_args(Filter))
@pytest.mark.parametrize("shape", [(32, 32), (31, 45)])
def test_each_frame_agrees_with_an_independent_filter(name, shape):
    rng = np.random.default_rng(0)
    frames = rng.random((2, 3, *shape), np.float32) * rng.random((2, 3, 1, 1), np.float32)
    frames[..., :12] = 0
    given = frames.copy()
    expected = [[ORACLES[name](frame.astype(float)).clip(0, 1) for frame in clip] for clip in frames]
    filtered = FILTERS[name](frames)
    assert filtered.dtype == np.float32
    np.testing.assert_allclose(filtered, expected, atol=1e-5)
    np.testing.assert_array_equal(frames, given)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize("level", [0, 0.3, 1])
def test_a_flat_frame_stays_flat(name, level):
    np.testing.assert_allclose(
        FILTERS[name](np.full((16, 16), level, np.float32))[2:-2, 2:-2], level, atol=1e-6
    )
