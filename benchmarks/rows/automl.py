"""The `auto` recipe's out-of-fold AUC against four peers', on its own outer folds."""

from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.cohorts import FILES, auto_params, load_cohort, run_auto
from benchmarks.lines import Line, Run, line
from benchmarks.peers.automl import aucs
from benchmarks.sides import Found, NoDataError, ours, theirs, timed

PEER = "benchmarks.peers.automl"
NEEDS = {
    "FLAML": ["flaml[automl]==2.8.0"],
    "AutoGluon": ["autogluon.tabular[lightgbm,catboost,xgboost,fastai]==1.6.3"],
    "CatBoost": [],
    "logistic": [],
}
COHORTS = ("cleveland", "uci-heart", "uci-echo", "eicu")
ALL_COHORTS = tuple(
    dict.fromkeys((*COHORTS, "hungarian", "switzerland", "long-beach", "statlog", *FILES, "kaggle-cardio"))
)
# The peers' time as a multiple of ours, and the AUC by which we may trail the best of them on any cohort.
TIME_GIVEN, MARGIN = 2, 0.005


def compare(run: Run) -> Iterator[Line]:
    cohorts, absent = [], []
    for name in ALL_COHORTS if run.full else COHORTS:
        try:
            load_cohort(name)
            cohorts.append(name)
        except NoDataError:
            absent.append(name)
    seeds = range(run.most_repeats or (3 if run.full else 1))
    scope = f"cohorts: {len(cohorts)} of {len(ALL_COHORTS)}; seeds: {len(seeds)}"
    note = {"note": scope + (f"; the data of {', '.join(absent)} is absent" if absent else "")}
    runs: dict[str, list[Found]] = {name: [] for name in ("ours", *NEEDS)}
    for seed, cohort in product(seeds, cohorts):
        runs["ours"].append(own := trained(run, cohort, seed))
        for peer, needs in NEEDS.items():
            given = own["data"] | {"peer": peer.lower(), "seconds": TIME_GIVEN * own["seconds"], "seed": seed}
            runs[peer].append(theirs(f"{PEER}:out_of_fold", run.folder, needs, **given))
    # Pooling the folds punishes a peer whose risks are on a different scale in each, so both are judged.
    pooled, within = (
        {name: np.reshape([each[kind] for each in found], (len(seeds), -1)) for name, found in runs.items()}
        for kind in ("auc", "within folds")
    )

    def side(name: str, by_cohort: np.ndarray) -> Found:
        return {
            "seconds": sum(each["seconds"] for each in runs[name]) / len(seeds),
            "gigabytes": max(each["gigabytes"] for each in runs[name]),
            "quality": {f"{cohort} AUC": auc for cohort, auc in zip(cohorts, by_cohort.T, strict=True)}
            | {"mean AUC within folds": [each["within folds"] for each in runs[name]]},
        }

    own = side("ours", pooled["ours"])
    for peer in NEEDS:
        ratios = np.minimum(*(auc["ours"].mean(axis=1) / auc[peer].mean(axis=1) for auc in (pooled, within)))
        yield line(peer, 1, ratios, own, side(peer, pooled[peer]), case=f"mean AUC, {peer}", **note)
    # Peers × cohorts.
    means = np.array([pooled[peer].mean(axis=0) for peer in NEEDS])
    ratios = (pooled["ours"].mean(axis=0) + MARGIN) / means.max(axis=0)
    best = list(NEEDS)[means[:, ratios.argmin()].argmax()]
    case = f"AUC + {MARGIN} on the worst cohort, {cohorts[ratios.argmin()]}"
    yield line("the best of the four", 1, ratios.min(), own, side(best, means.max(axis=0)), case=case, **note)


@cache
def trained(run: Run, cohort: str, seed: int, ablate: bool = True) -> Found:
    load_cohort(cohort)
    return ours(train, run.folder, name=cohort, seed=seed, ablate=ablate)


def train(name: str, seed: int, ablate: bool) -> Found:
    """Times the stages from `prepare` to `train`. Writes the model, and the rows with their folds."""
    from cardiopipe.registry.bundle import write_bundle
    from cardiopipe.registry.manifest import Reference
    from cardiopipe.search.winners import Winners
    from cardiopipe.stages.reading import read_plan

    folder, cohort, seconds = Path(f"{name}-{seed}-{ablate}"), load_cohort(name), []
    with timed(seconds):
        context = run_auto(folder, cohort, auto_params(seed, {} if ablate else {"train.ablate": []}))
    (cohort, plan), winners = read_plan(context), context.read("train", Winners)
    risk = np.empty(len(cohort))
    for fold, models in enumerate(winners.folds):
        risk[plan.rows_of(fold)] = models.served.risk(cohort.values[plan.rows_of(fold)])
    write_bundle(folder / "bundle", winners.final.served, Reference(cohort=cohort, risk=risk), {}, {})
    table = pd.DataFrame(cohort.values, columns=cohort.about.names)
    table.assign(label=cohort.labels, fold=plan.folds).to_csv(folder / "table.csv", index=False)
    categories = [column.name for column in cohort.about.features if column.kind == "category"]
    return {
        "seconds": seconds[0],
        **aucs(cohort.labels, risk, plan.folds),
        "bundle": str(folder / "bundle"),
        "folds": plan.count,
        "data": {"table": str(folder / "table.csv"), "categories": categories},
    }
