"""From hub to base station: the CSMA/CA of IEEE 802.15.6, slot by slot, for many hubs at once."""

from typing import NamedTuple

import numpy as np

from cardiopipe.bodynet.chance import branch, uniform
from cardiopipe.core.bodynet import PREAMBLE_MS, BodyNetwork
from cardiopipe.core.records import Array

SLOT_MS, SIFS_MS, ACK_BITS = 0.145, 0.075, 72
# The least and greatest contention windows: of user priority 5 (medical data), then of 7 (emergency).
LEAST_WINDOW, GREATEST_WINDOW = np.array([4, 1]), np.array([8, 4])
BACKOFF, INTERFERENCE, NOISE = range(3)


class Queues(NamedTuple):
    """One patient's frames at each hub. Hubs with the same `medium` hear one another."""

    # Hubs × frames, in the order of sending. A frame that does not exist is ready at infinity.
    ready_ms: Array
    deadline_ms: Array
    critical: Array
    # One for each hub.
    medium: Array
    occupancy: Array
    frame_errors: Array
    streams: Array


class Outcomes(NamedTuple):
    """Hubs × frames."""

    # NaN if it never arrived.
    arrived_ms: Array
    attempts: Array
    collisions: Array


def window(critical: Array, failures: Array) -> Array:
    """It doubles after every second failure."""
    kind = critical.astype(int)
    return np.minimum(LEAST_WINDOW[kind] << (failures // 2), GREATEST_WINDOW[kind])


def contend(queues: Queues, network: BodyNetwork) -> Outcomes:
    """A frame is dropped after its last attempt, or once it can no longer arrive by its deadline."""
    hubs, frames = queues.ready_ms.shape
    exchange = int(
        np.ceil((network.frame_ms + SIFS_MS + PREAMBLE_MS + ACK_BITS / network.rate_kbps) / SLOT_MS)
    )
    ready = np.ceil(np.column_stack([queues.ready_ms, np.full(hubs, np.inf)]) / SLOT_MS)
    last_chance = np.floor((queues.deadline_ms - network.frame_ms) / SLOT_MS) - 1
    streams = [branch(queues.streams, purpose) for purpose in (BACKOFF, INTERFERENCE, NOISE)]
    medium = np.unique(queues.medium, return_inverse=True)[1]
    # A frame survives if no interferer starts during it, and noise spoils no bit.
    survival = (1 - queues.occupancy) * (1 - queues.frame_errors)

    arrived = np.full((hubs, frames), np.nan)
    attempts, collisions = np.zeros((2, hubs, frames), dtype=np.int64)
    head, backoff, free_from = np.zeros((3, hubs), dtype=np.int64)
    # The slot from which each hub has a frame to send.
    due, slot = ready[:, 0].copy(), -1

    def move_on(done: Array) -> None:
        head[done] += 1
        backoff[done] = 0
        due[done] = ready[done, head[done]]

    while (soonest := due.min(initial=np.inf)) < np.inf:
        slot = max(slot + 1, int(soonest))
        waiting = np.flatnonzero(due <= slot)
        late = slot > last_chance[waiting, head[waiting]]
        move_on(waiting[late])
        counting = waiting[~late & (free_from[medium[waiting]] <= slot)]

        fresh = counting[backoff[counting] == 0]
        size = window(queues.critical[fresh, head[fresh]], attempts[fresh, head[fresh]])
        backoff[fresh] = 1 + uniform(streams[BACKOFF][fresh], slot) * size
        backoff[counting] -= uniform(streams[INTERFERENCE][counting], slot) >= queues.occupancy[counting]

        sending = counting[backoff[counting] == 0]
        frame = head[sending]
        _, which, senders = np.unique(medium[sending], return_inverse=True, return_counts=True)
        collided = senders[which] > 1
        heard = ~collided & (uniform(streams[NOISE][sending], slot) < survival[sending])
        free_from[medium[sending]] = slot + 1 + exchange
        attempts[sending, frame] += 1
        collisions[sending, frame] += collided
        arrived[sending[heard], frame[heard]] = (slot + 1) * SLOT_MS + network.frame_ms
        move_on(sending[heard | (attempts[sending, frame] == network.attempts)])
    return Outcomes(arrived, attempts, collisions)
