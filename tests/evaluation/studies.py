"""Simulated evidence, for the tests of evaluation and reporting."""

import numpy as np

from cardiopipe.core.evidence import (
    Ablation,
    ClusterProfile,
    Evidence,
    Fidelity,
    FoldChoice,
    HeldOut,
    LearningCurve,
    Memberships,
    Predictions,
    Search,
    Shuffles,
    Subgroup,
)
from cardiopipe.core.recipe import STEPS


def predictions(rows=300, signal=1.8, seed=0, others=("network", "logistic", "boosted"), **changes):
    """Calibrated risks with an AUC of Φ(signal / √2); the other models see the same score with noise."""
    random = np.random.default_rng(seed)
    labels = (random.random(rows) < 0.5).astype(np.int8)
    score = random.normal(size=rows) + signal * (labels - 0.5)

    def risk(noise):
        return 1 / (1 + np.exp(-max(signal, 0.1) * (score + noise * random.normal(size=rows))))

    fields = {
        "rows": random.permutation(rows) + 1,
        "labels": labels,
        "groups": random.permutation(rows).astype(np.uint64),
        "folds": np.arange(rows) % 5,
        "risk": risk(0),
        "threshold": 0.5,
        "others": {name: risk(0.2) for name in others},
    }
    return Predictions(**fields | changes)


def bare(own=None, **changes):
    """A study with nothing but its predictions."""
    fields = {
        **{"study": "demo", "recipe": "auto", "seed": 0, "provisional": False, "unlabelled": 0},
        **{"search_rows": None, "predictions": own or predictions(), "external": {}, "choices": ()},
        **{"searches": (), "curves": (), "clusters": (), "memberships": None, "fidelity": None},
        **{"notes": (), "seconds_per_1000_rows": 0.012, "lineage": {}},
    }
    return Evidence(**fields | changes)


def full(name="age", rows=300):
    """A study with every section, which shows `name` wherever a user's text can appear."""
    random = np.random.default_rng(1)
    networks, folds = ("dense", name), (0, 1, 2, 3, 4, None)
    own = predictions(
        rows, others=("network", "logistic", "boosted", "svm", "network:dense", f"network:{name}")
    )
    risk = own.others["network"]
    pairs = [(risk, np.sqrt(risk * random.random(rows))), (np.sqrt(risk * random.random(rows)), risk)]
    pairs += [(risk, own.others["svm"]), (risk, risk)]
    ablations = [
        Ablation(network="dense", step=step, with_step=pair[0], without_step=pair[1])
        for step, pair in zip(STEPS, pairs, strict=True)
    ]
    epochs = np.arange(1, 31)
    return bare(
        own.model_copy(update={"ablations": tuple(ablations)}),
        study=name,
        unlabelled=3,
        search_rows=10_000,
        external={
            name: predictions(294, 1.5, seed=1, folds=None),
            "few": predictions(123, 1, seed=2, folds=None, labels=(np.arange(123) > 7).astype(np.int8)),
            "all-ill": predictions(40, seed=3, folds=None, labels=np.ones(40, np.int8)),
        },
        held_out=(
            HeldOut(kind="time", name="later patients", trained_on=225, predictions=predictions(75, seed=4)),
            HeldOut(kind="site", name=name, trained_on=150, predictions=predictions(150, 0.7, seed=5)),
        ),
        subgroups=(
            Subgroup(column=name, level="= f", members=np.arange(rows) % 3 == 0),
            Subgroup(column=name, level="not recorded", members=np.arange(rows) == 1),
        ),
        shuffles=Shuffles(
            places=np.arange(rows), risks={"idle": own.risk, name: random.permutation(own.risk)}
        ),
        choices=tuple(
            FoldChoice(
                fold=fold,
                network="dense",
                settings={"width": 32, "activation": "relu", "dropout": 0.123456, "learning_rate": 0.0012345},
                cluster=fold == 1,
                features=(name, "cp", "thal", "ca", "oldpeak") if fold in (2, None) else None,
                synthetic_ratio=0.5 * (fold or 0),
                components=7 if fold == 3 else None,
                blend={"network": 0.4, "logistic": 0.45, "boosted": 0.15},
            )
            for fold in folds
        ),
        searches=tuple(
            Search(network=network, fold=fold, losses=np.append(np.nan, 0.38 + random.exponential(0.06, 29)))
            for network in networks
            for fold in folds
        ),
        curves=tuple(
            LearningCurve(
                network=network, training=0.3 + 0.4 / epochs, stopping=0.3 + 0.4 / epochs + epochs / 250
            )
            for network in networks
        ),
        clusters=tuple(
            ClusterProfile(patients=50, outcome_share=k / 6, modes={name: "50 to 60", "cp": name, "sex": "1"})
            for k in range(6)
        ),
        memberships=Memberships(
            inputs=(name, "chol", "thalach", "oldpeak", "cp"),
            centres=np.array([-1, 0, 1]) + random.normal(0, 0.2, (5, 3)),
            widths=random.uniform(0.3, 0.9, (5, 3)),
        ),
        fidelity=Fidelity(
            method="gan",
            **{
                field: mean * random.uniform(0.95, 1.05, 5)
                for field, mean in {
                    **{"trained_on_synthetic": 0.86, "trained_on_real": 0.9, "detection": 0.64},
                    **{"synthetic_distance": 2.1, "held_out_distance": 2.3},
                    **{"synthetic_copies": 0, "held_out_copies": 0},
                }.items()
            },
        ),
        notes=(f"A note on {name}.",),
        lineage={"data": "ab12" * 16, "parameters": "cd34" * 16, "code": "ef56" * 16},
    )
