"""The `auto` recipe's out-of-fold AUC against four peers', on its own outer folds."""

import sys
from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.cohorts import FILES, auto_params, is_present, load_cohort, run_auto
from benchmarks.lines import Line, Run, line, not_run
from benchmarks.peers.automl import aucs
from benchmarks.sides import Found, SideError, ours, theirs, timed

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
# The defaults of `auto` were chosen on the folds of seeds 0 and 1.
FIRST_SEED = 2


def compare(run: Run) -> Iterator[Line]:
    wanted = ALL_COHORTS if run.full else COHORTS
    cohorts = [name for name in wanted if is_present(name)]
    seeds = range(FIRST_SEED, FIRST_SEED + (run.most_repeats or (3 if run.full else 1)))
    records, broken = [], set()
    for seed, cohort in product(seeds, cohorts):
        # On so many rows another seed changes the AUC in the fourth place, and takes five minutes.
        if cohort == "kaggle-cardio" and seed != FIRST_SEED:
            records += [
                r | {"seed": seed} for r in records if (r["cohort"], r["seed"]) == (cohort, FIRST_SEED)
            ]
            continue
        found = {"ours": (own := trained(run, cohort, seed))}
        for peer in (name for name in NEEDS if name not in broken):
            given = own["data"] | {"peer": peer.lower(), "seconds": TIME_GIVEN * own["seconds"], "seed": seed}
            try:
                found[peer] = theirs(f"{PEER}:out_of_fold", run.folder, NEEDS[peer], **given)
            except SideError as error:
                broken.add(peer)
                yield not_run(error) | {"case": f"mean AUC, {peer}"}
        records += [each | {"side": side, "cohort": cohort, "seed": seed} for side, each in found.items()]
        print(cohort, seed, *(f"{side} {each['auc']:.4f}" for side, each in found.items()), file=sys.stderr)
    scope = f"cohorts: {len(cohorts)} of {len(ALL_COHORTS)}; seeds: {len(seeds)}"
    scope += ", and 1 for kaggle-cardio" * ("kaggle-cardio" in cohorts and len(seeds) > 1)
    scope += "".join(f"; without {name}" for name in sorted(broken | {*wanted} - {*cohorts}))
    yield from judged(pd.DataFrame(records).query("side not in @broken"), scope)


def judged(records: pd.DataFrame, scope: str) -> Iterator[Line]:
    """From a record for each side, cohort and seed."""
    # Cohorts × sides. Pooling the folds punishes a peer whose risks have another scale in each.
    pooled, within, seconds = (
        records.pivot_table(figure, "cohort", "side", sort=False)
        for figure in ("auc", "within folds", "seconds")
    )

    def side(name: str, quality: Found) -> Found:
        gigabytes = records.loc[records["side"] == name, "gigabytes"].max()
        return {"seconds": seconds[name].sum(), "gigabytes": gigabytes, "quality": quality}

    peers = pooled.drop(columns="ours")
    for peer in peers:
        own, other = (
            side(name, {"mean AUC": pooled[name].mean(), "within folds": within[name].mean()})
            for name in ("ours", peer)
        )
        by_seed = (records.pivot_table(figure, "seed", "side") for figure in ("auc", "within folds"))
        yield line(
            peer,
            1,
            np.minimum(*(auc["ours"] / auc[peer] for auc in by_seed)),
            own,
            other,
            case=f"mean AUC, {peer}",
            note=scope,
        )
    ratios = (pooled["ours"] + MARGIN) / peers.max(axis=1)
    best = peers.loc[worst := ratios.idxmin()].idxmax()
    own, other = (side(name, {"AUC": pooled.loc[worst, name]}) for name in ("ours", best))
    case, each = f"AUC + {MARGIN} on the worst cohort, {worst}", pooled.to_dict("index")
    yield line(best, 1, ratios.min(), own, other, case=case, note=scope, aucs=each)


@cache
def trained(run: Run, cohort: str, seed: int, ablate: bool = True) -> Found:
    return ours(train, run.folder, name=cohort, seed=seed, ablate=ablate)


def train(name: str, seed: int, ablate: bool) -> Found:
    """Times the stages from `prepare` to `train`. Writes the model, and the rows with their folds."""
    from cardiopipe.registry.bundle import write_bundle
    from cardiopipe.registry.manifest import Reference
    from cardiopipe.search.candidates import Tuning
    from cardiopipe.search.evidence import Results
    from cardiopipe.search.winners import Winners
    from cardiopipe.stages.reading import read_menus, read_plan

    folder, cohort, seconds = Path(f"{name}-{seed}-{ablate}"), load_cohort(name), []
    with timed(seconds):
        context = run_auto(folder, cohort, auto_params(seed, {} if ablate else {"train.ablate": []}))
    (cohort, plan), winners = read_plan(context), context.read("train", Winners)
    risk = Results(cohort, plan, read_menus(context), context.read("tune", Tuning), winners).risks(
        cohort.values
    )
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
