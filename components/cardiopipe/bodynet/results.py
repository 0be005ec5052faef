"""What a simulation of the network found."""

from typing import Literal, Self

import numpy as np

from cardiopipe.bodynet.triage import Triage
from cardiopipe.bodynet.ward import Fate, Traffic
from cardiopipe.core.records import Array, Record

# The channels in use; the sampler's own, before any refinement; random ones; the Hungarian reference.
Plan = Literal["selected", "sampler", "random", "assignment"]
Priority = Literal["critical", "routine", "all"]


class Tally(Record):
    readings: int
    # Frames. Those sent include the copies that an attacker sent again.
    sent: int
    delivered: int
    dropped: dict[str, int]
    collisions: int
    # These are None where there is nothing to average. Delays are those of delivered readings.
    delivery: float | None
    mean_attempts: float | None
    mean_delay_ms: float | None
    p95_delay_ms: float | None

    @classmethod
    def of(cls, traffic: Traffic, among: Array) -> Self:
        among = among & (traffic.fates != Fate.ABSENT)
        fates, replays = np.bincount(traffic.fates[among], minlength=len(Fate)), traffic.replays[among].sum()
        delays, readings = traffic.delay_ms[among & (traffic.fates == Fate.DELIVERED)], among.sum()
        dropped = {fate.name.lower(): fates[fate] for fate in Fate if fate > Fate.DELIVERED}
        return cls(
            readings=readings,
            sent=readings + replays,
            delivered=(~np.isnan(traffic.received[among])).sum(),
            dropped=dropped | {"replayed": replays},
            collisions=traffic.collisions[among].sum(),
            delivery=len(delays) / readings if readings else None,
            mean_attempts=traffic.attempts[among].mean() if readings else None,
            mean_delay_ms=delays.mean() if len(delays) else None,
            p95_delay_ms=np.quantile(delays, 0.95) if len(delays) else None,
        )


class Transmission(Record):
    triage: Triage
    candidates: int
    # Each hub's channel, from 0. Random channels change with each batch, and are not listed.
    channels: dict[Plan, tuple[int, ...]]
    objective: dict[Plan, float]
    traffic: dict[Plan, dict[Priority, Tally]]
    # Rows × vitals, marking the readings that were lost.
    lost: dict[Plan, Array]
    # For each sampler, the least objective so far after each evaluation.
    convergence: dict[str, Array]
    # The choices that the refinement tried.
    refinement: int
