"""The settings of the simulated body-area network. docs/recipes/wban.md says which are assumptions."""

from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, Field, field_validator, model_validator

from cardiopipe.core.errors import unknown
from cardiopipe.core.settings import Settings

Vital = Literal["hr", "rr", "spo2"]
VITALS: tuple[Vital, ...] = get_args(Vital)
Patients = Literal["adult", "newborn"]
# The data rates of IEEE 802.15.6's narrowband layer at 2.4 GHz, in kb/s.
RATES = (121.4, 242.9, 485.7, 971.4)
# Preamble and header of the physical layer.
PREAMBLE_MS = 0.357
# 9 bytes of MAC framing, 6 of header, 12 of nonce, 4 of payload and 16 of tag.
FRAME_BITS = 8 * (9 + 6 + 12 + 4 + 16)

Probability = Annotated[float, Field(ge=0, le=1)]
Decibel = Annotated[float, Field(ge=-60, le=60)]


def _rising(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] > ends[1]:
        raise ValueError("the first end is above the second. Swap them.")
    return ends


Decibels = Annotated[tuple[Decibel, Decibel], AfterValidator(_rising)]


class Limits(Settings):
    """A reading outside these is critical."""

    below: float | None = Field(default=None, ge=0)
    above: float | None = Field(default=None, ge=0)

    @model_validator(mode="after")
    def _leave_room(self) -> Self:
        if self.below is not None and self.above is not None and self.below > self.above:
            raise ValueError("below is greater than above, so every reading would be critical. Swap them.")
        return self


class Thresholds(Settings):
    hr: Limits
    rr: Limits
    spo2: Limits
    # The threshold rule flags a patient with this many critical readings.
    signs: int = Field(ge=1, le=len(VITALS))

    @model_validator(mode="after")
    def _can_flag(self) -> Self:
        if any(end is not None and not 1 < end <= 100 for _, end in self.spo2):
            raise ValueError("the limits of spo2 are in percent. Give a number above 1, up to 100.")
        limited = sum(getattr(self, vital) != Limits() for vital in VITALS)
        if self.signs > limited:
            raise ValueError(
                f"signs is {self.signs}, but limits are set for {limited} of the vital signs, so the rule "
                "could flag no one. Lower it, or add limits."
            )
        return self


class ObjectiveWeights(Settings):
    loss: Probability = 0.4
    attempts: Probability = 0.2
    delay: Probability = 0.2
    instability: Probability = 0.2

    @model_validator(mode="after")
    def _weigh_something(self) -> Self:
        if not any(weight for _, weight in self):
            raise ValueError("every weight is 0, so no channel is better than another. Raise one.")
        return self


class BodyNetwork(Settings):
    # The column of each vital sign; null finds it by its usual names.
    vitals: dict[Vital, str | None] = dict.fromkeys(VITALS)
    other_features: bool = False
    patients: Literal["auto"] | Patients = "auto"
    thresholds: dict[Patients, Thresholds]

    hubs: int = Field(8, ge=1, le=32)
    channels: int = Field(79, ge=1, le=79)
    rate_kbps: float = 485.7
    slots: int = Field(8, ge=1, le=255)
    slot_ms: float = Field(2.0, gt=0, le=128, multiple_of=0.5)

    # The share of time that a channel is busy: the two shapes of a beta distribution, or one share for all.
    occupancy: tuple[float, float] | float = (2, 5)
    interference_db: Decibels = (0, 10)
    snr_db: Decibels = (6, 16)
    time_bandwidth: int = Field(50, ge=1, le=100_000)
    false_alarms: float = Field(0.05, gt=0, lt=1)
    sensings: int = Field(20, ge=1, le=10_000)
    busy_limit: float = Field(0.5, gt=0, le=1)

    weights: ObjectiveWeights = Field(default_factory=ObjectiveWeights)
    sharing: float = Field(0.6, gt=0, le=1)
    slow_ms: float = Field(20.0, gt=0)

    attempts: int = Field(4, ge=1, le=16)
    deadline_ms: float = Field(250.0, gt=0, le=2000)
    tampered: Probability = 0.0
    replayed: Probability = 0.0

    @property
    def frame_ms(self) -> float:
        return PREAMBLE_MS + FRAME_BITS / self.rate_kbps

    @property
    def superframe_ms(self) -> float:
        """The beacon takes a slot of its own."""
        return (1 + self.slots) * self.slot_ms

    @field_validator("rate_kbps")
    @classmethod
    def _standard_rate(cls, rate: float) -> float:
        if rate not in RATES:
            raise ValueError(unknown("IEEE 802.15.6 rate", f"{rate:g}", map(str, RATES)))
        return rate

    @field_validator("occupancy")
    @classmethod
    def _a_share(cls, given: tuple[float, float] | float) -> tuple[float, float] | float:
        if not (min(given) > 0 if isinstance(given, tuple) else 0 <= given <= 1):
            raise ValueError("give a share from 0 to 1, or the two positive shapes of a beta distribution.")
        return given

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.slot_ms < self.frame_ms:
            raise ValueError(
                f"a frame takes {self.frame_ms:.2f} ms at {self.rate_kbps:g} kb/s, and does not fit a slot "
                f"of {self.slot_ms:g} ms. Raise slot_ms or rate_kbps."
            )
        if self.deadline_ms <= (least := 2 * self.slot_ms + self.frame_ms):
            raise ValueError(
                f"no reading can meet deadline_ms, since the quickest takes {least:.2f} ms. Raise it."
            )
        needed = get_args(Patients) if self.patients == "auto" else [self.patients]
        if absent := [name for name in needed if name not in self.thresholds]:
            raise ValueError(f"thresholds lacks the {absent[0]} set. Add it.")
        return self
