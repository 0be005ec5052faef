"""The simulator against closed forms."""

import numpy as np
import pytest
from scipy.stats import chi2

from cardiopipe.bodynet import ward
from cardiopipe.bodynet.csma import SLOT_MS, Queues, contend, window
from cardiopipe.bodynet.results import Tally
from cardiopipe.bodynet.spectrum import Spectrum, busy_threshold, frame_errors, sense
from cardiopipe.bodynet.tdma import grant_slots, slot_ends
from cardiopipe.bodynet.ward import Fate
from tests.bodynet.support import on_one_channel, settings


@pytest.mark.parametrize(("occupancy", "snr_db"), [(0, 7.5), (0.45, 16), (0.3, 8)])
def test_one_hub_delivers_as_the_closed_form_says(occupancy, snr_db):
    snr = 10 ** (snr_db / 10)
    success = (1 - occupancy) * (1 - np.exp(-snr) / 2) ** 376
    delivery = 1 - (1 - success) ** 4
    patients, traffic = on_one_channel(10_000, settings(hubs=1), occupancy, frame_errors(snr))
    tally = Tally.of(traffic, patients.readings > 0)
    assert tally.delivery == pytest.approx(delivery, abs=4 * np.sqrt(delivery * (1 - delivery) / 30_000))
    assert tally.mean_attempts == pytest.approx(delivery / success, rel=0.015)
    assert tally.collisions == 0


@pytest.mark.parametrize(("critical", "mean_backoff"), [(True, 1), (False, 2.5)])
def test_a_backoff_counts_only_idle_slots(critical, mean_backoff):
    count, network = 20_000, settings(attempts=1)
    zeros, numbers = np.zeros((count, 1)), np.arange(count)
    flags, busy = np.full((count, 1), critical), np.full(count, 0.4)
    queues = Queues(zeros, zeros + 250, flags, numbers, busy, zeros[:, 0], numbers.astype(np.uint64))
    waited = contend(queues, network).arrived_ms - network.frame_ms
    assert np.nanmean(waited) == pytest.approx(mean_backoff * SLOT_MS / 0.6, rel=0.03)


def test_windows_double_after_every_second_failure_up_to_the_standards_limit():
    failures = np.arange(7)
    assert window(np.ones(7, bool), failures).tolist() == [1, 1, 2, 2, 4, 4, 4]
    assert window(np.zeros(7, bool), failures).tolist() == [4, 4, 8, 8, 8, 8, 8]


def test_two_hubs_collide_when_they_draw_the_same_backoff():
    count = 20_000
    zeros, numbers = np.zeros((count, 1)), np.arange(count)
    queues = Queues(
        zeros, zeros + 250, zeros > 0, numbers // 2, *[zeros[:, 0]] * 2, numbers.astype(np.uint64)
    )
    outcomes = contend(queues, network := settings(attempts=1))
    assert outcomes.collisions.mean() == pytest.approx(1 / 4, abs=0.015)
    assert (np.isnan(outcomes.arrived_ms) == outcomes.collisions).all()
    assert np.nanmin(np.abs(np.diff(outcomes.arrived_ms.reshape(-1, 2)))) > network.frame_ms


def test_sensing_has_five_percent_false_alarms_and_finds_interference():
    network, rng = settings(sensings=2000), np.random.default_rng(0)
    assert busy_threshold(network) == pytest.approx(1.243, abs=5e-4)
    idle = sense(Spectrum(np.zeros(79), np.ones(79), None), network, rng)
    assert idle.busy.mean() == pytest.approx(0.05, abs=0.002)
    faint = sense(Spectrum(np.ones(79), np.full(79, 0.3), None), network, rng)
    assert faint.busy.mean() == pytest.approx(chi2.sf(124.342 / 1.3, 100), abs=0.005)


@pytest.mark.parametrize("slots", [1, 2, 8])
def test_no_two_readings_share_a_slot_and_critical_then_older_ones_go_first(slots):
    rng, network = np.random.default_rng(0), settings(slots=slots)
    taken, critical = rng.random((500, 3)), rng.random((500, 3)) < 0.5
    ends = slot_ends(grant_slots(taken, critical, np.ones((500, 3), bool)), network)
    assert np.diff(np.sort(ends)).min() >= network.slot_ms >= network.frame_ms
    assert ((ends - network.slot_ms) % network.superframe_ms > 0).all(), "the first slot is the beacon's"
    for end, age, urgent in zip(ends, taken, critical, strict=True):
        assert end.argsort().tolist() == sorted(range(3), key=lambda i: (not urgent[i], age[i]))


@pytest.mark.parametrize("hubs", [1, 8])
def test_critical_readings_are_no_slower(hubs):
    patients, traffic = on_one_channel(4000, settings(hubs=hubs), 0.2, 0.05)
    critical, routine = (Tally.of(traffic, among) for among in (patients.critical, ~patients.critical))
    assert critical.mean_delay_ms < routine.mean_delay_ms - 1
    assert critical.p95_delay_ms < routine.p95_delay_ms


def test_every_frame_is_delivered_or_dropped_for_a_cause():
    patients, traffic = on_one_channel(4000, settings(tampered=0.1, replayed=0.2, deadline_ms=60), 0.3)
    tally = Tally.of(traffic, patients.readings > 0)
    assert min(tally.dropped.values()) > 0
    assert tally.sent == tally.delivered + sum(tally.dropped.values()) == 12_000 + tally.dropped["replayed"]
    assert tally.dropped["tampered"] / (tally.dropped["tampered"] + tally.delivered) == pytest.approx(
        0.1, abs=0.02
    )
    assert tally.dropped["replayed"] / tally.delivered == pytest.approx(0.2, abs=0.02)
    assert np.nanmax(traffic.delay_ms) <= 60
    sent = patients.readings.astype(np.float32)
    np.testing.assert_array_equal(traffic.received, np.where(traffic.fates == Fate.DELIVERED, sent, np.nan))


def test_the_size_of_a_block_changes_nothing(monkeypatch):
    whole = on_one_channel(500, settings(), 0.3)[1]
    monkeypatch.setattr(ward, "BLOCK", 100)
    np.testing.assert_equal(on_one_channel(500, settings(), 0.3)[1], whole)
