import difflib
import re

import numpy as np
import pandas as pd
import pytest

from cardiopipe.checks.proposal import Roles
from cardiopipe.cohorts.inference import load_schema
from cardiopipe.core.errors import UserError
from cardiopipe.core.params import load_params, read_tree
from cardiopipe_flows import entries
from cardiopipe_flows.dvc_calls import read_graph
from cardiopipe_flows.studies import add_study
from tests.flows.support import BIN, call, change_params, contents, files_for_git

SICK = Roles(target="sick")


def table(path):
    random = np.random.default_rng(0)
    columns = {
        "code": np.arange(60) + 100,
        "age": random.integers(30, 80, 60),
        "[bold]pain": random.choice(["mild", "severe"], 60),
        "weight": random.normal(80, 9, 60).round(1),
        "sick": random.choice(["yes", "no"], 60),
    }
    pd.DataFrame(columns).to_csv(path, index=False)
    return path


def add(workspace, name, cohort=None, file=None, roles=None, recipe="auto", external=()):
    add_study(workspace, name, cohort or name, file, roles or Roles(), recipe, external)
    return read_tree(workspace.params)["studies"][name]


def test_a_known_cohort_adds_its_lines_and_changes_no_other(toy):
    before = toy.params.read_text().splitlines()
    add(toy, "kaggle-cardio")
    assert [
        line for line in difflib.ndiff(before, toy.params.read_text().splitlines()) if line[0] != " "
    ] == [
        "+   kaggle-cardio:",
        "+     cohort: kaggle-cardio",
        "+     recipe: auto",
        "+     source: data/public",
        "+     external: []",
    ]


def test_the_command_shows_and_saves_the_schema(toy):
    table(toy.root / "data/mine.csv")
    options = ["--target", "sick", "--positive", "no", "--id", "code", "--drop", "weight", "--recipe", "gan"]
    shown = call(toy.root / "data", "cardiopipe", "add", "mine", "--from", "mine.csv", *options).stdout
    assert re.search(r"\[bold]pain +category +mild, severe", shown)
    assert re.search(r"weight +left out", shown)
    schema = load_schema(toy.schema("mine"))
    assert (schema.names, schema.id, schema.outcome.positive) == (["age", "[bold]pain"], "code", ("no",))
    study = load_params(toy.params).studies["mine"]
    assert (study.source, study.recipe) == ("data/mine.csv", "gan")


@pytest.mark.parametrize("name", ["my [1]* #.txt", "${seed} $HOME.txt", ":a.txt"])
def test_a_file_in_the_workspace_stays_out_of_git_and_its_name_is_taken_literally(toy, name):
    file = table(toy.root / name)
    assert add(toy, "mine", file=file, roles=SICK)["source"] == name
    assert name not in files_for_git(toy)
    call(toy.root, "dvc", "repro", "tune@mine", PATH=str(BIN))
    assert not read_graph(toy.root, ["mine"])[0].changed
    file.write_text("changed")
    assert name in call(toy.root, "dvc", "status", "--json", "tune@mine").stdout


def test_a_file_elsewhere_is_used_in_place_and_its_cohort_can_be_reused(toy, tmp_path):
    file = table(tmp_path / "mine.csv")
    assert add(toy, "mine", file=file, roles=SICK)["source"] == str(file)
    edited = toy.schema("mine").read_text() + "title: Edited\n"
    toy.schema("mine").write_text(edited)
    assert add(toy, "second", "mine", recipe="gan")["source"] == str(file)
    assert add(toy, "third", "mine", table(tmp_path / "more.csv"))["source"] == str(tmp_path / "more.csv")
    with pytest.raises(UserError, match="already describes"):
        add(toy, "fourth", "mine", file, SICK)
    assert toy.schema("mine").read_text() == edited


@pytest.mark.parametrize("name", ["2024", "1e3", "true", "null", "no"])
def test_a_name_that_looks_like_another_type_stays_a_name(toy, name):
    change_params(toy, lambda params: params.update(studies={}))
    add(toy, name, "statlog")
    assert {stage.study for stage in read_graph(toy.root, [])} == {name}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"name": "Statlog", "cohort": "statlog"}, "already a study 'statlog'"),
        ({"name": "../up"}, "cannot be a name"),
        ({"name": "hungarain"}, "Did you mean 'hungarian'?"),
        ({"name": "hungarian", "recipe": "gna"}, "Unknown recipe 'gna'"),
        ({"name": "hungarian", "file": "a.csv", "roles": SICK}, "Leave out --target"),
        ({"name": "mine", "file": "b.csv", "roles": SICK}, "There is no file"),
        ({"name": "mine", "file": "a.csv", "roles": Roles(target="sock")}, "sock"),
        ({"name": "mine", "file": "a.csv"}, "--target"),
    ],
)
def test_a_refused_study_changes_nothing(toy, arguments, expected):
    table(toy.root / "a.csv")
    before = contents(toy)
    file = {"file": toy.root / arguments["file"]} if "file" in arguments else {}
    with pytest.raises(UserError, match=re.escape(expected)):
        add(toy, **arguments | file)
    assert contents(toy) == before


def test_a_failure_to_write_the_parameters_undoes_the_rest(toy, monkeypatch):
    def disk_full(*_):
        raise OSError("No space left on device")

    file = table(toy.root / "a.csv")
    before = contents(toy)
    monkeypatch.setattr(entries, "edited", disk_full)
    with pytest.raises(OSError, match="No space"):
        add(toy, "mine", file=file, roles=SICK)
    assert contents(toy) == before


def test_a_recipe_that_needs_vital_signs_takes_only_a_cohort_that_has_them(toy, caplog):
    before = toy.params.read_text()
    with pytest.raises(UserError, match="lack heart rate"):
        add(toy, "ward", file=table(toy.root / "ward.csv"), roles=SICK, recipe="wban")
    assert toy.params.read_text() == before
    assert not toy.schema("ward").exists()
    assert add(toy, "newborn-vitals", recipe="wban")["recipe"] == "wban"
    assert "newborn-vitals are simulated" in caplog.text
