"""The Harris hawks paper: five networks on six binned features of the Kaggle cardiovascular set."""

from collections.abc import Callable
from functools import partial

import numpy as np
from pydantic import ValidationError

from cardiopipe.core.cohort import Cohort
from cardiopipe.core.errors import UserError
from cardiopipe.core.network import Network
from cardiopipe.core.recipe import EncodeSettings
from cardiopipe.features.derived import with_derived
from cardiopipe.features.encoding import Encoder, typical_rows
from cardiopipe.features.kmodes import assign, fit_kmodes
from cardiopipe.replication.bench import Bench
from cardiopipe.replication.claims import Claim, Figure, Ladder, Replication
from cardiopipe.replication.protocol import Protocol, complete_rows, run_all, split, with_columns

CITATION = "Scientific Reports 2025, doi:10.1038/s41598-025-22326-2"
REPORTED = {"mlp": 87.64, "cnn": 86.14, "lstm": 87.91, "bilstm": 87.78, "gru": 88.03}
TITLES = {"mlp": "MLP", "cnn": "CNN", "lstm": "LSTM", "bilstm": "BiLSTM", "gru": "GRU"}
# The paper's selection, less the cluster id.
KEPT = ("cholesterol", "smoke", "age", "bmi", "map")
# The paper gives no number of clusters, and how much of the label they carry depends on it.
CLUSTER_COUNTS = (2, 4, 8)


def replicate_hho(bench: Bench) -> Replication:
    recipe, patients = bench.params.recipes["hho"], bench.cohort("kaggle-cardio")
    everyone = with_derived(patients)
    trimmed = complete_rows(
        everyone.take(np.flatnonzero(typical_rows(everyone.values, everyone.about, 0.02)))
    )
    try:
        networks = {key: Network(**recipe.tune.networks[key]) for key in REPORTED}
    except (KeyError, ValidationError):
        raise UserError(
            f"To replicate the paper, the hho recipe needs its networks {', '.join(REPORTED)}, with "
            "no range or list of choices. Copy them from a new workspace."
        ) from None

    def rerun(key: str, cohort: Cohort, *, with_label: bool) -> Figure:
        """As in the paper, bins and clusters are fitted to all rows before the split."""
        codes = Encoder.fit(cohort.values, cohort.about, EncodeSettings(keep_sources=False)).codes(
            cohort.values
        )
        names = [name for name in cohort.about.names if name not in ("height", "weight", "ap_hi", "ap_lo")]
        clustered = np.column_stack([codes, cohort.labels]) if with_label else codes
        splits = []
        for seed, count in enumerate(CLUSTER_COUNTS, bench.seed):
            centres = fit_kmodes(clustered, count, 5, np.random.default_rng(seed))
            columns = {name: codes[:, names.index(name)] for name in KEPT}
            splits.append(
                split(
                    with_columns(cohort, [], **columns, cluster=assign(clustered, centres)), 0.64, 0.16, seed
                )
            )
        network = networks[key].model_copy(update={"batch_size": 64 if bench.quick else 256})
        return Protocol(network, 8 if bench.quick else 200, patience=3, scale="min-max").accuracy(
            splits, bench.seed
        )

    experiments: dict[str, Callable] = {
        key: partial(rerun, key, trimmed, with_label=True) for key in reversed(REPORTED)
    }
    experiments["without the label"] = partial(rerun, "mlp", trimmed, with_label=False)
    experiments["with outliers"] = partial(rerun, "mlp", everyone, with_label=False)
    protocol = run_all(experiments)
    honest = bench.honest("hho", patients, tune={"compare": list(REPORTED)}).accuracy

    claims = [
        Claim(f"{TITLES[key]}, Kaggle", value, protocol[key], honest[f"network:{key}"])
        for key, value in REPORTED.items()
    ]
    rungs = [
        ("The label among the inputs of K-modes", protocol["mlp"]),
        ("Cluster without the label", protocol["without the label"]),
        ("Score the patients with outlying measurements too", protocol["with outliers"]),
        ("Nested cross-validation, with selection in each fold", honest["network:mlp"]),
    ]
    remarks = [
        "The paper does not say that the label was among the inputs of K-modes. That is our inference: it is "
        "the only reading we found that comes near the reported figures, and the protocol column uses it.",
        f"The protocol's splits have {' or '.join(map(str, CLUSTER_COUNTS))} clusters. Its networks stop "
        "early, in larger batches, where the paper trains 200 epochs. SMOTE is left out of it, since the "
        "classes are already within a point of parity.",
    ]
    return Replication("hho", CITATION, claims, [Ladder("MLP on the Kaggle set", rungs)], remarks)
