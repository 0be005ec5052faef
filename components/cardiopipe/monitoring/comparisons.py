"""Two-sample tests that hold their level however small the reference, the batch or a category is.

A study has one reference, so its sampling error comes back with every batch. Against much larger batches
an unlucky reference would alarm every time. A batch therefore counts for no more rows than the reference.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import kolmogorov
from scipy.stats import hypergeom

from cardiopipe.core.records import Array


class Comparison(NamedTuple):
    # From 0 (the same distribution) to 1 (no overlap).
    distance: float
    p_value: float


ALIKE = Comparison(0.0, 1.0)


def compare_numbers(reference: Array, batch: Array, alternative: Array | None = None) -> Comparison:
    """Kolmogorov-Smirnov, with the limiting p-value, which errs high for small samples and for ties.

    With an `alternative` reference, the distance is how far the batch strays from the band between the two.
    """
    if not len(reference) or not len(batch):
        return ALIKE
    samples = [np.sort(s) for s in (batch, reference, alternative) if s is not None]
    points = np.unique(np.concatenate(samples))
    seen, *band = (np.searchsorted(sample, points, side="right") / len(sample) for sample in samples)
    distance = float(np.maximum(seen - np.max(band, axis=0), np.min(band, axis=0) - seen).max())
    rows = min(len(batch), len(reference))
    return Comparison(distance, float(kolmogorov(distance * (1 / rows + 1 / len(reference)) ** -0.5)))


def compare_levels(reference: Array, batch: Array) -> Comparison:
    """Total variation distance, and Fisher's exact test of each level against the rest.

    A chi-square test would alarm on two or three patients in a rare level.
    """
    levels, codes = np.unique(np.concatenate([reference, batch]), return_inverse=True)
    if not len(reference) or not len(batch) or len(levels) < 2:
        return ALIKE
    before, now = (np.bincount(part, minlength=len(levels)) for part in np.split(codes, [len(reference)]))
    distance = float(np.abs(before / len(reference) - now / len(batch)).sum() / 2)
    rows = min(len(batch), len(reference))
    # A scaled count is rounded up for the lower tail and down for the upper, so rounding adds no evidence.
    up, down = -(-now * rows // len(batch)), now * rows // len(batch)
    total = len(reference) + rows
    tails = hypergeom.cdf(up, total, before + up, rows), hypergeom.sf(down - 1, total, before + down, rows)
    # Bonferroni over both tails of each level. Two levels mirror each other, and are one test.
    tests = 2 * len(levels) if len(levels) > 2 else 2
    return Comparison(distance, min(1.0, float(np.min(tails)) * tests))
