from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cardiopipe.cohorts.conform import read_cells
from cardiopipe.cohorts.known import KNOWN
from cardiopipe.cohorts.reading import read_table
from cardiopipe.core.errors import UserError
from cardiopipe.core.release import PredictSettings
from cardiopipe.core.schema import Column, Ordering
from cardiopipe.registry.bundle import Model
from cardiopipe.registry.patients import PatientReader
from cardiopipe.registry.spans import Span
from tests.planted import CHECKOUT, clinic
from tests.registry.trained import PATIENT, altered, as_table

SITES = ("cleveland", "hungarian", "switzerland", "long-beach")
UCI = KNOWN["cleveland"].schema
FAULTS = ["missing", "unknown", "implausible"]


def site(name):
    return read_table(CHECKOUT / f"components/cardiopipe/cohorts/catalogue/{name}.csv", UCI)


def reader_for(schema, table):
    values, _ = read_cells(table, schema, strict=False)
    return PatientReader(schema, tuple(map(Span.of, schema.measured, values.T)))


def test_each_row_lists_its_faults_and_a_thin_row_gets_no_risk(model):
    faulty = PATIENT | {"age": None, "pain": "z", "height": 1.7}
    table = pd.DataFrame([PATIENT, faulty, faulty | {"weight": "n/a"}])
    scored = model.predict(table)
    assert scored[FAULTS].to_numpy().tolist() == [
        ["", "", ""],
        ["age", "pain", "height"],
        ["age; weight", "pain", "height"],
    ]
    assert scored["risk"].isna().tolist() == scored["prediction"].isna().tolist() == [False, False, True]
    lenient = Model.open(model.folder, PredictSettings(min_usable=0))
    assert lenient.predict(table)["risk"].notna().all()


@pytest.mark.parametrize("cell", [{"weight": "heavy"}, {"weight": 8000}, {"sex": "x"}])
def test_a_single_row_with_a_bad_cell_is_scored_and_flagged(model, cell):
    [row] = model.predict(pd.DataFrame([PATIENT | cell])).to_dict("records")
    assert 0 < row["risk"] < 1
    assert [row["unknown"] + row["implausible"]] == list(cell)


@pytest.mark.parametrize(
    ("height", "real"), [(0, False), (-99, False), (999, False), (1.7, False), (260, True)]
)
def test_an_implausible_number_counts_as_missing_unless_it_could_be_real(model, height, real):
    given, blank = (model.predict(pd.DataFrame([PATIENT | {"height": cell}])) for cell in (height, None))
    assert given["implausible"].tolist() == ["height"]
    assert (given["risk"][0] != blank["risk"][0]) == real


def test_a_negative_is_implausible_where_training_had_none():
    schema = UCI.model_copy(update={"features": (Column(name="calcium", kind="number"),)})
    reader = reader_for(schema, pd.DataFrame({"calcium": np.arange(500)}))
    assert np.isnan(reader.row([-1]).values[0, 0])
    assert reader.fields(reader.row([-1]).states[0])["implausible"] == ["calcium"]
    assert reader.row([0]).states[0, 0] == 0


@pytest.mark.parametrize("rows", [8, 200])
@pytest.mark.parametrize(
    ("name", "factor"),
    [("weight", 2.205), ("height", 0.01), ("height", 1 / 2.54), ("age", 12), ("ap_lo", 0.133)],
)
def test_another_unit_is_refused_though_the_schema_has_no_ranges(model, rows, name, factor):
    table = as_table(clinic(rows, seed=5))
    assert (model.predict(table)["implausible"] == "").all()
    with pytest.raises(UserError, match=f"'{name}' seems to be in another unit"):
        model.predict(table.assign(**{name: table[name] * factor}))


def test_no_uci_site_is_taken_for_another_unit_of_any_other():
    bare = [c if c.levels else Column(name=c.name, kind="number") for c in UCI.features]
    tables = {name: site(name) for name in SITES}
    for schema in (UCI, UCI.model_copy(update={"features": tuple(bare)})):
        for trained_on, other in permutations(SITES, 2):
            table, reader = tables[other], reader_for(schema, tables[trained_on])
            for part in (table, table[table["num"] > 1], table[:5], table[-10:]):
                assert len(reader.table(part).values) == len(part)
        in_mmol = tables["long-beach"].assign(chol=lambda table: table["chol"] / 38.67)
        with pytest.raises(UserError, match="'chol'"):
            reader_for(schema, tables["cleveland"]).table(in_mmol)


@pytest.fixture(scope="module")
def ruled():
    rules = (Ordering(greater="chol", lesser="trestbps"),)
    return reader_for(UCI.model_copy(update={"rules": rules}), site("cleveland"))


WORDS = ["", "?", " 1 ", "1.0", "YES", "n", "120,5", "<5", "-", "1e3", "130 "]
CELLS = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(-1, 8),
    st.integers(0, 300),
    st.floats(allow_nan=False),
    st.sampled_from(WORDS),
)


@settings(max_examples=200)
@given(st.lists(CELLS, min_size=13, max_size=13))
def test_a_row_is_read_alike_with_and_without_a_data_frame(ruled, cells):
    for ours, theirs in zip(
        ruled.row(cells), ruled.table(pd.DataFrame([cells], columns=ruled.names)), strict=True
    ):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize(
    ("schema", "label", "carried"),
    [
        ({}, "Patient ID", "Patient ID"),
        ({"id": "code"}, " CODE", "code"),
        ({"id": "row"}, "row", "row (input)"),
    ],
)
def test_the_identifier_is_carried_through(model, tmp_path, schema, label, carried):
    table = pd.DataFrame([PATIENT | {"note": "x", label: cell} for cell in (7, None)], index=[5, 5])
    scored = Model.open(altered(model, tmp_path, **schema)).predict(table)
    assert list(scored) == ["row", "risk", "prediction", carried, *FAULTS]
    assert scored[carried].to_csv(index=False, header=False).split() == ["7", '""']
