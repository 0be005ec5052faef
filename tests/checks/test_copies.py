"""The first tests make their own copies from the bundled patients. The rest read the published files."""

import numpy as np
import pandas as pd
import pytest

from cardiopipe.checks.proposal import Roles, propose_schema, read_unknown
from cardiopipe.checks.uci import match_uci, originals
from cardiopipe.cohorts.inference import load_schema, save_schema
from cardiopipe.core.errors import UserError
from cardiopipe.core.schema import Column
from cardiopipe_flows.checking import check_file, check_with
from tests.checks.support import added, said, saved, validated


def inverted():
    table = originals()[:303].drop(columns="site").fillna({"ca": 4, "thal": 0})
    return table.assign(num=1 - table.num).rename(columns={"num": "target"})


def filled(by_diagnosis=True):
    table = originals().drop(columns=["site", "ca", "thal"]).rename(columns={"num": "target"})
    ill = table.target * int(by_diagnosis)
    return table.fillna({"slope": 1 + ill, "fbs": ill, "exang": ill, "oldpeak": 1.1 * ill, "chol": 0})


def disguised(table):
    """Two thirds of the rows, shuffled, with the columns reversed and renamed."""
    part = table.sample(frac=0.67, random_state=0).iloc[:, ::-1].reset_index(drop=True)
    return part.rename(columns=lambda name: name if name == "target" else f"x {name[::-1]}")


def test_an_inverted_copy_in_words_is_named_too():
    table = inverted().replace({"target": {0: "absent", 1: "present"}})
    findings = check_with(table, propose_schema(table, "mine", Roles())).findings
    assert "target = present means healthy" in said(findings, "copy")


@pytest.mark.parametrize("change", [lambda table: table, disguised, lambda table: table.drop(columns="chol")])
def test_an_inverted_copy_is_corrected(change):
    table = change(inverted())
    result = check_with(table, propose_schema(table, "mine", Roles()))
    assert result.schema.outcome.positive == ("0",)
    assert (4,) in [column.missing_codes for column in result.schema.features]
    assert "inverted" in said(result.findings, "copy")


def test_a_copy_that_its_owner_corrected_is_not_reversed_again():
    table = inverted().assign(target=lambda table: 1 - table.target)
    assert propose_schema(table, "mine", Roles()).outcome.positive == ("1",)


def test_another_column_of_a_copy_may_be_the_outcome():
    assert propose_schema(inverted(), "mine", Roles(target="exang")).outcome.positive == ("1",)


def test_other_patients_with_the_same_names_and_ranges_are_no_copy():
    rng = np.random.default_rng(0)
    assert match_uci(inverted().apply(lambda cells: rng.choice(cells, 5000))) is None


def test_only_gaps_that_were_filled_by_the_diagnosis_cost_their_columns():
    assert set(propose_schema(filled(), "mine", Roles()).left_out) == {"slope", "fbs", "exang", "oldpeak"}
    assert len(propose_schema(disguised(filled()), "mine", Roles()).left_out) == 4
    assert not propose_schema(filled(by_diagnosis=False), "mine", Roles()).left_out


def test_one_hot_codes_do_not_hide_a_filled_column():
    table = pd.get_dummies(filled(), columns=["slope"], dtype=int)
    assert {"slope_1.0", "slope_2.0"} <= set(propose_schema(table, "mine", Roles()).left_out)


def test_a_reversed_outcome_is_refused_by_add_and_by_validate(tmp_path):
    file = saved(inverted(), tmp_path / "a.csv")
    with pytest.raises(UserError, match="target = 1 means healthy"):
        added(tmp_path, file, positive=("1",))
    workspace = added(tmp_path, file)
    assert validated(workspace)[0].own.labels.sum() == 139
    schema = load_schema(workspace.schema("mine"))
    outcome = schema.outcome.model_copy(update={"positive": ("1",), "negative": ("0",)})
    save_schema(schema.model_copy(update={"outcome": outcome}), workspace.schema("mine"))
    with pytest.raises(UserError, match="would be reversed"):
        validated(workspace)


