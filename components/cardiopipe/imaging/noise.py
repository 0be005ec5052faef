"""How much of each kind of added noise each filter takes away."""

from collections.abc import Callable

import numpy as np

from cardiopipe.core.records import Array, Record
from cardiopipe.imaging.filters import FILTERS

LEVELS = (0.1, 0.2, 0.3, 0.4, 0.5)


class NoiseGains(Record):
    filters: tuple[str, ...]
    noises: tuple[str, ...]
    levels: tuple[float, ...]
    # filters × noises × levels: the rise in PSNR from the noisy to the filtered frames, in dB.
    gains: Array


def _gaussian(clean: Array, deviation: float, rng: np.random.Generator) -> Array:
    return clean + rng.normal(0, deviation, clean.shape)


def _salt_and_pepper(clean: Array, share: float, rng: np.random.Generator) -> Array:
    draws = rng.random(clean.shape)
    return np.where(draws < share, draws < share / 2, clean)


def _speckle(clean: Array, variance: float, rng: np.random.Generator) -> Array:
    return clean * rng.gamma(1 / variance, variance, clean.shape)


NOISES: dict[str, Callable[[Array, float, np.random.Generator], Array]] = {
    "gaussian": _gaussian,
    "salt and pepper": _salt_and_pepper,
    "speckle": _speckle,
}


def noise_benchmark(clean: Array, seed: int) -> NoiseGains:
    """The mean gain over float32 frames in [0, 1]. Every filter meets the same noise, clipped to [0, 1]."""
    rng = np.random.default_rng(seed)
    gains = np.empty((len(FILTERS), len(NOISES), len(LEVELS)))
    for kind, add_noise in enumerate(NOISES.values()):
        for step, level in enumerate(LEVELS):
            noisy = np.clip(add_noise(clean, level, rng), 0, 1).astype(np.float32)
            after = [_psnr(denoise(noisy), clean) for denoise in FILTERS.values()]
            gains[:, kind, step] = np.array(after) - _psnr(noisy, clean)
    return NoiseGains(filters=tuple(FILTERS), noises=tuple(NOISES), levels=LEVELS, gains=gains)


def _psnr(frames: Array, clean: Array) -> float:
    # Speckle leaves a black frame as it is.
    errors = np.maximum(np.square(frames - clean).mean(axis=(-2, -1), dtype=np.float64), 1e-12)
    return float(-10 * np.log10(errors).mean())
