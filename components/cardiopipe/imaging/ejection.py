"""From outlines of the cavity to the ejection fraction (EF), its grade and the risk that it is low."""

from typing import Self

import numpy as np
from scipy import ndimage

from cardiopipe.core.records import Array, Record
from cardiopipe.models.logistic import sigmoid

DISCS = 20
# An EF from one edge up to the next has the grade between them.
GRADES, EDGES = ("severe", "moderate", "mild", "normal"), (30, 40, 50)
# A smaller share of the frame is a speck, and no ventricle.
SMALLEST_CAVITY = 0.003
# One view's error can take a very low EF this far under 0.
LEAST_VIEW_EF = -12
# Errors of more points than this pull on the line no harder: a reference EF can be mistyped.
USUAL_ERROR = 5.0
# Holds the line's slope near 1 (SD 0.3) where few patients fit it.
SLOPE_PRIOR = USUAL_ERROR / 0.3


def outline(chances: Array) -> Array:
    """The largest region that is more likely cavity than not, without holes."""
    regions, count = ndimage.label(chances > 0.5)
    largest = 1 + np.bincount(regions.ravel())[1:].argmax() if count else 1
    return ndimage.binary_fill_holes(regions == largest)


def vagueness(chances: Array) -> Array:
    """For each frame, the pixels that the U-Nets expect to have got wrong, per pixel of cavity."""
    pixels = (-2, -1)
    return np.minimum(chances, 1 - chances).sum(pixels) / np.maximum((chances > 0.5).sum(pixels), 1)


def discs(cavity: Array) -> tuple[float, Array]:
    """The length of the long axis, and the cavity's width at even steps along it, from the top."""
    points = np.argwhere(cavity)
    if len(points) < SMALLEST_CAVITY * cavity.size:
        return np.nan, np.full(DISCS, np.nan)
    axis = np.linalg.eigh(np.cov(points.T))[1][:, 1]
    along = points @ (axis if axis[0] >= 0 else -axis)
    length = np.ptp(along) + 1
    return length, np.histogram(along, DISCS)[0] / (length / DISCS)


def simpson(cavities: Array) -> float:
    """Simpson's method of discs, on views × phases × height × width. One view takes the discs to be round.

    A volume is π/4 · L/20 · Σ aᵢbᵢ. Each view's pixel size is in both volumes, so the EF needs none.
    """
    volumes = []
    for phase in cavities.swapaxes(0, 1):
        (first, widths), (second, depths) = discs(phase[0]), discs(phase[-1])
        volumes.append(np.sqrt(first * second) * (widths * depths).sum())
    return float(100 * (1 - volumes[1] / volumes[0]))


def contracts(cavities: Array) -> bool:
    """View by view: one with swapped phases would cancel the other, and pass for a failing heart."""
    return all(simpson(view[None]) > LEAST_VIEW_EF for view in cavities)


def dice(found: Array, reference: Array) -> Array:
    both, either = (
        (found & reference).sum(axis=(-2, -1)),
        found.sum(axis=(-2, -1)) + reference.sum(axis=(-2, -1)),
    )
    return 2 * both / np.maximum(either, 1)


def grades(ef: Array) -> Array:
    """Indices in GRADES."""
    return np.digitize(ef, EDGES)


class Line(Record):
    """Turns Simpson's EF into the cohort's reference EF."""

    centre: float
    level: float
    slope: float
    # The mean absolute error that is left, in points.
    error: float

    @classmethod
    def fit(cls, measured: Array, reference: Array, unseen: Array) -> Self:
        """The error is that of the `unseen` patients alone. They are too few to fix the line as well."""
        from scipy.optimize import least_squares

        found = np.isfinite(measured)
        centre = float(measured[found].mean()) if found.any() else 0.0
        offsets = np.where(found, measured - centre, 0)

        def misses(line: Array) -> Array:
            return np.append(line[0] + line[1] * offsets - reference, SLOPE_PRIOR * (line[1] - 1))

        best = least_squares(misses, [reference.mean(), 1], loss="huber", f_scale=USUAL_ERROR)
        # One usual error keeps a lucky few patients from certainty.
        error = np.abs(np.append(best.fun[:-1][unseen], USUAL_ERROR)).mean()
        return cls(centre=centre, level=float(best.x[0]), slope=float(best.x[1]), error=float(error))

    def ef(self, measured: float) -> float:
        """Where no ventricle was found, the cohort's usual EF."""
        return float(np.clip(self.level + self.slope * np.nan_to_num(measured - self.centre), 1, 99))

    def risk(self, ef: float, threshold: float) -> float:
        """Errors are taken to be logistic, whose mean absolute value is 2·ln 2 scales."""
        return float(sigmoid(np.array((threshold - ef) / (self.error / np.log(4)))))
