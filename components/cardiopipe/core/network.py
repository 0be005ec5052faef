"""The description of one network, and of a search over networks. Neither needs PyTorch."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from cardiopipe.core.errors import unknown
from cardiopipe.core.settings import Settings

RECURRENT = ("width", "width2", "head", "readout", "batch_norm", "step_width")
# Each architecture's module in `cardiopipe.models`, and the fields of `Network` that shape it.
ARCHITECTURES = {
    "dense": ("dense", ("width", "width2", "head")),
    "cnn": ("convolutional", ("width", "width2", "head", "kernel", "pool")),
    "lstm": ("recurrent", RECURRENT),
    "bilstm": ("recurrent", RECURRENT),
    "gru": ("recurrent", RECURRENT),
    "fuzzy": ("fuzzy", ("width", "head", "sets")),
}
SHAPE_FIELDS = {field for _, fields in ARCHITECTURES.values() for field in fields}

Width = Annotated[int, Field(ge=0, le=1024)]


class Network(Settings):
    architecture: str
    # Units or filters of the first layer, the second, and the dense layer before the output. 0 is no layer.
    width: Annotated[Width, Field(ge=1)] = 64
    width2: Width = 0
    head: Width = 0
    kernel: Literal[1, 3, 5, 7] = 3
    pool: bool = False
    readout: Literal["last", "all"] = "last"
    batch_norm: bool = False
    # The inputs that a recurrent network reads at each step.
    step_width: int = Field(1, ge=1)
    sets: int = Field(3, ge=2, le=16)
    activation: Literal["relu", "elu", "selu", "tanh"] = "relu"
    dropout: float = Field(0.0, ge=0, lt=1)
    optimizer: Literal["adam", "sgd"] = "adam"
    learning_rate: float = Field(1e-3, gt=0)
    weight_decay: float = Field(0.0, ge=0)
    # Logistic regression's risks soften the training labels, with the weight of this many patients.
    linear_prior: int = Field(0, ge=0)
    batch_size: int = Field(32, ge=2, le=4096)

    @field_validator("architecture")
    @classmethod
    def _known(cls, name: str) -> str:
        if name not in ARCHITECTURES:
            raise ValueError(unknown("network", name, ARCHITECTURES))
        return name


class Range(Settings):
    """Whole numbers if the field holds them, otherwise real ones."""

    low: int | float
    high: int | float
    step: int | float | None = None
    log: bool = False

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low > self.high:
            raise ValueError("low is above high. Swap them.")
        if self.log and (self.low <= 0 or self.step):
            raise ValueError("a log range needs low above 0, and no step.")
        if self.step is not None and self.step <= 0:
            raise ValueError("step must be above 0.")
        return self


# For each field of `Network`: a fixed value, a list of choices, or a range.
NetworkSpace = dict[str, Any]


def checked_space(space: NetworkSpace) -> NetworkSpace:
    """The space with its ranges typed, once every extreme of it has made a valid network."""
    if "architecture" not in space:
        raise ValueError(f"it needs an architecture: {', '.join(ARCHITECTURES)}.")
    for field in space:
        if field not in Network.model_fields:
            raise ValueError(unknown("network setting", field, Network.model_fields))
    typed = {field: Range(**value) if isinstance(value, dict) else value for field, value in space.items()}
    extremes = {field: _extremes(field, value) for field, value in typed.items()}
    first = {field: values[0] for field, values in extremes.items()}
    for field, value in ((field, value) for field, values in extremes.items() for value in values):
        name = Network(**first | {field: value}).architecture
        if idle := sorted(SHAPE_FIELDS.intersection(space).difference(ARCHITECTURES[name][1])):
            raise ValueError(f"a {name} network has no {' or '.join(idle)}. Remove it.")
    return typed


def _extremes(field: str, value: Any) -> list[Any]:
    if isinstance(value, Range):
        if Network.model_fields[field].annotation not in (int, float):
            raise ValueError(f"{field} cannot be a range. Give a value or a list of choices.")
        return [value.low, value.high, min(value.high, value.low + (value.step or 0))]
    if value == []:
        raise ValueError(f"{field} lists no choices. Give at least one.")
    return value if isinstance(value, list) else [value]
