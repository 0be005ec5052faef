"""What a finished study hands to evaluation and the report. Nothing here is specific to tables."""

from typing import ClassVar, Literal

from cardiopipe.core.recipe import Step
from cardiopipe.core.records import Array, Record


class Ablation(Record):
    """Out-of-fold risks of a tuned network, refitted with one step and without it."""

    network: str
    step: Step
    with_step: Array
    without_step: Array


class Predictions(Record):
    """One entry per labelled patient, each scored by models that never saw them."""

    rows: Array
    labels: Array
    # Patients who share a value are resampled together.
    groups: Array
    # The outer fold, from 0. An external cohort has none.
    folds: Array | None = None
    risk: Array
    # That of the model that is served; and, out of fold, that of each row's own fold.
    threshold: float
    fold_thresholds: Array | None = None
    # Risks of other models: always `network` (the tuned network alone), `logistic` and `boosted`;
    # `network:NAME` for each of several networks; and the recipe's further baselines.
    others: dict[str, Array]
    ablations: tuple[Ablation, ...] = ()
    # Further numbers for predictions.csv, by their columns' names.
    extra: dict[str, Array] = {}  # noqa: RUF012 (pydantic copies defaults)

    @property
    def thresholds(self) -> Array | float:
        return self.threshold if self.fold_thresholds is None else self.fold_thresholds


class HeldOut(Record):
    """Later patients, or a site's, scored by a whole study of the rest."""

    kind: Literal["time", "site"]
    name: str
    trained_on: int
    predictions: Predictions


class Subgroup(Record):
    column: str
    # Reads on from the column's name: `= female`, `under 50 years`.
    level: str
    # Marks its entries of the out-of-fold predictions.
    members: Array


class Shuffles(Record):
    """Out-of-fold risks with each feature shuffled in turn."""

    # Entries of the out-of-fold predictions. One that was shuffled several times appears as often.
    places: Array
    risks: dict[str, Array]


class Run(Record):
    """What `cardiopipe compare` needs. It lies beside the report, since a quick run keeps nothing else."""

    FILE: ClassVar[str] = "run.safetensors"

    recipe: str
    # Of the steps that search.
    samplers: dict[str, str]
    provisional: bool
    seed: int
    resamples: int
    rows: Array
    keys: Array
    labels: Array
    groups: Array
    folds: Array
    risk: Array


class FoldChoice(Record):
    """What inner validation picked for one outer fold, or for the final model (fold None)."""

    fold: int | None
    network: str
    settings: dict[str, bool | int | float | str]
    cluster: bool
    # The features that selection kept; None if no mask was used.
    features: tuple[str, ...] | None
    synthetic_ratio: float
    components: int | None
    blend: dict[str, float]


class Search(Record):
    """The inner-validation loss of each trial, in order. A failed trial is NaN."""

    network: str
    fold: int | None
    losses: Array


class LearningCurve(Record):
    """The final model's log-loss by epoch, on its training rows and on its early-stopping rows."""

    network: str
    training: Array
    stopping: Array


class ClusterProfile(Record):
    patients: int
    outcome_share: float
    # For each feature, the cluster's commonest level or bin, in words.
    modes: dict[str, str]


class Memberships(Record):
    """The fuzzy network's learned Gaussian sets, each array inputs × sets, on scaled inputs."""

    inputs: tuple[str, ...]
    centres: Array
    widths: Array


class Fidelity(Record):
    """How good the synthetic rows are. Each array has one entry per outer fold."""

    method: Literal["gan", "smote"]
    # AUC on held-out real patients, of one model trained on synthetic rows alone and on real rows alone.
    trained_on_synthetic: Array
    trained_on_real: Array
    # AUC of a classifier that tells synthetic rows from held-out real ones; 0.5 is best.
    detection: Array
    # Median distance to the nearest training patient, from synthetic rows and from held-out patients.
    synthetic_distance: Array
    held_out_distance: Array
    # Share of synthetic rows that equal a training patient, and the same share of held-out patients.
    synthetic_copies: Array
    held_out_copies: Array


class Evidence(Record):
    study: str
    recipe: str
    seed: int
    # True for a quick or overridden run.
    provisional: bool
    unlabelled: int
    # The rows that each candidate was trained on, if the search used a subsample and one inner fold.
    search_rows: int | None
    predictions: Predictions
    # The final model on each external cohort.
    external: dict[str, Predictions]
    held_out: tuple[HeldOut, ...] = ()
    subgroups: tuple[Subgroup, ...] = ()
    shuffles: Shuffles | None = None
    choices: tuple[FoldChoice, ...]
    searches: tuple[Search, ...]
    curves: tuple[LearningCurve, ...]
    clusters: tuple[ClusterProfile, ...]
    memberships: Memberships | None
    fidelity: Fidelity | None
    # Anything else that a reader should know, as whole sentences.
    notes: tuple[str, ...]
    seconds_per_1000_rows: float
    # Hashes of the data, the parameters and the code.
    lineage: dict[str, str]
