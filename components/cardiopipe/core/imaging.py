"""The settings of a recipe that reads scans. `params.yaml` says what each one means."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from cardiopipe.core.settings import Settings

Filter = Literal["wiener", "gaussian", "median", "kuan", "mean", "butterworth"]
Channel = Literal["frame", "dark", "bright"]


def _multiple_of_32(size: int) -> int:
    if size % 32:
        raise ValueError(f"{size} must be a multiple of 32, since the network halves it five times.")
    return size


class ScanPreparation(Settings):
    threshold: float = Field(50, gt=0, lt=100)
    filter: Filter = "wiener"
    clusters: int = Field(3, ge=2, le=8)
    backbone: str = "timm/resnet18.a1_in1k"
    channels: tuple[Annotated[tuple[Channel, ...], Field(min_length=1, max_length=3)], ...] = Field(
        (("frame", "dark", "bright"),), min_length=1
    )


class ScanTuning(Settings):
    units: tuple[Annotated[int, Field(ge=1, le=1024)], ...] = Field((128,), min_length=1)
    repeats: int = Field(3, ge=1, le=16)
    dropout: float = Field(0.3, ge=0, lt=1)
    learning_rate: float = Field(1e-3, gt=0)
    batch_size: int = Field(16, ge=2, le=1024)


class ScanTraining(Settings):
    size: Annotated[int, Field(ge=64, le=224), AfterValidator(_multiple_of_32)] = 160
    epochs: int = Field(50, ge=1)
    most_steps: int = Field(5500, ge=1)
    learning_rate: float = Field(2e-3, gt=0)
    final_share: float = Field(0.15, ge=0, le=1)
