import numpy as np
import pytest

from cardiopipe.augment.synthesis import synthesize, synthetic_table
from cardiopipe.cohorts.conform import read_cohort
from cardiopipe.core.errors import UserError
from cardiopipe.core.recipe import GanSettings
from cardiopipe.core.workspace import Workspace
from cardiopipe.features.derived import with_derived
from cardiopipe_flows.scaffold import make_workspace
from tests.planted import clinic


def test_synthetic_rows_have_the_cohorts_own_columns_units_gaps_and_prevalence():
    real = clinic(500)
    table = synthetic_table(with_derived(real), GanSettings(steps=400), 2000, seed=0)
    assert list(table) == [*real.about.names, "y"]
    assert set(table["pain"].dropna()) == set("abcd")
    assert table["weight"].dtype == "Int64"
    fake = read_cohort(table, real.about)
    assert fake.labels.mean() == real.labels.mean()
    np.testing.assert_allclose(
        np.nanmean(fake.values, axis=0), np.nanmean(real.values, axis=0), rtol=0.03, atol=0.1
    )
    np.testing.assert_allclose(
        np.isnan(fake.values).mean(axis=0), np.isnan(real.values).mean(axis=0), atol=0.06
    )


@pytest.mark.parametrize(
    ("rows", "message"), [(0, "Ask for 1 to"), (10**9, "Ask for 1 to"), (5, "cardiopipe run")]
)
def test_mistakes_are_named(tmp_path, rows, message):
    make_workspace(tmp_path)
    with pytest.raises(UserError, match=message):
        synthesize(Workspace(tmp_path), "statlog", rows)
