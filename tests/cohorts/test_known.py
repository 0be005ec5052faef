import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from cardiopipe.cohorts.conform import read_cohort, read_features
from cardiopipe.cohorts.inference import load_schema, save_schema
from cardiopipe.cohorts.known import KNOWN
from cardiopipe.cohorts.reading import read_table
from cardiopipe.cohorts.sources import read_known

# Patients and events, as the UCI repository describes them.
BUNDLED = {
    "cleveland": (303, 139),
    "hungarian": (294, 106),
    "switzerland": (123, 115),
    "long-beach": (200, 149),
    "uci-heart": (920, 509),
    "statlog": (270, 120),
}


def cohort(name, folder):
    return read_cohort(read_known(KNOWN[name], folder, folder / "downloads"), KNOWN[name].schema)


@pytest.mark.parametrize("name", BUNDLED)
def test_bundled_cohorts_need_no_file(name, tmp_path):
    patients = cohort(name, tmp_path)
    assert (len(patients), patients.labels.sum()) == BUNDLED[name]


@pytest.mark.parametrize("name", [name for name in BUNDLED if name != "uci-heart"])
def test_bundled_tables_equal_the_originals_cell_by_cell(name, mirror):
    (original,) = KNOWN[name].originals
    published = pd.read_csv(mirror / original.path, sep=original.layout.separator, header=None, na_values="?")
    if name == "statlog":
        published[13] -= 1
    np.testing.assert_array_equal(pd.read_csv(original.bundled), published)
    pd.testing.assert_frame_equal(
        read_table(mirror / original.path, KNOWN[name].schema), read_table(original.bundled)
    )


def test_any_uci_original_is_read_for_any_uci_cohort(mirror):
    statlog = read_table(mirror / "statlog/heart.dat", KNOWN["cleveland"].schema)
    cleveland = read_table(mirror / "uci-heart/processed.cleveland.data", KNOWN["statlog"].schema)
    assert ((statlog.num > 0).sum(), (cleveland.num > 0).sum()) == (120, 139)


def test_cholesterol_zero_is_missing(tmp_path):
    patients = cohort("switzerland", tmp_path)
    assert np.isnan(patients.values[:, patients.about.names.index("chol")]).all()


def test_echo_loses_its_stray_comma_and_its_other_outcomes(mirror):
    table = read_known(KNOWN["uci-echo"], mirror, mirror)
    assert table.isna().sum().tolist() == [2, 1, 5, 1, 8, 15, 11, 4, 1, 4, 0, 22, 58]
    patients = cohort("uci-echo", mirror)
    assert (len(patients), len(patients.labelled()), (patients.labels == 1).sum()) == (132, 131, 43)
    assert not {"survival", "alive-at-1"} & set(patients.about.names)


def test_kaggle_keeps_every_row_and_blanks_impossible_pressures(mirror):
    schema = KNOWN["kaggle-cardio"].schema
    table = read_known(KNOWN["kaggle-cardio"], mirror, mirror)
    values = pd.DataFrame(read_features(table, schema), columns=schema.names)
    assert len(values) == 70_000
    assert "id" not in values
    assert values[["ap_hi", "ap_lo"]].isna().any(axis=1).sum() == 1322
    assert values.isna().any(axis=1).sum() == 1378


@pytest.mark.parametrize("name", KNOWN)
def test_known_schemas_pass_the_checks_on_users_schemas(name, tmp_path):
    save_schema(KNOWN[name].schema, tmp_path / "schema.yaml")
    assert load_schema(tmp_path / "schema.yaml") == KNOWN[name].schema


@pytest.mark.parametrize(("module", "heavy"), [("known", "pandas"), ("conform", "great_expectations")])
def test_light_modules_stay_light(module, heavy):
    code = f"import sys, cardiopipe.cohorts.{module}; sys.exit('{heavy}' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
