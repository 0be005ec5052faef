import numpy as np
import pytest
from skimage.metrics import peak_signal_noise_ratio

from cardiopipe.imaging.filters import FILTERS
from cardiopipe.imaging.noise import NOISES, NoiseGains, noise_benchmark

FLAT = np.full((1, 160, 160), 0.5, np.float32)


@pytest.fixture(scope="module")
def result():
    return noise_benchmark(FLAT, seed=0)


@pytest.mark.parametrize(
    ("noise", "variance"), [("gaussian", 0.3**2), ("salt and pepper", 0.3 / 4), ("speckle", 0.3 / 4)]
)
def test_each_noise_has_the_strength_of_its_level(noise, variance):
    noisy = NOISES[noise](FLAT, 0.3, np.random.default_rng(0))
    assert (noisy.mean(), noisy.var()) == pytest.approx((0.5, variance), rel=0.04)


def test_a_mean_of_25_pixels_leaves_a_25th_of_the_noise(result):
    gains = result.gains[result.filters.index("mean"), result.noises.index("gaussian")]
    np.testing.assert_allclose(gains, [10 * np.log10(25)] * len(result.levels), atol=0.6)


def test_the_median_is_best_against_salt_and_pepper(result):
    assert result.filters[result.gains[:, result.noises.index("salt and pepper"), 0].argmax()] == "median"


def test_a_gain_is_the_rise_in_scikit_images_psnr(result):
    noisy = NOISES["gaussian"](FLAT, 0.1, np.random.default_rng(0)).clip(0, 1).astype(np.float32)
    after = np.array([peak_signal_noise_ratio(FLAT, FILTERS[name](noisy)) for name in result.filters])
    np.testing.assert_allclose(result.gains[:, 0, 0], after - peak_signal_noise_ratio(FLAT, noisy), atol=1e-4)


def test_a_black_frame_has_finite_gains_that_the_seed_decides(tmp_path):
    black = np.zeros((1, 16, 16), np.float32)
    noise_benchmark(black, seed=1).save(tmp_path / "gains")
    gains = NoiseGains.load(tmp_path / "gains").gains
    assert np.isfinite(gains).all()
    np.testing.assert_array_equal(gains, noise_benchmark(black, seed=1).gains)
    assert (gains != noise_benchmark(black, seed=2).gains).any()
