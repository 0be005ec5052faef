"""What tuning searches over, and what it finds."""

from cardiopipe.core.network import Network
from cardiopipe.core.records import Array, Record
from cardiopipe.features.menus import Choice


class Candidate(Record):
    network: Network
    choice: Choice


class Outcome(Record):
    """The search for one network in one outer fold."""

    best: Candidate
    best_loss: float
    losses: Array


class Tuning(Record):
    epochs: int
    patience: int
    # In the order of the plan's `outers`; then by the network's name.
    outcomes: tuple[dict[str, Outcome], ...]
