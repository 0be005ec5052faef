"""Fuzzy C-means against scikit-fuzzy: each pixel's memberships in a simulated clip. Both use one core."""

from collections.abc import Callable, Iterator

import numpy as np

from benchmarks.lines import Line, Run, no_higher, speed
from benchmarks.sides import Found, ours, repeated, theirs
from cardiopipe.imaging.fuzzy_cmeans import fuzzy_cmeans
from cardiopipe.imaging.phantom import phantom_clip

CLUSTERS, FRAMES, SIDE = 3, 32, 112


def compare(run: Run) -> Iterator[Line]:
    repeats = run.repeats(5)
    sides = ours(own, run.folder, repeats=repeats), theirs(f"{__name__}:peer", run.folder, repeats=repeats)
    yield no_higher(speed("scikit-fuzzy", 200, *sides), "objective", 1e-4)


def own(repeats: int) -> Found:
    return _measure(lambda levels: fuzzy_cmeans(levels, CLUSTERS).memberships.take(levels, axis=0), repeats)


def peer(repeats: int) -> Found:
    from skfuzzy.cluster import cmeans

    # The tolerance and the limit are those of its own example.
    return _measure(lambda levels: cmeans(levels[None] / 255, CLUSTERS, 2, 0.005, 1000, seed=0)[1].T, repeats)


def _measure(memberships: Callable[[np.ndarray], np.ndarray], repeats: int) -> Found:
    clips = [
        phantom_clip(np.random.default_rng(seed), 55, 0, FRAMES, SIDE)[0].ravel() for seed in range(repeats)
    ]
    seconds, found = repeated(lambda seed: memberships(clips[seed]), repeats)
    return {"seconds": seconds, "quality": {"objective": list(map(_objective, clips, found))}}


def _objective(levels: np.ndarray, memberships: np.ndarray) -> float:
    """J = Σᵢ Σⱼ uᵢⱼ² (xᵢ − vⱼ)², at the centres that the memberships give."""
    greys, weights = levels / 255, memberships.astype(float) ** 2
    return float((weights * (greys[:, None] - greys @ weights / weights.sum(axis=0)) ** 2).sum())
