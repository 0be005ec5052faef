"""The simulated newborns of Veerabaku et al. (2023). The paper gives the signs; the ranges are ours."""

from typing import TYPE_CHECKING

import numpy as np

from cardiopipe.cohorts.catalogue.entry import KnownCohort, number
from cardiopipe.core.schema import Outcome, Schema

if TYPE_CHECKING:
    import pandas as pd

ROWS = 1000
# Uniform in these ranges, 8.5% have all three signs. The paper's tables imply 8.6%.
RANGES = {"hr": (55, 160), "rr": (30, 70), "spo2": (85, 100)}


def simulate_newborns(rows: int = ROWS, seed: int = 0) -> "pd.DataFrame":
    # Here, so that listing the known cohorts stays quick.
    import pandas as pd

    low, high = zip(*RANGES.values(), strict=True)
    drawn = np.random.default_rng(seed).uniform(low, high, (rows, len(RANGES)))
    table = pd.DataFrame(drawn.round(1), columns=list(RANGES))
    signs = (table["hr"] < 100) & (table["rr"] > 53) & (table["spo2"] < 92)
    return table.assign(all_three_signs=signs.astype(int))


NEWBORN_VITALS = KnownCohort(
    Schema(
        name="newborn-vitals",
        title="Simulated newborns",
        credit="Simulated after Veerabaku et al., 2023, doi:10.3390/biomedicines11041167.",
        simulated=True,
        features=(
            number("hr", "Heart rate, simulated", "beats/min", 20, 300),
            number("rr", "Respiratory rate, simulated", "breaths/min", 4, 150),
            number("spo2", "Oxygen saturation, simulated", "%", 30, 100),
        ),
        outcome=Outcome(
            name="all_three_signs",
            positive=("1",),
            negative=("0",),
            description="Simulated: heart rate under 100, respiration over 53 and SpO₂ under 92, all at once",
        ),
    ),
    originals=(),
    simulate=simulate_newborns,
)
