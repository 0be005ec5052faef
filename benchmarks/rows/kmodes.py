"""K-modes against the `kmodes` package, on the Kaggle set as the `hho` recipe bins it. One start each."""

from collections.abc import Iterator

import numpy as np

from benchmarks.cohorts import auto_params, large_cohort, load_cohort
from benchmarks.lines import Line, Run, no_higher, speed
from benchmarks.sides import Found, ours, repeated, theirs
from cardiopipe.features.derived import with_derived
from cardiopipe.features.encoding import Encoder
from cardiopipe.features.kmodes import assign, fit_kmodes


def compare(run: Run) -> Iterator[Line]:
    cohort, recipe = with_derived(load_cohort(large_cohort())), auto_params().recipes["hho"]
    np.save(
        run.folder / "codes", Encoder.fit(cohort.values, cohort.about, recipe.encode).codes(cohort.values)
    )
    given = {"clusters": recipe.cluster.clusters, "repeats": run.repeats(5)}
    found = speed(
        "kmodes", 200, ours(own, run.folder, **given), theirs(f"{__name__}:peer", run.folder, **given)
    )
    yield no_higher(found, "cost") | {"case": large_cohort()}


def own(clusters: int, repeats: int) -> Found:
    codes = np.load("codes.npy")

    def fit(seed: int) -> tuple[np.ndarray, np.ndarray]:
        centres = fit_kmodes(codes, clusters, 1, np.random.default_rng(seed))
        return centres, assign(codes, centres)

    seconds, fits = repeated(fit, repeats)
    return {
        "seconds": seconds,
        "quality": {"cost": [int((codes != centres[of]).sum()) for centres, of in fits]},
    }


def peer(clusters: int, repeats: int) -> Found:
    from kmodes.kmodes import KModes

    codes = np.load("codes.npy")
    # Its default start, Cao's, has no chance in it, so there is one run and no use for a second core.
    seconds, fits = repeated(lambda seed: KModes(clusters, random_state=seed).fit(codes), repeats)
    return {"seconds": seconds, "quality": {"cost": [each.cost_ for each in fits]}}
