"""The radio channels, and what energy detection learns of them."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from cardiopipe.core.bodynet import FRAME_BITS, BodyNetwork
from cardiopipe.core.records import Array


class Spectrum(NamedTuple):
    # For each channel: the share of time that it is busy, and the interference's power over the noise.
    occupancy: Array
    interference: Array
    # Hubs × channels: the chance that noise spoils a frame.
    frame_errors: Array


class Sensing(NamedTuple):
    """For each channel."""

    busy: Array
    instability: Array


def draw_spectrum(network: BodyNetwork, rng: np.random.Generator) -> Spectrum:
    count, occupancy = network.channels, network.occupancy
    return Spectrum(
        rng.beta(*occupancy, count) if isinstance(occupancy, tuple) else np.full(count, occupancy),
        10 ** (rng.uniform(*network.interference_db, count) / 10),
        frame_errors(10 ** (rng.uniform(*network.snr_db, (network.hubs, count)) / 10)),
    )


def frame_errors(snr: Array) -> Array:
    """1 − (1 − ½e^(−γ))^L, for differential phase-shift keying."""
    return -np.expm1(FRAME_BITS * np.log1p(-0.5 * np.exp(-snr)))


def busy_threshold(network: BodyNetwork) -> float:
    samples = 2 * network.time_bandwidth
    return float(chdtri(samples, network.false_alarms) / samples)


def sense(spectrum: Spectrum, network: BodyNetwork, rng: np.random.Generator) -> Sensing:
    """The paper's DS is the mean square of 2a Gaussian samples: their variance times χ²(2a) / 2a."""
    shape, samples = (network.sensings, network.channels), 2 * network.time_bandwidth
    variance = 1 + spectrum.interference * (rng.random(shape) < spectrum.occupancy)
    statistic = variance * rng.chisquare(samples, shape) / samples
    return Sensing(
        (statistic > busy_threshold(network)).mean(axis=0), np.minimum(1, np.abs(statistic - 1).mean(axis=0))
    )
