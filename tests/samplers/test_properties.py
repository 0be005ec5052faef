"""What every optimizer promises, for any box, seed, population and results."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from cardiopipe.samplers.catalog import SWARM_SAMPLERS

SIDES = st.tuples(st.floats(-1e6, 1e6), st.floats(0, 1e6))


@settings(max_examples=150)
@given(
    name=st.sampled_from(list(SWARM_SAMPLERS)),
    sides=st.lists(SIDES, min_size=1, max_size=6),
    seed=st.integers(0, 2**31 - 1),
    population=st.integers(4, 12),
    mode=st.sampled_from(["unbiased", "faithful"]),
    results=st.lists(st.floats(), min_size=1, max_size=20),
)
def test_points_stay_in_the_box_and_follow_from_the_seed(name, sides, seed, population, mode, results):
    lower, widths = np.array(sides).T
    upper = lower + widths

    def points():
        swarm = SWARM_SAMPLERS[name].optimizer(lower, upper, seed=seed, population=population, mode=mode)
        asked = []
        for turn in range(6):
            asked.append(swarm.ask())
            swarm.tell(np.resize(np.roll(results, turn), len(asked[-1])))
        return np.concatenate(asked)

    first = points()
    assert ((lower <= first) & (first <= upper)).all()
    assert (first == points()).all()
