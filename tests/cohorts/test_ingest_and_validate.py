from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cardiopipe.cohorts.expectations import check_table
from cardiopipe.cohorts.inference import infer_schema, save_schema
from cardiopipe.cohorts.known import KNOWN
from cardiopipe.core.cohort import Cohorts
from cardiopipe.core.errors import UserError
from cardiopipe.core.findings import Findings
from cardiopipe.core.params import Study, load_params
from cardiopipe.core.schema import Ordering
from cardiopipe.core.workspace import Workspace
from cardiopipe.stages import ingest, validate
from cardiopipe.stages.context import Context

PARAMS = Path(__file__).parents[2] / "params.yaml"


@pytest.fixture
def cleveland():
    return pd.read_csv(KNOWN["cleveland"].originals[0].bundled)


def run(root, cohort, source="data/public", external=()):
    study = Study(cohort=cohort, recipe="auto", source=source, external=external)
    params = load_params(PARAMS).model_copy(update={"studies": {"study": study}})
    for name, stage in (("ingest", ingest), ("validate", validate)):
        context = Context(Workspace(root), params, "study", name)
        context.folder().mkdir(parents=True, exist_ok=True)
        stage.run(context)
    return context.read("validate", Cohorts), counts(context.read("validate", Findings))


def counts(findings):
    about_cells = [found for found in findings.findings if found.check not in ("sample size", "copy")]
    return {(found.cohort, found.check, found.column): found.rows for found in about_cells}


def add(root, frame):
    frame.to_csv(root / "mine.csv", index=False)
    save_schema(infer_schema(frame, name="mine", target="num"), Workspace(root).schema("mine"))


def test_empty_external_columns_are_findings_and_outputs_are_the_same_bytes(tmp_path):
    written = []
    for root in (tmp_path / "one", tmp_path / "two"):
        cohorts, found = run(root, "cleveland", external=("switzerland",))
        written.append({file.name: file.read_bytes() for file in root.rglob("*.*")})
    assert len(written[0]) == 5
    assert written[0] == written[1]
    assert (len(cohorts.own), len(cohorts.external["switzerland"])) == (303, 123)
    assert found["switzerland", "missing code", "chol"] == 123
    assert found["switzerland", "missing share", "ca"] == 118


def test_a_studys_own_patients_are_not_external(tmp_path, cleveland):
    cohorts, found = run(tmp_path, "statlog", external=("cleveland",))
    assert found == {("cleveland", "overlap", None): 270}
    rest = cohorts.external["cleveland"]
    assert len(rest) == 33
    assert (cleveland.age[rest.rows - 1] == rest.values[:, 0]).all()


def test_a_users_copy_of_a_site_is_recognised_in_its_own_columns(tmp_path):
    site = pd.read_csv(KNOWN["long-beach"].originals[0].bundled).drop(columns=["ca", "thal"])
    add(tmp_path, site.assign(num=site.num > 0).iloc[:150, ::-1].rename(columns=str.upper))
    cohorts, found = run(tmp_path, "mine", "mine.csv", ("long-beach",))
    external = cohorts.external["long-beach"]
    # Row 188 repeats row 140.
    assert found["long-beach", "overlap", None] == 151
    assert external.about.names == cohorts.own.about.names
    assert not (external.values[:, external.about.names.index("CHOL")] == 0).any()


@pytest.mark.parametrize(
    ("study", "cause"),
    [
        (("cleveland", "data/public", ("statlog",)), "270 of its 270 patients are also in 'cleveland'"),
        (("uci-heart", "data/public", ("hungarian",)), "none is left"),
        (("cleveland", "data/public", ("uci-echo",)), "it lacks age, sex"),
        (("cleveland", "data/public", ("hungary",)), "Did you mean 'hungarian'"),
        (("clevland",), "Did you mean 'cleveland'"),
        (("cleveland", "data/absent.csv"), "is not a file"),
    ],
)
def test_a_wrong_study_is_refused(tmp_path, study, cause):
    with pytest.raises(UserError, match=cause):
        run(tmp_path, *study)


