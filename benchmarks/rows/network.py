"""The body-area network on 100,000 readings and on ten times as many, which may take twelve times as long."""

from collections.abc import Iterator

from benchmarks.cohorts import auto_params
from benchmarks.lines import Line, Run, speed
from benchmarks.sides import Found, ours, repeated
from cardiopipe.bodynet.simulation import simulate
from cardiopipe.cohorts.catalogue.newborn_vitals import NEWBORN_VITALS, simulate_newborns
from cardiopipe.cohorts.conform import read_cohort

PATIENTS = 33_334


def compare(run: Run) -> Iterator[Line]:
    small, large = (ours(own, run.folder, patients=n * PATIENTS, repeats=run.repeats(3)) for n in (1, 10))
    yield speed("a tenth of the readings", 1 / 12, large, small)


def own(patients: int, repeats: int) -> Found:
    """All that `prepare` simulates: the searches, and the traffic under each choice of channels."""
    cohort = read_cohort(simulate_newborns(patients), NEWBORN_VITALS.schema)
    network = auto_params().recipes["wban"].prepare.network
    assert network is not None
    seconds, found = repeated(lambda _: simulate(cohort, network, 0)[1].traffic["random"]["all"], repeats)
    return {"seconds": seconds, "quality": {"delivery on random channels": [each.delivery for each in found]}}
