"""Our GAN against CTGAN at its defaults: synthetic rows for each of Statlog's five outer folds."""

from collections.abc import Iterator
from importlib import import_module

import numpy as np

from benchmarks.cohorts import auto_params, load_cohort
from benchmarks.lines import Line, Run, no_higher, provided, speed
from benchmarks.sides import Found, ours, repeated, theirs
from cardiopipe.augment.pools import make_pools
from cardiopipe.cohorts.folds import plan_folds
from cardiopipe.core.cohort import Cohort
from cardiopipe.features.menus import Pool

NEEDS = ["ctgan==0.12.1"]
USEFUL, DETECTED = "AUC when trained on them", "AUC of their detection"


def compare(run: Run) -> Iterator[Line]:
    from cardiopipe.augment.fidelity import score_fidelity

    folds, ratio = _folds(), auto_params().recipe("s").augment.ratio
    np.savez(run.folder / "training", *(np.column_stack([rows.values, rows.labels]) for rows, _ in folds))
    categories = [i for i, column in enumerate(folds[0][0].about.features) if column.kind == "category"]
    given = {"categories": categories, "ratio": ratio, "repeats": run.repeats(1)}
    sides = (
        ours(own, run.folder, repeats=given["repeats"]),
        theirs("benchmarks.peers.synthesis:synthesize", run.folder, NEEDS, **given),
    )
    for side in sides:
        pools = (
            Pool(values=table[:, :-1], labels=table[:, -1].astype(np.int8), per_real_row=ratio)
            for table in map(np.array, side["tables"])
        )
        scored = [(rows, pool, held_out) for (rows, held_out), pool in zip(folds, pools, strict=True)]
        fidelity = score_fidelity(scored, "gan", seed=0)
        side["quality"] = {USEFUL: fidelity.trained_on_synthetic, DETECTED: fidelity.detection}
    found = no_higher(speed("CTGAN", 15, *sides), DETECTED)
    useful = found["quality"][USEFUL]
    yield provided(found, useful["ours"] >= useful["peer"], "Our rows train a worse model")


def own(repeats: int) -> Found:
    # Neither side's imports are timed.
    import_module("cardiopipe.augment.gan")
    sets, settings = [rows for rows, _ in _folds()], auto_params().recipe("s").augment
    seconds, pools = repeated(lambda seed: make_pools(sets, settings, seed), repeats)
    return {
        "seconds": seconds,
        "tables": [np.column_stack([each.values, each.labels]).tolist() for each in pools[0]],
    }


def _folds() -> list[tuple[Cohort, Cohort]]:
    """Each fold's training rows and held-out rows. Statlog has no gaps, which CTGAN would refuse."""
    cohort = load_cohort("statlog")
    plan = plan_folds(cohort, auto_params().split, seed=0)
    return [
        (cohort.take(plan.sets[plan.set_without(fold)].rows), cohort.take(plan.rows_of(fold)))
        for fold in range(plan.count)
    ]