def test_an_external_cohort_with_other_codes_is_refused(tmp_path, cleveland):
    add(tmp_path, cleveland.assign(num=cleveland.num > 0, cp=cleveland.cp - 1))
    with pytest.raises(UserError, match="code 'cp' differently"):
        run(tmp_path, "mine", "mine.csv", ("hungarian",))


def test_a_changed_file_is_refused_under_the_originals_name_and_reported_under_another(tmp_path, cleveland):
    for name in ("processed.cleveland.data", "part.data"):
        cleveland[:100].to_csv(tmp_path / name, index=False, header=False, na_rep="?")
    for source in ("processed.cleveland.data", "."):
        with pytest.raises(UserError, match="wrong checksum"):
            run(tmp_path, "cleveland", source)
    assert run(tmp_path, "cleveland", "part.data")[1] == {("cleveland", "checksum", None): 100}


def test_an_original_file_as_the_source(tmp_path, mirror):
    cohorts, found = run(tmp_path, "statlog", str(mirror / "statlog/heart.dat"))
    assert (cohorts.own.labels.sum(), found) == (120, {})


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda table: table.drop(columns=["chol", "num"]), "lacks the columns 'chol', 'num'"),
        (lambda table: table[table.num > 0], "one class only"),
        (lambda table: table.assign(num=None), "is empty"),
        (lambda table: table.assign(num=table.num.mask(table.index == 6, 9)), "first in row 7"),
        (lambda table: table[:0], "no data rows"),
        (lambda table: table.assign(chol=table.chol / 38.67), "Check the column's unit"),
        (lambda table: table[["num"]].reindex(columns=table.columns), "Every feature .* is empty"),
    ],
)
def test_a_broken_table_stops_the_study(tmp_path, cleveland, damage, cause):
    damage(cleveland).to_csv(tmp_path / "table.csv", index=False)
    with pytest.raises(UserError, match=cause):
        run(tmp_path, "cleveland", "table.csv")


def test_each_bad_cell_is_reported_once_and_is_the_one_blanked(tmp_path, cleveland):
    table = cleveland.dropna().reset_index(drop=True).astype(object)
    faults = [("age", "old"), ("age", 654), ("age", 3), ("chol", 0), ("cp", 8), ("trestbps", 123.5)]
    for row, (column, value) in enumerate(faults):
        table.loc[row, column] = value
    table.loc[5, "age"], table.loc[5, "trestbps"], table.loc[6, "num"] = 99, 90, None
    table.assign(secret="a name").to_csv(tmp_path / "mine.csv", index=False)
    rules = (Ordering(greater="trestbps", lesser="age"),)
    save_schema(
        KNOWN["cleveland"].schema.model_copy(update={"rules": rules}), Workspace(tmp_path).schema("mine")
    )

    cohorts, found = run(tmp_path, "mine", "mine.csv")
    assert {key[1:]: rows for key, rows in found.items()} == {
        ("type", "age"): 1,
        ("range", "age"): 2,
        ("missing code", "chol"): 1,
        ("codes", "cp"): 1,
        ("rule", "trestbps"): 1,
        ("outcome", "num"): 1,
    }
    own = cohorts.own
    blanked = {(own.rows[row], own.about.names[place]) for row, place in np.argwhere(np.isnan(own.values))}
    assert blanked == {
        (1, "age"),
        (2, "age"),
        (3, "age"),
        (4, "chol"),
        (5, "cp"),
        (6, "age"),
        (6, "trestbps"),
    }
    assert "secret" not in pd.read_parquet(tmp_path / "artifacts/study/ingest/own.parquet")


def test_the_suite_refuses_a_table_with_no_rows(cleveland):
    with pytest.raises(UserError, match="has no rows"):
        check_table(cleveland[:0], KNOWN["cleveland"].schema)
