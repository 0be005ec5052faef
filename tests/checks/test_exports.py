"""What hospital exports hold: bounds, units, codes and identifiers that look like numbers."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from cardiopipe.checks.proposal import Roles
from cardiopipe.cohorts.cells import id_text
from cardiopipe.cohorts.conform import read_column
from cardiopipe.cohorts.external import external_schema
from cardiopipe.cohorts.reading import read_table
from cardiopipe.core.errors import UserError
from cardiopipe.core.schema import Column
from cardiopipe.core.workspace import Workspace
from cardiopipe.feed.rows import tokens
from cardiopipe.registry.issued import read_issued, record_issued
from cardiopipe_flows.checking import check_file
from tests.checks.support import added, clinic, said, saved, validated

TABLE = clinic()
ILL, COUNT = TABLE["outcome"] == 1, np.arange(len(TABLE))
IDS = ["1.1", "1.10", "12E3", "12000", "007", "7"]


def checked(tmp_path, roles=None, **columns):
    return check_file(saved(TABLE.assign(**columns), tmp_path / "a.csv"), "mine", roles or Roles())


def values(result, name):
    return result.cohort.values[np.argsort(result.cohort.rows), result.schema.names.index(name)]


def test_an_external_file_in_another_unit_is_refused_by_add_and_by_validate(tmp_path):
    own, abroad = saved(TABLE, tmp_path / "own.csv"), clinic(seed=1)
    micromoles = abroad.assign(creatinine=abroad["creatinine"] * 88.4)
    with pytest.raises(UserError, match="'creatinine' seems to be in another unit"):
        added(tmp_path / "a", own, [saved(micromoles, tmp_path / "abroad.csv")])
    workspace = added(tmp_path / "b", own, [saved(abroad, tmp_path / "abroad.csv")])
    saved(micromoles, workspace.external("mine") / "abroad.csv")
    with pytest.raises(UserError, match="'creatinine' seems to be in another unit"):
        validated(workspace)


def test_a_hospital_feature_that_fails_abroad_suggests_site(tmp_path):
    own = saved(TABLE.assign(Hospital=np.where(COUNT % 2, "North", "South")), tmp_path / "own.csv")
    with pytest.raises(UserError, match="--site"):
        added(tmp_path / "a", own, [saved(clinic(seed=1).assign(Hospital="West"), tmp_path / "b.csv")])


def test_external_levels_match_in_any_case(tmp_path):
    schema = checked(tmp_path, pain=TABLE["pain"].str.title()).schema
    assert external_schema(schema, schema) == schema


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (";", ",")])
def test_a_bound_is_read_as_its_number_and_reported(tmp_path, separator, mark):
    cells = ["<0.003", "≤ 0.5", ">60", "≥7", "1.234", "2.5", "3", "4", "5", "6"] * 40
    table = TABLE[["age", "outcome"]].assign(lab=[cell.replace(".", mark) for cell in cells])
    table.to_csv(tmp_path / "a.csv", index=False, sep=separator)
    result = check_file(tmp_path / "a.csv", "mine", Roles())
    assert values(result, "lab")[:6].tolist() == [0.003, 0.5, 60, 7, 1.234, 2.5]
    assert "160 of 400" in said(result.findings, "bounds")


def test_an_unreadable_cell_is_no_gap(tmp_path):
    cells = pd.Series(COUNT % 50).astype(str).where(~ILL, "high")
    result = checked(tmp_path, lab=cells)
    assert "lab" in result.schema.names
    assert "unusable in 100%" in said(result.findings, "leak")
    assert "lab" not in checked(tmp_path, lab=cells.where(~ILL)).schema.names


def test_a_stray_unit_costs_one_cell(tmp_path):
    result = checked(tmp_path, weight=["160 lb", *(f"{50 + row % 30} kg" for row in COUNT[1:])])
    np.testing.assert_array_equal(values(result, "weight")[:2], [np.nan, 51])
    assert "first in row 1." in said(result.findings, "cells")


def test_only_the_columns_own_unit_is_stripped(tmp_path):
    result = checked(tmp_path, weight=[f"{50 + row % 60}.5 kg" for row in COUNT])
    assert values(result, "weight").tolist() == (50.5 + COUNT % 60).tolist()
    assert result.schema.features[-1] == Column(name="weight", kind="number", unit="kg")
    numbers, unusable = read_column(pd.Series(["72", "72KG", "160 lb"]), result.schema.features[-1])
    assert (numbers[:2].tolist(), unusable.tolist()) == ([72, 72], [False, False, True])


@pytest.mark.parametrize(
    ("cells", "check", "found"),
    [
        *((np.where(COUNT % 10, 5 + COUNT % 90, code), "codes", True) for code in (999, -99, -1)),
        (np.minimum(COUNT % 90, 60), "codes", False),
        (COUNT % 7 - 3, "codes", False),
        (["M", "Male", "F", "Female"] * 100, "spellings", True),
        (["I", "II", "III", "IV"] * 100, "spellings", False),
        ([f"{100 + row % 70}/80" for row in COUNT], "format", True),
    ],
)
def test_what_is_reported(tmp_path, cells, check, found):
    assert bool(said(checked(tmp_path, x=cells).findings, check)) == found


def test_one_site_is_reported(tmp_path):
    assert said(checked(tmp_path, Roles(site="place"), place="North").findings, "site")
    assert not said(checked(tmp_path, Roles(site="place"), place=COUNT % 2).findings, "site")


@pytest.mark.parametrize("ids", [IDS, IDS[:2], IDS[2:4]])
def test_identifiers_stay_text_in_tables_keys_and_the_log(tmp_path, ids):
    cells = [*ids, *map(str, 100 + COUNT[len(ids) :])]
    result = checked(tmp_path, Roles(id="tag"), tag=cells)
    assert len(set(result.cohort.keys.tolist())) == len(TABLE)
    column = read_table(tmp_path / "a.csv", result.schema)["tag"]
    assert column.tolist() == cells
    record_issued(Workspace(tmp_path), "mine", column, 1, np.full(len(cells), 0.5))
    assert read_issued(Workspace(tmp_path), "mine")["id"].tolist() == tokens(column)
    assert len(read_issued(Workspace(tmp_path), "mine", ids[:1])) == 1


def test_a_whole_float_is_the_same_patient(tmp_path):
    assert {id_text(cell) for cell in (7, 7.0, "7.0", " 7 ")} == {"7"}
    whole, floats = (
        checked(tmp_path, Roles(id="tag"), tag=tags).cohort.keys for tags in (COUNT, COUNT + 0.0)
    )
    assert whole.tolist() == floats.tolist()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[{"a":1,"target":0},\n{"a":2,"target":1}]', "not a readable table"),
        ("Dear all,\nplease find the data attached.\nBest, X\n", "not a table"),
        ("a,A ,target\n1,2,0\n", r"'a': column 1, and column 2 \('A'\)"),
        ("a,b,target\n1,2,0\n2,3,1\n", "Too few rows for"),
    ],
)
def test_add_refuses(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(UserError, match=cause):
        added(tmp_path / "workspace", tmp_path / "a.csv")


def test_an_ambiguous_number_outside_a_file_needs_no_saving():
    with pytest.raises(UserError, match="Write it with a decimal point"):
        read_column(pd.Series(["1,250"]), Column(name="x", kind="number"))


def test_any_letter_is_printed_under_an_ascii_locale(tmp_path):
    file = saved(TABLE.rename(columns={"age": "âge"}), tmp_path / "a.csv")
    command = [sys.executable, "-m", "cardiopipe_flows", "check", file]
    assert "âge".encode() in subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii"})
