import numpy as np

from cardiopipe.bodynet.chance import branch
from cardiopipe.bodynet.spectrum import Spectrum
from cardiopipe.bodynet.ward import Patients, transmit
from cardiopipe.cohorts.catalogue.newborn_vitals import NEWBORN_VITALS, simulate_newborns
from cardiopipe.cohorts.conform import read_cohort
from cardiopipe.core.params import check_params, read_tree
from tests.planted import CHECKOUT


def params(network=(), **sections):
    """The checkout's parameters with one study, `s`, and no other optimizer to compare."""
    tree = read_tree(CHECKOUT / "params.yaml")
    tree["studies"] = {"s": {"cohort": "newborn-vitals", "recipe": "wban", "source": "none", "external": []}}
    recipe = tree["recipes"]["wban"]
    recipe["prepare"]["network"]["selection"]["compare"] = []
    recipe["prepare"]["network"] |= dict(network)
    for name, changes in sections.items():
        (tree if name in tree else recipe)[name] |= changes
    return check_params(tree)


def settings(**changes):
    return params(changes).recipe("s").prepare.network


def newborns(rows=300, table=None):
    return read_cohort(simulate_newborns(rows) if table is None else table, NEWBORN_VITALS.schema)


def on_one_channel(count, network, occupancy=0.0, frame_errors=0.0, critical=0.5):
    """Which readings were critical, and the traffic of `count` patients whose hubs all share a channel."""
    rng = np.random.default_rng(0)
    patients = Patients(
        readings=rng.uniform(30, 160, (count, 3)),
        critical=rng.random((count, 3)) < critical,
        hubs=np.arange(count) % network.hubs,
        streams=branch(np.arange(count, dtype=np.uint64), 0),
    )
    spectrum = Spectrum(np.array([occupancy]), np.ones(1), np.full((network.hubs, 1), frame_errors))
    return patients, transmit(patients, lambda n: np.zeros((n, network.hubs), int), spectrum, network)
