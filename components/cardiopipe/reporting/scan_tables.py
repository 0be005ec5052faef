"""The tables that only a study of scans has."""

from collections.abc import Mapping

import numpy as np

from cardiopipe.evaluation.intervals import Estimate
from cardiopipe.evaluation.scores import CohortScores, ModelScores
from cardiopipe.imaging.agreement import CUT_OFFS
from cardiopipe.imaging.evidence import ScanResults
from cardiopipe.imaging.noise import NoiseGains
from cardiopipe.imaging.paper import REPORTED_GAINS, reported
from cardiopipe.imaging.plan import HELD_OUT, TRAINING, VALIDATION
from cardiopipe.reporting.names import MODELS, NETWORK
from cardiopipe.reporting.page import UNDEFINED, number
from cardiopipe.reporting.table import Cell, Ranged, Table, Text, share

CANDIDATES = {"unet": "U-Nets and Simpson's EF", "prcnn": "PRCNN"}
# Each score's title, and its digits.
AGREEMENT = {
    "dice": ("Dice of the cavity", 3),
    "dice_ed": ("at end-diastole", 3),
    "dice_es": ("at end-systole", 3),
    "ef_correlation": ("Correlation of EF", 3),
    "ef_mean_absolute_error": ("Mean absolute error of EF, points", 1),
    "ef_bias": ("Mean error of EF, points", 1),
    "ef_lower_limit": ("Lower limit of agreement", 1),
    "ef_upper_limit": ("Upper limit of agreement", 1),
} | {f"roc_auc_ef_below_{cut_off}": (f"AUC for an EF below {cut_off}", 3) for cut_off in CUT_OFFS}
GRADERS = {
    "grade_macro_f1_unet": ("From the U-Nets' EF", "all four grades"),
    "grade_macro_f1_cascade": ("PRCNN, then the DCNN", "all four grades"),
    "grade_macro_f1_dcnn": ("The DCNN alone", "the three grades of patients whose EF is below 50"),
}


def scan_tables(
    results: ScanResults, own: CohortScores, agreements: Mapping[str, dict[str, Estimate]], noise: NoiseGains
) -> dict[str, Table]:
    """`agreements` starts with the hold-out's."""
    held_out = next(iter(agreements.values()))
    return {
        "flow": _flow(results),
        "candidates": _candidates(results, own),
        "agreement": Table(
            ("Score", *agreements),
            [
                (
                    title,
                    *(
                        Ranged(each[name], digits=digits) if name in each else None
                        for each in agreements.values()
                    ),
                )
                for name, (title, digits) in AGREEMENT.items()
                if name in held_out
            ],
            ours=1,
        ),
        "paper": _paper(results, own),
        "grades": Table(
            ("Grader", "Macro-F1"),
            [(Text(*title), held_out[name]) for name, title in GRADERS.items() if name in held_out],
        ),
        "filters": Table(
            ("Filter", *(noise.capitalize() for noise in noise.noises), "All three", "Reported"),
            [
                (
                    name.title(),
                    *(number(gain, 2) for gain in (*gains.mean(axis=1), gains.mean())),
                    number(REPORTED_GAINS.get(name, np.nan), 2),
                )
                for name, gains in zip(noise.filters, noise.gains, strict=True)
            ],
        ),
    }


def _flow(results: ScanResults) -> Table:
    labels, folds = results.cohorts.own.labelled().labels, results.plan.folds
    parts = {
        TRAINING: Text("Training", "fits every network"),
        VALIDATION: Text("Validation", "tunes, calibrates, and picks the model to serve"),
        HELD_OUT: Text("Hold-out", "gives every score of this report"),
    }
    rows: list[tuple[Cell, ...]] = [
        (title, int((folds == part).sum()), int(labels[folds == part].sum())) for part, title in parts.items()
    ]
    if unlabelled := len(results.cohorts.own) - len(labels):
        rows.append((Text("Without an EF", "their masks can train the U-Nets"), unlabelled, UNDEFINED))
    return Table(("Part", "Patients", "With a low EF"), rows)


def _rates(model: ModelScores) -> list[Cell]:
    return [model.auc, *(share(model.metrics[name]) for name in ("accuracy", "sensitivity", "specificity"))]


def _candidates(results: ScanResults, own: CohortScores) -> Table:
    fitted = results.fitted
    rows = [
        [
            Text(title, "served" * (name == fitted.scored.served)),
            number(fitted.briers[name]),
            *_rates(own.others[NETWORK + name]),
        ]
        for name, title in CANDIDATES.items()
        if name in fitted.briers
    ]
    rows += [
        [Text(MODELS[name], "on image statistics"), UNDEFINED, *_rates(own.others[name])]
        for name in ("logistic", "boosted")
    ]
    return Table(
        ("Model", "Validation Brier ↓", "ROC AUC", "Accuracy", "Sensitivity", "Specificity"), rows, ours=2
    )


def _paper(results: ScanResults, own: CohortScores) -> Table:
    rows = [
        [
            name.upper().replace("-", ", ") + " units" * ("-" in name),
            *_rates(own.others[NETWORK + name]),
            " / ".join(f"{figure:g}" for figure in reported(name)) or UNDEFINED,
        ]
        for name in results.fitted.table
    ]
    return Table(("Model", "ROC AUC", "Accuracy", "Sensitivity", "Specificity", "Reported"), rows, ours=2)
