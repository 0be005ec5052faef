"""A recipe: one section of settings per stage. `params.yaml` says what each setting means."""

from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, Field, model_validator

from cardiopipe.core.bodynet import BodyNetwork
from cardiopipe.core.errors import unknown
from cardiopipe.core.imaging import ScanPreparation, ScanTraining, ScanTuning
from cardiopipe.core.network import NetworkSpace, checked_space
from cardiopipe.core.samplers import SAMPLER_NAMES
from cardiopipe.core.settings import Settings

Use = Literal["never", "always", "search"]
Step = Literal["cluster", "select", "augment", "reduce"]
STEPS: tuple[Step, ...] = get_args(Step)
Blended = Literal["logistic", "boosted"]
Baseline = Literal["svm", "linear-svm", "ann", "forest", "knn", "bagging"]
Share = Annotated[float, Field(gt=0, lt=1)]


def _known_sampler(name: str) -> str:
    if name not in SAMPLER_NAMES:
        raise ValueError(unknown("sampler", name, SAMPLER_NAMES))
    return name


Sampler = Annotated[str, AfterValidator(_known_sampler)]


class SearchSettings(Settings):
    sampler: Sampler = "hho"
    mode: Literal["unbiased", "faithful"] = "unbiased"
    population: int = Field(10, ge=4, le=1000)


class ChannelSearch(SearchSettings):
    evaluations: int = Field(260, ge=1, le=100_000)
    # Then moves and swaps hubs while that lowers the objective.
    refine: bool = True
    # Samplers that the report sets beside it, at equal evaluations.
    compare: tuple[Sampler, ...] = ()


class NetworkSettings(BodyNetwork):
    selection: ChannelSearch


class PrepareSettings(Settings):
    derive: bool = False
    # With this, the vital signs cross a simulated body-area network.
    network: NetworkSettings | None = None
    # With this, a cohort that has a group and a time is cut into windows of so many rows.
    window: int | None = Field(None, ge=1, le=1000)
    # With this, the cohort is a manifest of scans.
    scans: ScanPreparation | None = None


class DeepSettings(Settings):
    # The features that each network gives. 0 leaves it out.
    autoencoder: int = Field(8, ge=0, le=64)
    cnn: int = Field(16, ge=0, le=64)
    filters: int = Field(16, ge=1, le=128)
    epochs: int = Field(50, ge=1)
    batch_size: int = Field(32, ge=2, le=4096)
    learning_rate: float = Field(1e-3, gt=0, le=1)

    @model_validator(mode="after")
    def _gives_features(self) -> Self:
        if not (self.autoencoder or self.cnn):
            raise ValueError("autoencoder and cnn are both 0. Raise one, or remove `deep`.")
        return self


class EncodeSettings(Settings):
    categories: Literal["one-hot", "ordinal"] = "one-hot"
    scale: Literal["z-score", "min-max"] = "z-score"
    bin: bool = False
    keep_sources: bool = True
    trim: float = Field(0.0, ge=0, le=0.1)
    # With this, the hidden layers of two small networks take the place of the columns.
    deep: DeepSettings | None = None


class ClusterSettings(Settings):
    use: Use = "never"
    clusters: int = Field(8, ge=2, le=64)
    restarts: int = Field(5, ge=1, le=1000)


class SelectSettings(SearchSettings):
    use: Use = "never"
    evaluations: int = Field(260, ge=1)
    refine: bool = False
    masks: int = Field(1, ge=1, le=16)
    error: Literal["brier", "balanced"] = "brier"
    # What scores a mask: logistic regression, or the five nearest neighbours.
    proxy: Literal["logistic", "neighbours"] = "logistic"
    size_weight: float = Field(0.01, ge=0, lt=1)


class GanSettings(Settings):
    style: Literal["tabular", "paper"] = "tabular"
    steps: int = Field(600, ge=1)
    batch_size: int = Field(64, ge=8, le=4096)
    learning_rate: float = Field(3e-3, gt=0)


class AugmentSettings(GanSettings):
    use: Use = "never"
    method: Literal["gan", "smote"] = "gan"
    ratio: float = Field(2.0, gt=0, le=100)
    neighbours: int = Field(5, ge=1)


class ReduceSettings(Settings):
    use: Use = "never"
    # A count, or the share of variance to keep.
    components: Annotated[int, Field(ge=1)] | Share = 5


class TuneSettings(SearchSettings):
    trials: int = Field(30, ge=1)
    objective: Literal["log-loss", "balanced"] = "log-loss"
    epochs: int = Field(60, ge=1)
    patience: int = Field(8, ge=1)
    networks: dict[str, Annotated[NetworkSpace, AfterValidator(checked_space)]] = {}  # noqa: RUF012
    compare: tuple[str, ...] = ()
    scans: ScanTuning | None = None

    @model_validator(mode="after")
    def _compared_are_described(self) -> Self:
        if not (self.compare or self.scans):
            raise ValueError("compare must name at least one of the networks.")
        for name in self.compare:
            if name not in self.networks:
                raise ValueError(unknown("network", name, self.networks))
        return self


class TrainSettings(Settings):
    repeats: int = Field(1, ge=1, le=64)
    blend: tuple[Blended, ...] = ()
    ablate: tuple[Step, ...] = ()
    # For calibrated risks, the prevalence is the threshold with the most sensitivity + specificity.
    threshold: Literal["prevalence"] | Share = "prevalence"
    scans: ScanTraining | None = None


class EvaluateSettings(Settings):
    baselines: tuple[Baseline, ...] = ()
    resamples: int = Field(1000, ge=100, le=100_000)


class Recipe(Settings):
    prepare: PrepareSettings
    encode: EncodeSettings
    cluster: ClusterSettings
    select: SelectSettings
    augment: AugmentSettings
    reduce: ReduceSettings
    tune: TuneSettings
    train: TrainSettings
    evaluate: EvaluateSettings

    @model_validator(mode="after")
    def _reads_scans_throughout(self) -> Self:
        if len({section.scans is None for section in (self.prepare, self.tune, self.train)}) > 1:
            raise ValueError("prepare, tune and train must each have `scans`, or none of them.")
        if self.prepare.scans and (used := [step for step in STEPS if getattr(self, step).use != "never"]):
            raise ValueError(f"{used[0]} works on tables. Set its `use` to never in a recipe for scans.")
        return self
