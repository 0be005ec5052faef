import numpy as np
import pytest

from cardiopipe.core.schema import Column
from cardiopipe.evaluation.subgroups import find_subgroups
from tests.planted import cohort_of

YEARS = np.arange(40, 70.0)


def found(cells, name, **column):
    cohort = cohort_of(
        cells[:, None], np.zeros(len(cells)), [Column(name=name, **{"kind": "number"} | column)]
    )
    return {each.level: each.members.sum() for each in find_subgroups(cohort)}


@pytest.mark.parametrize(
    ("name", "unit", "scale"),
    [("Age", "years", 1), ("age", "days", 365.25), ("AGE", "", 365.25), ("PatientAgeDays", "", 365.25)],
)
def test_age_is_cut_in_thirds_and_shown_in_years(name, unit, scale):
    expected = {"under 50 years": 10, "50 to under 59 years": 9, "from 59 years": 11}
    assert found(YEARS * scale, name, unit=unit) == expected


def test_a_newborns_age_stays_in_days():
    assert "under 50 days" in found(YEARS, "age", unit="days")


@pytest.mark.parametrize("name", ["stage", "average", "dosage", "essex"])
def test_a_name_that_only_contains_the_word_is_not_taken(name):
    assert found(YEARS, name) == {}


def test_sex_is_found_as_words_or_numbers_and_its_gaps_are_a_group():
    cells = np.array([0, 0, 1, 1, 1, np.nan])
    assert found(cells, "Gender", kind="category", levels=("F", "M", "X")) == {
        "= F": 2,
        "= M": 3,
        "not recorded": 1,
    }
    assert found(cells, "is_male") == {"= 0": 2, "= 1": 3, "not recorded": 1}
