"""What the stages of a recipe for scans hand on to one another."""

from cardiopipe.core.imaging import ScanPreparation, ScanTuning
from cardiopipe.core.records import Array, Record
from cardiopipe.imaging.classifier import Classifier
from cardiopipe.imaging.features import Features
from cardiopipe.imaging.model import EchoModel


class Prepared(Record):
    settings: ScanPreparation
    own: Features
    external: dict[str, Features]


class Tuned(Record):
    """What the search found, with the settings that `train` needs to fit it again."""

    settings: ScanTuning
    epochs: int
    patience: int
    channels: int
    prcnn: Classifier
    # Each trial's log-loss on the validation patients.
    losses: Array


class Fitted(Record):
    # It has not seen the hold-out, and only its calibration has seen the validation patients.
    scored: EchoModel
    final: EchoModel
    # Each candidate's Brier score on the validation patients. The lower is served.
    briers: dict[str, float]
    # The hold-out's risks from the paper's networks at each size, as `KIND-UNITS`, and from its `svm`.
    table: dict[str, Array]