@pytest.mark.parametrize("name", ["slope", "fbs", "exang", "oldpeak"])
def test_validate_stops_if_a_filled_column_is_put_back(tmp_path, name):
    workspace = added(tmp_path, saved(filled(), tmp_path / "a.csv"))
    schema = load_schema(workspace.schema("mine"))
    features = (*schema.features, Column(name=name, kind="number", confirmed=True))
    save_schema(schema.model_copy(update={"features": features, "left_out": {}}), workspace.schema("mine"))
    with pytest.raises(UserError, match=f"gaps in {name} were filled"):
        validated(workspace)


def test_only_ucis_patients_may_come_without_a_header(tmp_path):
    table, file = originals()[:303].drop(columns="site").astype(float), tmp_path / "a.txt"
    table.to_csv(file, index=False, header=False, na_rep="?")
    assert read_unknown(file).num.sum() == 139
    table.assign(age=table.age + 1, chol=table.chol + 1, thalach=table.thalach + 1).to_csv(
        file, index=False, header=False
    )
    with pytest.raises(UserError, match="has no header"):
        read_unknown(file)


PUBLISHED = [
    ("kaggle-forms/heart_ronitf_303.csv", None, 138, 13, "inverted"),
    ("kaggle-forms/heart_johnsmith88_1025.csv", None, 499, 13, "3.4 times"),
    ("kaggle-forms/heart_fedesoriano_918.csv", None, 508, 6, "filled according to the diagnosis"),
    ("comprehensive/heart_statlog_cleveland_hungary_final.csv", None, 629, 6, "filled according to"),
    ("kaggle-forms/heart_disease_uci_redwankarimsony_920.csv", None, 509, 13, "UCI"),
    ("uci-heart/processed.cleveland.data", None, 139, 13, "UCI"),
    ("uci-heart/processed.hungarian.data", None, 106, 12, "UCI"),
    ("uci-heart/processed.switzerland.data", None, 115, 12, "UCI"),
    ("uci-heart/processed.va.data", None, 149, 12, "UCI"),
    ("statlog/heart.dat", None, 120, 13, "UCI"),
    ("uci-echo/echocardiogram.data", None, 43, 7, "too small"),
    ("kaggle-cardio/cardio_train.csv", None, 34_979, 11, "ap_hi is not above ap_lo"),
    ("vitals/eicu_people.csv", "cardiac_admission", 285, 16, "cardiac_group is left out as a leak"),
    ("vitals/mimic3_stays.csv", "heart_failure", 44, 5, "98 patients"),
]


@pytest.mark.parametrize(("file", "target", "events", "features", "words"), PUBLISHED)
def test_every_published_table_passes_unedited(tmp_path, mirror, file, target, events, features, words):
    cohorts, findings = validated(added(tmp_path, mirror / file, target=target))
    assert ((cohorts.own.labels == 1).sum(), len(cohorts.own.about.features)) == (events, features)
    assert any(words in finding.message for finding in findings)


@pytest.mark.parametrize("file", [file for file, *_ in PUBLISHED[:4]])
@pytest.mark.parametrize("seed", range(3))
def test_half_of_a_published_copy_saved_again_is_still_corrected(tmp_path, mirror, file, seed):
    table = pd.read_csv(mirror / file).sample(frac=0.5, random_state=seed)
    table.columns = [*(f"v{place}" for place in range(table.shape[1] - 1)), "ill"]
    table.to_csv(tmp_path / "a.csv", sep=";", decimal=",", index=False)
    schema = check_file(tmp_path / "a.csv", "mine", Roles(target="ill")).schema
    if table.shape[1] == 14:
        assert schema.outcome.positive == ("0",)
    else:
        assert {"v5", "v8", "v9", "v10"} <= set(schema.left_out)
