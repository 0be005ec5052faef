from datetime import date

import numpy as np
import pandas as pd
import pytest

from cardiopipe.cohorts.times import read_sites, read_times
from cardiopipe.core.errors import UserError

DATES = [date(2021, 3, 4), date(1999, 12, 25), date(2024, 1, 1)]
DAYS = [(day - date(1970, 1, 1)).days for day in DATES]
FORMS = ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m/%d/%y 00:00", "%Y%m%d", "%d %b %Y"]


@pytest.mark.parametrize("form", [*FORMS, "%B %d, %Y", "%d-%b-%y", "%d%b%Y", "%Y-%m-%dT00:00:00Z"])
def test_every_spelling_gives_the_same_days(form):
    cells = pd.Series([*(day.strftime(form) for day in DATES), "n/a", None])
    np.testing.assert_array_equal(read_times(cells), [*DAYS, np.nan, np.nan])


def test_typed_dates_and_plain_numbers():
    assert read_times(pd.Series(DATES)).tolist() == DAYS
    assert read_times(pd.to_datetime(pd.Series(DATES))).tolist() == DAYS
    assert read_times(pd.Series([45_292])).tolist() == DAYS[2:]
    assert read_times(pd.Series([2019, 2021])).tolist() == [2019, 2021]
    assert read_times(pd.Series(["1970-01-02 12:00"])).tolist() == [1.5]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2020", "03/04/2020"], "'seen' are ambiguous"),
        (["13/02/2020", "14/02/2020", "02/13/2020"], "Row 3 of 'seen' is not a date"),
        (["2020-01-02", "today"], "Row 2 of 'seen' is not a date"),
        (["2020-02-30", "2020-01-02"], "Row 1 of 'seen' is not a date"),
    ],
)
def test_a_doubtful_date_is_refused(cells, message):
    with pytest.raises(UserError, match=message):
        read_times(pd.Series(cells, name="seen"))


def test_sites_ignore_case_and_spaces():
    sites, names = read_sites(pd.Series(["North", " NORTH", "East", None, "North"]))
    assert (sites.tolist(), names) == ([1, 1, 0, -1, 1], ("East", "North"))
