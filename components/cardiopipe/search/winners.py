"""The models that tuning led to: one for each outer fold, and the final one."""

from cardiopipe.core.evidence import LearningCurve
from cardiopipe.core.recipe import Step
from cardiopipe.core.records import Record
from cardiopipe.models.blend import RiskModel
from cardiopipe.models.fitted import FittedNetwork


class StepPair(Record):
    network: str
    step: Step
    with_step: FittedNetwork
    without_step: FittedNetwork


class FoldModels(Record):
    served: RiskModel
    # The network that inner validation picked, among all that were compared.
    winner: str
    networks: dict[str, FittedNetwork]
    ablations: tuple[StepPair, ...]


class Winners(Record):
    folds: tuple[FoldModels, ...]
    holdouts: tuple[FoldModels, ...]
    final: FoldModels
    curves: tuple[LearningCurve, ...]
