"""Random numbers that belong to a row, so that its luck depends neither on its place nor on other rows."""

import numpy as np
from pandas.util import hash_array

from cardiopipe.core.records import Array

# 2⁶⁴ over the golden ratio. With it, hashing a counter is SplitMix64 (Steele, Lea and Flood, 2014).
STRIDE = np.uint64(0x9E3779B97F4A7C15)


def branch(streams: Array, number: Array | int) -> Array:
    """Another stream for each number. Both broadcast."""
    steps = (np.atleast_1d(number).astype(np.uint64) + np.uint64(1)) * STRIDE
    mixed = streams + steps
    return hash_array(mixed.ravel()).reshape(mixed.shape)


def uniform(streams: Array, number: Array | int) -> Array:
    """That draw of each stream, in [0, 1)."""
    return (branch(streams, number) >> np.uint64(11)) * 2.0**-53
