"""Settings for promoting a model, and for the risks that it issues."""

from pydantic import Field

from cardiopipe.core.settings import Settings


class GateSettings(Settings):
    auc_margin: float = Field(0.005, ge=0, le=0.5)
    calibration_margin: float = Field(0.02, ge=0, le=1)
    noise_allowance: float = Field(0.015, ge=0, le=0.5)
    manual: bool = False
    provisional: bool = False


class PredictSettings(Settings):
    min_usable: float = Field(0.5, ge=0, le=1)
