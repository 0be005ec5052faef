"""Six filters against noise. Each takes float32 frames, … × height × width in [0, 1], one at a time."""

from collections.abc import Callable
from functools import wraps

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage

from cardiopipe.core.imaging import Filter
from cardiopipe.core.records import Array

WINDOW = 5
SIGMA = 1.0
# The Butterworth filter's order, and its cut-off in cycles a pixel.
ORDER, CUTOFF = 2, 0.15


def _frame_by_frame(one: Callable[[Array], Array]) -> Callable[[Array], Array]:
    # A single frame's intermediate arrays stay in the processor's cache.
    @wraps(one)
    def every(frames: Array) -> Array:
        filtered = np.empty(frames.shape, np.float32)
        for index in np.ndindex(frames.shape[:-2]):
            np.clip(one(frames[index]), 0, 1, out=filtered[index])
        return filtered

    return every


def _local_moments(frame: Array, edge: str) -> tuple[Array, Array]:
    average = ndimage.uniform_filter(frame, WINDOW, mode=edge)
    return average, np.maximum(ndimage.uniform_filter(frame * frame, WINDOW, mode=edge) - average**2, 0)


@_frame_by_frame
def wiener(frame: Array) -> Array:
    """m + max(v − ν, 0) / max(v, ν) · (x − m), with local mean m and variance v, and ν the mean of v."""
    # Black lies beyond the edge, as it does around the sector.
    average, variance = _local_moments(frame, "constant")
    noise = max(variance.mean(), 1e-12)
    return average + (1 - noise / np.maximum(variance, noise)) * (frame - average)


@_frame_by_frame
def gaussian(frame: Array) -> Array:
    return ndimage.gaussian_filter(frame, SIGMA)


@_frame_by_frame
def median(frame: Array) -> Array:
    # NumPy's vectorised sort is several times faster than SciPy's selection.
    windows = sliding_window_view(np.pad(frame, WINDOW // 2, "symmetric"), (WINDOW, WINDOW))
    return np.sort(windows.reshape(*frame.shape, -1))[..., WINDOW**2 // 2]


@_frame_by_frame
def kuan(frame: Array) -> Array:
    """m + w (x − m), with w = (1 − Cu² / Ci²) / (1 + Cu²) and Ci² = v / m² (Kuan et al., 1985)."""
    average, variance = _local_moments(frame, "reflect")
    lit = average > 1e-6
    if not lit.any():
        return average
    variation = variance / np.where(lit, average, 1) ** 2
    # Cu² is the median Ci² where there is a signal: the black around the sector has no speckle.
    speckle = max(np.median(variation[lit]), 1e-12)
    return average + (1 - speckle / np.maximum(variation, speckle)) / (1 + speckle) * (frame - average)


@_frame_by_frame
def mean(frame: Array) -> Array:
    return ndimage.uniform_filter(frame, WINDOW)


@_frame_by_frame
def butterworth(frame: Array) -> Array:
    """The low-pass H = 1 / (1 + (D / D₀)²ⁿ), with D the radial frequency."""
    height, width = frame.shape
    squared = (fft.fftfreq(height)[:, None] ** 2 + fft.rfftfreq(width) ** 2).astype(np.float32)
    return fft.irfft2(fft.rfft2(frame) / (1 + (squared / CUTOFF**2) ** ORDER), frame.shape)


FILTERS: dict[Filter, Callable[[Array], Array]] = {
    "wiener": wiener,
    "gaussian": gaussian,
    "median": median,
    "kuan": kuan,
    "mean": mean,
    "butterworth": butterworth,
}
