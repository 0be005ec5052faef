"""The whole network for one cohort: sensing, channel selection, and the traffic under each choice."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from cardiopipe.bodynet.chance import branch
from cardiopipe.bodynet.objective import Objective
from cardiopipe.bodynet.results import Plan, Priority, Tally, Transmission
from cardiopipe.bodynet.selection import best_unshared, refine, search_channels
from cardiopipe.bodynet.spectrum import Spectrum, draw_spectrum, sense
from cardiopipe.bodynet.triage import Triage
from cardiopipe.bodynet.ward import Patients, Traffic, transmit
from cardiopipe.core.cohort import Cohort
from cardiopipe.core.recipe import NetworkSettings
from cardiopipe.core.records import Array

# The random choices whose mean objective is reported.
RANDOM_CHOICES = 1000


class Radio(NamedTuple):
    """The channels and the choices among them, none of which depends on a patient."""

    spectrum: Spectrum
    objective: Objective
    choices: dict[Plan, Array]
    random_objective: float
    convergence: dict[str, Array]
    refinement: int

    @classmethod
    def plan(cls, network: NetworkSettings, seed: int) -> Self:
        rng, settings = np.random.default_rng(seed), network.selection
        spectrum = draw_spectrum(network, rng)
        objective = Objective(sense(spectrum, network, rng), spectrum.frame_errors, network)
        found = {
            name: search_channels(objective, settings.model_copy(update={"sampler": name}), seed)
            for name in dict.fromkeys((settings.sampler, *settings.compare))
        }
        own = found[settings.sampler].choice
        selected, tried = refine(objective, own) if settings.refine else (own, 0)
        random = rng.integers(len(objective.candidates), size=(RANDOM_CHOICES, network.hubs))
        return cls(
            spectrum,
            objective,
            {"selected": selected, "sampler": own, "assignment": best_unshared(objective)},
            float(objective(random).mean()),
            {name: np.minimum.accumulate(each.values) for name, each in found.items()},
            tried,
        )

    def objectives(self) -> dict[Plan, float]:
        found: dict[Plan, float] = {plan: float(self.objective(each)) for plan, each in self.choices.items()}
        return found | {"random": self.random_objective}

    def channels(self, plan: Plan, seed: int) -> Callable[[int], Array]:
        """Random channels are drawn for each batch anew, so that no one lucky draw stands for them all."""
        candidates, hubs = self.objective.candidates, self.objective.hubs
        if plan == "random":
            return lambda batches: np.random.default_rng([seed, 1]).choice(candidates, (batches, hubs))
        return lambda batches: np.broadcast_to(candidates[self.choices[plan]], (batches, hubs))


def row_streams(cohort: Cohort, seed: int) -> Array:
    """A stream of random numbers for each row, from who it is and what it holds. Identical rows share one."""
    with np.errstate(over="ignore"):
        cells = np.where(np.isnan(cohort.values), np.inf, cohort.values + 0.0).astype(np.float32)
    table = pd.DataFrame(cells).assign(key=cohort.keys, group=cohort.groups, time=cohort.times)
    return branch(pd.util.hash_pandas_object(table, index=False).to_numpy(), seed)


def simulate(cohort: Cohort, network: NetworkSettings, seed: int) -> tuple[Array, Transmission]:
    """The cohort's values as they arrive over the selected channels, and all that was measured."""
    triage, radio = Triage.of(cohort.values, cohort.about, network), Radio.plan(network, seed)
    # Identical rows are sent once. Only their labels or their order could say which of them loses a reading.
    streams, first, which = np.unique(row_streams(cohort, seed), return_index=True, return_inverse=True)
    values, hubs = cohort.values[first], branch(cohort.groups[first], seed) % np.uint64(network.hubs)
    patients = Patients(values[:, triage.places], triage.critical(values), hubs.astype(np.int64), streams)

    objectives, sent = radio.objectives(), dict[bytes, Traffic]()
    traffic: dict[Plan, Traffic] = {}
    for plan in objectives:
        choice = radio.choices[plan].tobytes() if plan in radio.choices else b""
        if choice not in sent:
            sent[choice] = transmit(patients, radio.channels(plan, seed), radio.spectrum, network)
        traffic[plan] = sent[choice]

    received, taken = cohort.values.copy(), ~np.isnan(patients.readings)
    received[:, triage.places] = traffic["selected"].received[which]
    priorities: dict[Priority, Array] = {
        "critical": patients.critical,
        "routine": ~patients.critical,
        "all": taken,
    }
    return received, Transmission(
        triage=triage,
        candidates=len(radio.objective.candidates),
        channels={
            plan: tuple(radio.objective.candidates[each].tolist()) for plan, each in radio.choices.items()
        },
        objective=objectives,
        traffic={
            plan: {name: Tally.of(each, among) for name, among in priorities.items()}
            for plan, each in traffic.items()
        },
        lost={plan: (taken & np.isnan(each.received))[which] for plan, each in traffic.items()},
        convergence=radio.convergence,
        refinement=radio.refinement,
    )
