"""From a user's file, through `add`, to the cohort that every later stage works on."""

import re

import numpy as np
import pandas as pd
import pytest

from cardiopipe.checks.proposal import Roles
from cardiopipe.core.errors import UserError
from cardiopipe_flows.checking import check_file
from tests.checks.support import added, clinic, said, saved, validated
from tests.flows.support import call
from tests.planted import params_for, read_predictions, run_stages

TABLE = clinic(120)
CLEAN = TABLE.to_csv(index=False)
SHOUTED = TABLE.assign(pain=" " + TABLE.pain.str.upper()).rename(columns=lambda name: f" {name.title()} ")
FORMS = {
    "semicolons and decimal commas": TABLE.to_csv(index=False, sep=";", decimal=","),
    "tabs": TABLE.to_csv(index=False, sep="\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "title": "Heart clinic, 2024\n\n" + CLEAN,
    "blank rows and columns": "".join(f",{line},\n\n" for line in CLEAN.splitlines()),
    "spaces and case": SHOUTED.to_csv(index=False),
    **{f"{mark} for missing": TABLE.to_csv(index=False, na_rep=mark) for mark in ("?", "NA", "n/a")},
    "quoted thousands": TABLE.assign(platelets=TABLE.platelets.map("{:,}".format)).to_csv(index=False),
    "outcome in words": TABLE.assign(outcome=TABLE.outcome.map({0: "No", 1: "Yes"})).to_csv(index=False),
    "shuffled": TABLE.sample(frac=1, random_state=0).to_csv(index=False),
    "excel": TABLE.to_excel,
    "parquet": TABLE.to_parquet,
}


def cohort_from(folder, form):
    file = folder / ("table.xlsx" if form == TABLE.to_excel else "table.csv")
    if isinstance(form, str):
        file.write_bytes(form.encode())
    else:
        form(file, index=False)
    return validated(added(folder, file))[0].own


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return cohort_from(tmp_path_factory.mktemp("clean"), CLEAN)


@pytest.mark.parametrize("form", FORMS)
def test_every_saved_form_gives_the_clean_cohort(tmp_path, clean, form):
    cohort = cohort_from(tmp_path, FORMS[form])
    for part in ("values", "labels", "keys", "groups"):
        np.testing.assert_array_equal(getattr(cohort, part), getattr(clean, part))
    assert [column.kind for column in cohort.about.features] == ["number", "number", "number", "category"]


@pytest.mark.slow
def test_a_file_in_many_forms_at_once_gives_the_same_risks(tmp_path, clean):
    shuffled = SHOUTED.sample(frac=1, random_state=1)
    form = "\ufeffClinic\r\n" + shuffled.to_csv(index=False, sep=";", decimal=",", na_rep="n/a")
    params = params_for("auto", {"split.folds": 3, "tune.trials": 2})
    first, second = (
        read_predictions(run_stages(tmp_path / name, params, cohort)).sort_values("row").risk.to_numpy()
        for name, cohort in (("clean", clean), ("other", cohort_from(tmp_path, form)))
    )
    np.testing.assert_array_equal(first[shuffled.index], second)


def test_times_and_sites_stay_with_their_rows_and_are_no_features(tmp_path):
    days = np.arange(len(TABLE)) * 3
    dates = (pd.Timestamp(0) + pd.to_timedelta(days, "D")).strftime("%d/%m/%Y")
    table = TABLE.assign(Seen=dates, ward=["east", "west"] * 60)
    other = saved(clinic(80, seed=1), tmp_path / "other.csv")
    workspace = added(tmp_path, saved(table, tmp_path / "a.csv"), [other], time="seen", site="WARD")
    cohorts = validated(workspace)[0]
    own = cohorts.own
    assert own.about.names == ["age", "platelets", "creatinine", "pain"]
    assert (own.times == days[own.rows - 1]).all()
    assert (np.array(own.site_names)[own.sites] == table.ward[own.rows - 1]).all()
    assert len(cohorts.external["other"]) == 80


def test_an_external_file_is_copied_and_loses_the_studys_own_patients(tmp_path):
    other = saved(pd.concat([clinic(80, seed=1), TABLE[:7]]), tmp_path / "St. Mary's 2024.csv")
    workspace = added(tmp_path, saved(TABLE, tmp_path / "a.csv"), [other])
    other.unlink()
    cohorts, findings = validated(workspace)
    assert len(cohorts.external["St-Mary-s-2024"]) == 80
    assert "7 of its 87 patients" in said(findings, "overlap")


def test_strangers_who_are_alike_by_chance_stay_external(tmp_path):
    files = [
        saved(clinic(200, seed)[["age", "pain", "outcome"]], tmp_path / f"{seed}.csv") for seed in (0, 1)
    ]
    assert len(validated(added(tmp_path, files[0], files[1:]))[0].external["1"]) == 200


def test_a_patient_in_both_cohorts_is_reported(tmp_path):
    tables = [clinic(100, seed).assign(mrn=np.arange(100) // 2 + 45 * seed) for seed in (0, 1)]
    own, other = (saved(table, tmp_path / f"{place}.csv") for place, table in enumerate(tables))
    assert "In 10 rows of 1, mrn names someone" in said(validated(added(tmp_path, own, [other]))[1], "leak")


@pytest.mark.parametrize(
    ("other", "cause"), [(TABLE, "none is left"), (TABLE.drop(columns="age"), "b.csv cannot be .* 'age'")]
)
def test_an_unfit_external_file_is_refused_at_once(tmp_path, other, cause):
    with pytest.raises(UserError, match=cause):
        added(tmp_path, saved(TABLE, tmp_path / "a.csv"), [saved(other, tmp_path / "b.csv")])
    assert not (tmp_path / "data").exists()


def test_grades_of_an_outcome_can_be_named(tmp_path):
    file = saved(TABLE.assign(outcome=np.arange(120) % 4), tmp_path / "a.csv")
    assert check_file(file, "mine", Roles(positive=("3", "2"))).events == 60


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("age,outcome\n", "no data rows"),
        ("age,Age,outcome\n1,2,0\n", "more than one column named 'age'"),
        ("age,sex\n50,m\n60,f\n", "which column is the outcome"),
        ("age,outcome\n50,a\n60,b\n70,c\n", "3 different values"),
        ("Dear colleague.\nThe table follows.\n", "not a table"),
        ("mass;outcome\n70;0\n1,250;1\n", "Row 2 of 'mass' is ambiguous"),
    ],
)
def test_bad_input_names_its_cause(tmp_path, content, cause):
    (tmp_path / "a.csv").write_text(content)
    with pytest.raises(UserError, match=cause):
        check_file(tmp_path / "a.csv", "mine", Roles())


def test_the_check_command_needs_no_workspace_and_shows_text_as_text(tmp_path):
    table = TABLE.rename(columns={"pain": "<script>=1+1\x1b[2J"}).astype({"outcome": float, "age": object})
    table.loc[4, "outcome"], table.loc[8, "age"] = np.nan, "old"
    (folder := tmp_path / "here").mkdir()
    shown = call(folder, "cardiopipe", "check", saved(table, folder / "a.csv")).stdout
    assert re.search(r"<script>=1\+1\?\[2J +category +mild, none, severe", shown)
    assert "outcome is missing in 1 of 120 rows, first in row 5" in shown
    assert "age has an unusable value in 1 of 120 rows, first in row 9" in shown
    assert list(folder.iterdir()) == [folder / "a.csv"]
