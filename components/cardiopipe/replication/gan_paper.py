"""Sarra et al.: a 1D-CNN and a Bi-LSTM on three small cohorts, then on Cleveland with 10,000 GAN rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from time import process_time
from timeit import repeat
from typing import Any

import numpy as np

from cardiopipe.augment.gan import Generator, fit_generators
from cardiopipe.cohorts.catalogue.entry import Original
from cardiopipe.cohorts.conform import read_cohort
from cardiopipe.cohorts.inference import infer_schema
from cardiopipe.cohorts.reading import read_table
from cardiopipe.cohorts.sources import locate
from cardiopipe.core.cohort import Cohort, whole_rows
from cardiopipe.core.errors import UserError
from cardiopipe.core.network import Network
from cardiopipe.core.recipe import GanSettings
from cardiopipe.models.fitted import FittedNetwork
from cardiopipe.replication.bench import Bench, Honest
from cardiopipe.replication.claims import Claim, Figure, Ladder, Replication
from cardiopipe.replication.protocol import (
    Protocol,
    Split,
    accuracy,
    baseline_accuracy,
    complete_rows,
    run_all,
    split,
    with_columns,
)

CITATION = "Sarra et al., Diagnostics 2022, doi:10.3390/diagnostics12122899"
COMPREHENSIVE = Original(
    "comprehensive/heart_statlog_cleveland_hungary_final.csv",
    "7d7dc50ab0883efba2bd52e6aac4a273407f48fefe2f1e2503f202c82e6b36be",
)
NETWORKS: dict[str, dict[str, Any]] = {
    "cnn": {"architecture": "cnn", "width": 40, "width2": 8, "kernel": 5, "head": 80},
    "bilstm": {
        "architecture": "bilstm",
        "width": 112,
        "width2": 48,
        "readout": "all",
        "head": 48,
        "dropout": 0.7,
    },
}
COMMON = {"activation": "elu", "learning_rate": 0.01}
TITLES = {"cnn": "CNN", "bilstm": "Bi-LSTM"}
REPORTED = {
    "Cleveland": {"cnn": 87.10, "bilstm": 88.52},
    "Statlog": {"cnn": 81.48, "bilstm": 80.00},
    "Comprehensive": {"cnn": 94.96, "bilstm": 94.96},
    "GAN": {"cnn": 99.1, "bilstm": 99.3},
    # 68.8 of 72.6 ms, and 74.8 of 80.4 ms.
    "time": {"cnn": 94.8, "bilstm": 93.0},
}
AUGMENTED_EPOCHS = {"cnn": 70, "bilstm": 150}
SYNTHETIC_ROWS, TIMED_ROWS = 10_000, 61


def replicate_gan(bench: Bench) -> Replication:
    cohorts = {"Cleveland": bench.cohort("cleveland"), "Statlog": bench.cohort("statlog")}
    sites = bench.cohort("uci-heart")
    sites = with_columns(sites, [name for name in sites.about.names if name not in ("ca", "thal")])
    remarks = [
        "The paper's test set for the augmented runs holds about 1,940 synthetic rows and 60 patients. "
        "Synthetic rows are easier to classify than patients, so its score says little about patients.",
        "The unaugmented Cleveland and Statlog figures come from test sets of about 60 and 27 patients, "
        "on which one split can land far from the next. The rerun keeps each network's best epoch on its "
        "validation rows. Both it and the honest study use the sizes that the paper's search found.",
    ]
    published = {name: complete_rows(cohort) for name, cohort in cohorts.items()}
    try:
        published["Comprehensive"] = _comprehensive(bench)
        remarks.append(
            "Comprehensive repeats 272 of its 1,190 rows, and its compilers filled missing cells with values "
            "that follow the diagnosis. The paper's authors inherited both with the file. The honest figure "
            "is on the four UCI sites that it was made from, with the same 11 features."
        )
    except UserError as error:
        remarks.append(f"The protocol was not rerun on Comprehensive. {error}")

    rerun = run_all(
        _augmented_experiments(bench, published["Cleveland"]) | _plain_experiments(bench, published, sites)
    )
    plain = {
        name: _unaugmented(bench, cohort) for name, cohort in (cohorts | {"Comprehensive": sites}).items()
    }
    full = bench.honest(
        "gan",
        cohorts["Cleveland"],
        augment={"use": "always", "method": "gan"},
        reduce={"use": "always"},
        evaluate={"baselines": ["svm", "ann"]},
        tune=_paper_networks(bench),
        train={"repeats": 1, "ablate": ["reduce"]},
    )

    claims = [
        Claim(
            f"{TITLES[key]}, {name}",
            REPORTED[name][key],
            rerun.get((name, key)),
            honest.accuracy[f"network:{key}"],
        )
        for name, honest in plain.items()
        for key in NETWORKS
    ]
    claims += [
        Claim("SVM, Cleveland", 86.88, rerun["Cleveland", "svm"], full.accuracy["svm"]),
        Claim("ANN, Cleveland", 93.44, rerun["Cleveland", "ann"], full.accuracy["ann"]),
    ]
    for key, title in TITLES.items():
        claims.append(
            Claim(
                f"GAN + {title}, Cleveland",
                REPORTED["GAN"][key],
                rerun["GAN", key][0],
                full.accuracy[f"network:{key}"],
            )
        )
    for key, title in TITLES.items():
        pairs = [
            (pair.with_step, pair.without_step)
            for fold in full.winners.folds
            for pair in fold.ablations
            if pair.network == key
        ]
        own = [(rerun["GAN", key][2], rerun["untimed", key])]
        protocol, honest = (_time_share(each, cohorts["Cleveland"]) for each in (own, pairs))
        claims.append(
            Claim(
                f"{title}'s prediction time with PCA, as % of that without",
                REPORTED["time"][key],
                protocol,
                honest,
                lower_is_better=True,
            )
        )

    ladders = [
        Ladder(
            "GAN + CNN on Cleveland",
            [
                ("As published: synthetic rows in the test set", rerun["GAN", "cnn"][0]),
                ("Test only on the patients among them", rerun["GAN", "cnn"][1]),
                ("Fit the GAN after the split", rerun["GAN after the split", "cnn"]),
                ("Nested cross-validation of every patient, with our GAN", full.accuracy["network:cnn"]),
            ],
        )
    ]
    if "Comprehensive" in published:
        rungs = [
            ("As published", rerun["Comprehensive", "cnn"]),
            ("Remove the repeated rows", rerun["distinct rows", "cnn"]),
            ("Fill missing cells without the diagnosis", rerun["UCI sites", "cnn"]),
            ("Nested cross-validation, with early stopping", plain["Comprehensive"].accuracy["network:cnn"]),
        ]
        ladders.append(Ladder("CNN on Comprehensive", rungs))
    return Replication("gan", CITATION, claims, ladders, remarks)


def _protocol(bench: Bench, key: str, epochs: int, components: int | None = None) -> Protocol:
    share = (0.3 if key == "cnn" else 0.1) if bench.quick else 1
    return Protocol(Network(**NETWORKS[key] | COMMON), max(1, round(share * epochs)), components=components)


def _seeds(bench: Bench, key: str) -> range:
    count = {"cnn": (10, 4), "bilstm": (3, 2)}[key][bench.quick]
    return range(bench.seed, bench.seed + count)


def _comprehensive(bench: Bench) -> Cohort:
    frame = read_table(locate(COMPREHENSIVE, bench.public, bench.workspace.downloads))
    return read_cohort(frame, infer_schema(frame, name="comprehensive", target="target"))


def _distinct(cohort: Cohort) -> Cohort:
    return cohort.take(np.unique(whole_rows(cohort.values), return_index=True)[1])


def _plain_experiments(
    bench: Bench, published: dict[str, Cohort], sites: Cohort
) -> dict[tuple[str, str], Callable]:
    def splits(name: str, cohort: Cohort, key: str) -> list[Split]:
        shares = (0.8, 0.1) if name == "Statlog" else (0.6, 0.2)
        return [split(cohort, *shares, seed) for seed in _seeds(bench, key)]

    runs = [(name, cohort, key) for key in reversed(NETWORKS) for name, cohort in reversed(published.items())]
    if "Comprehensive" in published:
        runs += [
            ("distinct rows", _distinct(published["Comprehensive"]), "cnn"),
            ("UCI sites", _distinct(sites), "cnn"),
        ]
    experiments: dict[tuple[str, str], Callable] = {
        (name, key): partial(_protocol(bench, key, 100).accuracy, splits(name, cohort, key), bench.seed)
        for name, cohort, key in runs
    }
    cleveland = splits("Cleveland", published["Cleveland"], "cnn")
    for name in ("svm", "ann"):
        experiments["Cleveland", name] = partial(baseline_accuracy, name, cleveland, bench.seed)
    for key in NETWORKS:
        # Prediction time does not depend on the weights, so one epoch will do.
        briefly = replace(_protocol(bench, key, 100), epochs=1)
        experiments["untimed", key] = lambda briefly=briefly: briefly.fit(cleveland[:1], bench.seed)[0]
    return experiments


def _augmented_experiments(bench: Bench, patients: Cohort) -> dict[tuple[str, str], Callable]:
    seeds = _seeds(bench, "cnn")[:5]
    count = SYNTHETIC_ROWS // 4 if bench.quick else SYNTHETIC_ROWS
    splits = [split(patients, 0.72, 0.08, seed) for seed in seeds]
    # A quick run takes half the steps, each twice as long. With longer ones, some of the GANs do not settle.
    haste = 2 if bench.quick else 1
    settings = GanSettings(style="paper", steps=50_000 // haste, batch_size=32, learning_rate=1e-4 * haste)
    generators = fit_generators(
        [patients] * len(seeds) + [each.training for each in splits], settings, bench.seed
    )

    def joined(real: Cohort, generator: Generator, rows: int, seed: int) -> Cohort:
        """Synthetic rows have row number 0."""
        labels = (np.arange(rows) % 2).astype(np.int8)
        fake = {"values": generator.sample(labels, np.random.default_rng(seed)), "labels": labels}
        fake |= {name: np.zeros(rows, dtype=getattr(real, name).dtype) for name in ("rows", "keys", "groups")}
        return real.model_copy(
            update={name: np.concatenate([getattr(real, name), fake[name]]) for name in fake}
        )

    def as_published(key: str, runs: int) -> tuple[Figure, Figure, FittedNetwork]:
        mixed = [
            split(joined(patients, generators[i], count, seeds[i]), 0.72, 0.08, seeds[i]) for i in range(runs)
        ]
        models = _protocol(bench, key, AUGMENTED_EPOCHS[key], 5).fit(mixed, bench.seed)
        tests = [each.test for each in mixed]
        return (
            accuracy(models, tests),
            accuracy(models, [t.take(np.flatnonzero(t.rows)) for t in tests]),
            models[0],
        )

    def after_the_split() -> Figure:
        mixed = [
            each._replace(training=joined(each.training, generator, round(0.72 * count), bench.seed))
            for each, generator in zip(splits, generators[len(seeds) :], strict=True)
        ]
        return _protocol(bench, "cnn", AUGMENTED_EPOCHS["cnn"], 5).accuracy(mixed, bench.seed)

    return {
        ("GAN", "bilstm"): partial(as_published, "bilstm", 1),
        ("GAN", "cnn"): partial(as_published, "cnn", len(seeds)),
        ("GAN after the split", "cnn"): after_the_split,
    }


def _paper_networks(bench: Bench) -> dict[str, Any]:
    networks = {key: settings | COMMON for key, settings in NETWORKS.items()}
    return {"networks": networks, "compare": list(networks), "patience": 3} | (
        {"epochs": 3} if bench.quick else {}
    )


def _unaugmented(bench: Bench, cohort: Cohort) -> Honest:
    return bench.honest(
        "gan",
        cohort,
        augment={"use": "never"},
        reduce={"use": "never"},
        tune=_paper_networks(bench),
        train={"repeats": 1},
        evaluate={"baselines": []},
    )


def _time_share(pairs: list[tuple[FittedNetwork, FittedNetwork]], cohort: Cohort) -> Figure:
    def seconds(model: FittedNetwork) -> float:
        return min(
            repeat(partial(model.logits, cohort.values[:TIMED_ROWS]), timer=process_time, number=3, repeat=10)
        )

    return Figure.over([seconds(with_pca) / seconds(without) for with_pca, without in pairs])
