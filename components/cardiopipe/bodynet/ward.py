"""Sends a cohort's readings through the network. It is handed readings and identities, and never a label."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from cardiopipe.bodynet.chance import branch, uniform
from cardiopipe.bodynet.csma import Outcomes, Queues, contend
from cardiopipe.bodynet.frames import FRAME_BYTES, Link
from cardiopipe.bodynet.spectrum import Spectrum
from cardiopipe.bodynet.tdma import grant_slots, slot_ends
from cardiopipe.core.bodynet import BodyNetwork
from cardiopipe.core.records import Array

# Patients simulated at a time, in whole batches, which keeps the work in the processor's cache.
BLOCK = 16_384
TAKEN, BEACON, RADIO, TAMPER, FLIP, REPLAY = range(6)


class Fate(IntEnum):
    ABSENT = 0
    DELIVERED = 1
    OUT_OF_ATTEMPTS = 2
    LATE = 3
    TAMPERED = 4


class Patients(NamedTuple):
    # Patients × sensors. A reading that was not taken is NaN.
    readings: Array
    critical: Array
    # Each patient's hub, and their own stream of random numbers.
    hubs: Array
    streams: Array


class Traffic(NamedTuple):
    """Patients × sensors."""

    # As the base station decrypted them; NaN where it did not.
    received: Array
    fates: Array
    attempts: Array
    collisions: Array
    # From taking the reading to its arrival; NaN where it was lost.
    delay_ms: Array
    # Marks the frames of which a recorded copy was sent again, and rejected.
    replays: Array


def transmit(
    patients: Patients, channels: Callable[[int], Array], spectrum: Spectrum, network: BodyNetwork
) -> Traffic:
    """Patients pass in batches, one at each hub. `channels(n)` gives n batches × hubs."""
    order = np.argsort(patients.hubs, kind="stable")
    batches = np.empty(len(order), dtype=np.int64)
    batches[order] = np.arange(len(order)) - np.searchsorted(patients.hubs[order], patients.hubs[order])
    channel = channels(int(batches.max()) + 1)[batches, patients.hubs]
    order = np.argsort(batches, kind="stable")
    blocks = batches[order] // max(1, BLOCK // network.hubs)
    links, parts = [Link() for _ in range(network.hubs)], []
    for rows in np.split(order, np.flatnonzero(np.diff(blocks)) + 1):
        some = Patients(*(part[rows] for part in patients))
        radio = _radio(some, batches[rows], channel[rows], spectrum, network)
        parts.append(_secure(some, rows, radio, links, network))
    back = np.argsort(order)
    return Traffic(*(np.concatenate(pieces)[back] for pieces in zip(*parts, strict=True)))


def _draws(patients: Patients, purpose: int) -> Array:
    return uniform(branch(patients.streams, purpose)[:, None], np.arange(patients.readings.shape[1]))


def _radio(
    patients: Patients, batches: Array, channel: Array, spectrum: Spectrum, network: BodyNetwork
) -> Outcomes:
    """Both hops. In the result, an arrival is timed from the taking of the reading."""
    present, period = ~np.isnan(patients.readings), network.superframe_ms
    # Hubs do not share a clock. Each reading is taken in the superframe before its hub's beacon.
    beacon = period * uniform(patients.streams, BEACON)[:, None]
    taken = beacon - period * _draws(patients, TAKEN)
    turns = grant_slots(taken, patients.critical, present)
    ready = np.where(present, beacon + slot_ends(turns, network), np.inf)
    queued = np.argsort(turns, axis=1)
    queues = Queues(
        ready_ms=np.take_along_axis(ready, queued, axis=1),
        deadline_ms=np.take_along_axis(taken, queued, axis=1) + network.deadline_ms,
        critical=np.take_along_axis(patients.critical, queued, axis=1),
        medium=batches * network.channels + channel,
        occupancy=spectrum.occupancy[channel],
        frame_errors=spectrum.frame_errors[patients.hubs, channel],
        streams=branch(patients.streams, RADIO),
    )
    outcomes = Outcomes(*(np.take_along_axis(part, turns, axis=1) for part in contend(queues, network)))
    return outcomes._replace(arrived_ms=outcomes.arrived_ms - taken)


def _secure(
    patients: Patients, numbers: Array, radio: Outcomes, links: list[Link], network: BodyNetwork
) -> Traffic:
    """Seals every reading, and opens those that the radio delivered, after any attack on them."""
    present, heard = ~np.isnan(patients.readings), ~np.isnan(radio.arrived_ms)
    lost = np.where(radio.attempts == network.attempts, Fate.OUT_OF_ATTEMPTS, Fate.LATE)
    fates = np.where(heard, Fate.DELIVERED, np.where(present, lost, Fate.ABSENT)).astype(np.int8)
    flipped_bit = (_draws(patients, FLIP) * 8 * FRAME_BYTES).astype(int)
    flipped_bit[_draws(patients, TAMPER) >= network.tampered] = -1
    copied = _draws(patients, REPLAY) < network.replayed
    largest = np.finfo(np.float32).max
    received, replays = np.full(present.shape, np.nan), np.zeros(present.shape, dtype=bool)

    rows, sensors = np.nonzero(present)
    cells = (patients.readings.clip(-largest, largest), patients.critical, heard, flipped_bit, copied)
    columns = (rows, sensors, numbers[rows], patients.hubs[rows], *(each[present] for each in cells))
    for row, sensor, number, hub, reading, critical, arrives, bit, again in zip(
        *(column.tolist() for column in columns), strict=True
    ):
        link = links[hub]
        frame = link.seal(number, sensor, critical, reading)
        if not arrives:
            continue
        if bit >= 0:
            frame = (int.from_bytes(frame) ^ 1 << bit).to_bytes(FRAME_BYTES)
        if isinstance(opened := link.open(frame), str):
            fates[row, sensor] = Fate.TAMPERED
            continue
        received[row, sensor] = opened
        if again:
            replays[row, sensor] = link.open(frame) == "replayed"
    delay = np.where(fates == Fate.DELIVERED, radio.arrived_ms, np.nan)
    return Traffic(received, fates, radio.attempts, radio.collisions, delay, replays)
