"""From sensor to hub: a beacon, then slots that go to critical readings first, and then the oldest."""

import numpy as np

from cardiopipe.core.bodynet import BodyNetwork
from cardiopipe.core.records import Array


def grant_slots(taken_ms: Array, critical: Array, present: Array) -> Array:
    """Each reading's turn at its hub, from 0. All are patients × sensors; absent readings come last."""
    return np.argsort(np.lexsort((taken_ms, ~critical, ~present), axis=1), axis=1)


def slot_ends(turns: Array, network: BodyNetwork) -> Array:
    """In ms from the first beacon. A reading that finds no slot waits for the next superframe."""
    superframes, slots = np.divmod(turns, network.slots)
    return superframes * network.superframe_ms + (slots + 2) * network.slot_ms
