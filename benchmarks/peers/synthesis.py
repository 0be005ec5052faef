"""CTGAN at its defaults, on each training set in turn. PyTorch uses every core."""

import numpy as np
import pandas as pd
from ctgan import CTGAN

from benchmarks.sides import Found, repeated


def synthesize(categories: list[int], ratio: float, repeats: int) -> Found:
    sets = [pd.DataFrame(table).rename(columns=str) for table in np.load("training.npz").values()]
    discrete = [*map(str, categories), sets[0].columns[-1]]

    def sample(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
        model = CTGAN()
        model.set_random_state(seed)
        model.fit(rows, discrete)
        return model.sample(round(ratio * len(rows)))

    seconds, tables = repeated(lambda seed: [sample(rows, seed) for rows in sets], repeats)
    return {"seconds": seconds, "tables": [table.to_numpy(float).tolist() for table in tables[0]]}
