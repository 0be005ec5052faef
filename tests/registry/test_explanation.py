from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from cardiopipe.registry.explanation import contributions, in_words
from tests.planted import clinic
from tests.registry.trained import PATIENT, as_table


def test_the_parts_are_shapley_values():
    def risk(x):
        return x[:, 0] * x[:, 1] + np.sin(x[:, 2]) - x[:, 0] ** 2 * x[:, 3]

    row, typical = np.random.default_rng(0).standard_normal((2, 5))
    exact = np.zeros(5)
    for order in permutations(range(5)):
        walk = np.array([np.where(np.isin(range(5), order[:k]), row, typical) for k in range(6)])
        exact[list(order)] += np.diff(risk(walk)) / 120
    np.testing.assert_allclose(contributions(risk, row[None], typical)[0], exact, atol=1e-12)


def test_the_parts_add_up_to_the_served_risk_and_find_the_planted_causes(model):
    table = as_table(clinic(100, seed=3))
    parts = model.explain(table)
    assert (parts.sum(axis=1) + model.typical_risk).tolist() == pytest.approx(
        model.predict(table)["risk"].tolist(), abs=1e-6
    )
    assert set(parts.abs().mean().nlargest(2).index) == {"age", "ap_hi"}
    np.testing.assert_allclose(model.explain(table[7:8]), parts[7:8], atol=1e-6)


def test_an_explanation_names_the_main_features_of_each_issued_risk(model):
    young = PATIENT | {"age": 35, "ap_hi": 127, "ap_lo": 80, "pain": "a"}
    first, withheld = model.predict(pd.DataFrame([young, dict.fromkeys(young)]), explain=True)["explanation"]
    assert first.startswith("age -0.")
    assert withheld == ""
    assert (
        in_words("abc", np.array([0.1, -0.2, 0.001]), np.array([np.nan, 1, 1]))
        == "b -0.20; a (no value) +0.10"
    )
