"""Tables of how the model was built."""

from collections.abc import Sequence

from cardiopipe.core.evidence import ClusterProfile, Evidence, Fidelity, FoldChoice
from cardiopipe.core.records import Array
from cardiopipe.evaluation.intervals import Estimate
from cardiopipe.reporting.page import UNDEFINED, number, percent
from cardiopipe.reporting.table import Cell, Ranged, Table, Text
from cardiopipe.reporting.wording import over_folds


def fit_tables(evidence: Evidence) -> dict[str, Table]:
    choices = (
        "Fold",
        "Network",
        "Cluster",
        "Features",
        "Synthetic rows per real row",
        "PCA components",
        "Blend",
    )
    return {
        "choices": Table(choices, list(map(_choice, evidence.choices)), text=True),
        "clusters": _clusters(evidence.clusters),
        "synthetic": Table(("Question", "Synthetic rows", "Real patients"), _fidelity(evidence.fidelity)),
    }


def _choice(choice: FoldChoice) -> tuple[Cell, ...]:
    settings = (
        f"{name.replace('_', ' ')} {format(value, '.3g' if isinstance(value, float) else '')}"
        for name, value in choice.settings.items()
        if value or name != "linear_prior"
    )
    blend = ", ".join(f"{name} {number(weight, 2)}" for name, weight in choice.blend.items())
    return (
        "Final" if choice.fold is None else choice.fold + 1,
        Text(choice.network, ", ".join(settings)),
        "yes" if choice.cluster else "no",
        "all" if choice.features is None else Text(str(len(choice.features)), ", ".join(choice.features)),
        f"{choice.synthetic_ratio:.2g}" if choice.synthetic_ratio else "none",
        choice.components or "none",
        Text("", blend) if blend else "none",
    )


def _clusters(clusters: Sequence[ClusterProfile]) -> Table:
    rows: list[list[Cell]] = []
    if clusters:
        rows.append(["Patients", *(each.patients for each in clusters)])
        rows.append(["With the outcome", *(percent(each.outcome_share) for each in clusters)])
        rows += [
            [name, *(each.modes.get(name, UNDEFINED) for each in clusters)] for name in clusters[0].modes
        ]
    return Table(("Cluster", *(str(index + 1) for index in range(len(clusters)))), rows)


def _fidelity(found: Fidelity | None) -> list[tuple[Cell, ...]]:
    def spread(folds: Array, share: bool = False) -> Ranged:
        return Ranged(Estimate(*map(float, over_folds(folds))), share=share)

    if found is None:
        return []
    useful = "AUC on held-out patients of a model trained on these rows alone"
    real = "AUC of a classifier that tells them from held-out patients; 0.5 is best"
    close = "Median distance to the nearest training patient, beside that of held-out patients"
    copy = "Share equal to a training patient, beside that of held-out patients"
    return [
        (Text("Are they useful?", useful), spread(found.trained_on_synthetic), spread(found.trained_on_real)),
        (Text("Do they look real?", real), spread(found.detection), None),
        (
            Text("Do they sit too close to someone?", close),
            spread(found.synthetic_distance),
            spread(found.held_out_distance),
        ),
        (
            Text("Do they copy anyone?", copy),
            spread(found.synthetic_copies, True),
            spread(found.held_out_copies, True),
        ),
    ]
