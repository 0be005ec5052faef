"""The stork paper: a convolutional fuzzy network on six features of the Kaggle set, one of them the id."""

from collections.abc import Callable
from functools import partial

import numpy as np

from cardiopipe.core.network import Network
from cardiopipe.core.recipe import Baseline
from cardiopipe.replication.bench import Bench
from cardiopipe.replication.claims import Claim, Figure, Ladder, Replication
from cardiopipe.replication.protocol import (
    Protocol,
    Split,
    accuracy,
    baseline_accuracy,
    run_all,
    split,
    with_columns,
)

CITATION = "Scientific Reports 2025, doi:10.1038/s41598-025-02924-w"
BASELINES: dict[Baseline, tuple[str, float]] = {
    "linear-svm": ("SMO (a linear SVM)", 84.16),
    "svm": ("SVM", 96.72),
    "forest": ("Random forest", 94.25),
    "knn": ("KNN", 80.65),
    "bagging": ("Bagging", 97.47),
}
KEPT = ("age", "height", "gender", "cholesterol", "weight")
PAPER_ROWS = 60_000


def replicate_dcfnn(bench: Bench) -> Replication:
    patients = bench.cohort("kaggle-cardio")
    used = patients.take(np.flatnonzero(patients.rows <= PAPER_ROWS))
    batch = 64 if bench.quick else 256
    network = Network(
        architecture="fuzzy",
        width=32,
        head=64,
        dropout=0.5,
        optimizer="sgd",
        learning_rate=0.01,
        batch_size=batch,
    )
    protocol = Protocol(network, 10 if bench.quick else 50)

    def splits(names: tuple[str, ...], *, with_id: bool) -> list[Split]:
        # The id rises with the row number, which stands in for it.
        cohort = with_columns(used, names, **({"id": used.rows} if with_id else {}))
        return [split(cohort, 0.7, 0.1, bench.seed)]

    published = splits(KEPT, with_id=True)

    def as_published() -> tuple[Figure, Figure]:
        models = protocol.fit(published, bench.seed)
        return accuracy(models, [published[0].test]), accuracy(models, [published[0].training])

    experiments: dict[str, Callable] = {
        "every feature": partial(
            protocol.accuracy, splits(tuple(used.about.names), with_id=False), bench.seed
        ),
        "as published": as_published,
        "without the id": partial(protocol.accuracy, splits(KEPT, with_id=False), bench.seed),
    }
    experiments |= {name: partial(baseline_accuracy, name, published, bench.seed) for name in BASELINES}
    rerun = run_all(experiments)
    on_test, on_training = rerun["as published"]
    honest = bench.honest(
        "dcfnn", patients, train={"ablate": []}, evaluate={"baselines": list(BASELINES)}
    ).accuracy

    claims = [Claim("DCFNN, Kaggle", 99.05, on_test, honest["network"])]
    claims += [
        Claim(f"{title}, Kaggle", value, rerun[name], honest[name])
        for name, (title, value) in BASELINES.items()
    ]
    rungs = [
        ("As published: six features, the id among them", on_test),
        ("Leave out the id", rerun["without the id"]),
        ("Use every feature, blood pressure among them", rerun["every feature"]),
        ("Nested cross-validation, with selection and tuning in each fold", honest["network"]),
    ]
    remarks = [
        f"Even on its own training rows, the protocol's network scores {on_training.value:.1f}%. The paper's "
        "selected features omit blood pressure, the strongest predictor.",
        "The paper gives no layer sizes, so they are ours. The protocol uses the first 60,000 rows, and "
        f"batches of {batch} where the paper has 5. Two further baselines are not defined there, "
        "and were not run.",
    ]
    return Replication("dcfnn", CITATION, claims, [Ladder("DCFNN on the Kaggle set", rungs)], remarks)
