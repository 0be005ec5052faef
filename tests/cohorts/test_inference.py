import numpy as np
import pandas as pd
import pytest

from cardiopipe.cohorts.conform import read_cohort
from cardiopipe.cohorts.inference import infer_schema, load_schema, save_schema
from cardiopipe.cohorts.kinds import (
    CONSTANT,
    DATE,
    EMPTY,
    FREE_TEXT,
    IDENTIFIER,
    MIXED_UNITS,
    PAIRS,
    ROW_NUMBER,
)
from cardiopipe.core.errors import UserError

ROWS = 120
RANDOM = np.random.default_rng(0)
COUNT = np.arange(ROWS)
DAYS = pd.date_range("2024-01-01", periods=ROWS)


def repeat(*values):
    return [values[row % len(values)] for row in range(ROWS)]


def table(**columns):
    return pd.DataFrame({"age": 40 + COUNT % 37, "target": repeat(0, 1)} | columns)


def infer(frame, target=None, **options):
    return infer_schema(frame, name="clinic", target=target, **options)


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("PatientID", RANDOM.permutation(9999)[:ROWS], IDENTIFIER),
        ("site_id", repeat(1, 2, 3), IDENTIFIER),
        ("x", RANDOM.permutation(ROWS) + 1, ROW_NUMBER),
        ("x", COUNT * 2 + 5000, ROW_NUMBER),
        ("x", RANDOM.integers(10**7 * 3, 10**8, ROWS), IDENTIFIER),
        ("x", [f"P-{row:04}" for row in COUNT], IDENTIFIER),
        ("x", [f"seen {row} times, stable" for row in COUNT], FREE_TEXT),
        ("x", DAYS, DATE),
        ("x", repeat("31/01/2024", "01/02/2024", "02/02/2024"), DATE),
        ("x", DAYS.strftime("%d %B %Y"), DATE),
        ("x", DAYS.strftime("%Y%m%d").astype(int), DATE),
        ("x", 45_000 + COUNT // 2, DATE),
        ("x", repeat("Yes", "YES ", None), CONSTANT),
        ("x", [f"{100 + row % 40}/{60 + row % 30}" for row in COUNT], PAIRS),
        ("x", [f"{60 + row} {'kg' if row % 2 else 'lb'}" for row in COUNT], MIXED_UNITS),
        ("Birth date", 9_000 + COUNT * 150, DATE),
        ("x", repeat("?", None), EMPTY),
    ],
)
def test_what_is_no_measurement_is_left_out(name, cells, reason):
    schema = infer(table(**{name: cells}))
    assert (schema.names, schema.left_out) == (["age"], {name: reason})


@pytest.mark.parametrize(
    ("name", "cells", "levels"),
    [
        ("lipid", RANDOM.normal(size=ROWS), ()),
        ("wall motion index", RANDOM.uniform(1, 3, ROWS), ()),
        ("platelets", RANDOM.integers(100, 999, ROWS) * 1000, ()),
        ("age in days", RANDOM.permutation(9000)[:ROWS] + 14_000, ()),
        ("troponin", repeat("<5", *map(str, range(6, 20))), ()),
        ("PT", 11 + COUNT % 9, ()),
        ("LV ID", 4 + COUNT % 25 / 10, ()),
        ("LV ID", 35 + COUNT % 30, ()),
        ("ID consults", COUNT % 4, ("0", "1", "2", "3")),
        ("Stay", 1 + COUNT % 30, ()),
        ("Index", 2 + COUNT / 100, ()),
        ("platelets", np.random.default_rng(1).integers(150_000, 450_000, ROWS), ()),
        ("income", np.random.default_rng(1).integers(37_000, 51_000, ROWS), ()),
        ("Age at index date", 30 + COUNT % 50, ()),
        ("weight", [f"{60 + row % 40} kg" for row in COUNT], ()),
        ("ID consult", repeat(0, 1), ("0", "1")),
        ("Admission", repeat(*"abcdefg"), tuple("abcdefg")),
        ("Vaccines up to date", repeat("no", "yes", "unknown"), ("no", "unknown", "yes")),
        ("band", repeat("<40", ">=40"), ("<40", ">=40")),
        ("cp", repeat(10.0, 2.0, 1.0, np.nan), ("1", "2", "10")),
        ("case", repeat("yes", "no", "no", "yes", "Y", "FALSE"), ("no", "yes")),
        ("sex", repeat("Male", "Female", "Male", "male ", "Female"), ("Female", "Male")),
        ("type", repeat("marker 10", "marker 2"), ("marker 2", "marker 10")),
        ("smoking", repeat("None", "Heavy", "NA"), ("Heavy", "None")),
    ],
)
def test_measurements_are_features_and_lose_no_cell(name, cells, levels):
    frame = table(**{name: cells})
    schema = infer(frame)
    column = schema.features[1]
    assert (column.kind, column.levels) == ("category" if levels else "number", levels)
    assert (column.low, column.high, column.missing_codes) == (None, None, ())
    gaps = frame[name].isna() | frame[name].isin(["NA"])
    assert np.isnan(read_cohort(frame, schema).values[:, 1]).sum() == gaps.sum()
    assert infer(frame[::-1]) == schema


@pytest.mark.parametrize(
    ("columns", "options", "group"),
    [
        ({"stay_id": COUNT, "person_id": COUNT // 2}, {}, "person_id"),
        ({"stay_id": COUNT, "person_id": COUNT // 2}, {"id": "stay_id"}, "person_id"),
        ({"id": COUNT // 3}, {"drop": ["id"]}, "id"),
        ({"x": [f"P{row // 2}" for row in COUNT]}, {}, "x"),
        ({"person_id": COUNT, "hospital_id": COUNT // 3}, {}, None),
        ({"site_id": COUNT % 3}, {}, None),
        ({"x": [f"{row // 2 * 7919:07}" for row in COUNT]}, {}, "x"),
        ({"donor_id": 35 + COUNT // 4}, {}, "donor_id"),
        ({"pt": [chr(65 + row // 5) * 2 for row in COUNT]}, {}, "pt"),
        ({"pt": 1 + COUNT // 4}, {}, "pt"),
        *(
            ({name: 2000 + COUNT // 2 * 791}, {}, name)
            for name in (
                "Medical record number",
                "Patientennummer",
                "NHS",
                "Hosp No",
                "URN",
                "patient_ref",
                "Account",
            )
        ),
        ({"person_id": COUNT // 2, "ward": COUNT % 9}, {"group": "Ward"}, "ward"),
    ],
)
def test_a_repeated_identifier_is_the_group(columns, options, group):
    schema = infer(table(**columns), **options)
    assert (schema.group, schema.names) == (group, ["age"])


@pytest.mark.parametrize(
    ("values", "positive", "event"),
    [
        ((1.0, 0.0, np.nan), None, "1"),
        ((True, False), None, "True"),
        (("Yes", "No", "Yes", "no"), None, "Yes"),
        (("Absence", "Presence"), None, "Presence"),
        (("heart disease", "no heart disease"), None, "heart disease"),
        ((-1, 1), None, "1"),
        ((1, 2), "2.0", "2"),
        ((0, 1), "0", "0"),
        (("Stent", "Drugs"), "stent", "Stent"),
    ],
)
def test_the_event(values, positive, event):
    assert infer(table(target=repeat(*values)), positive=positive).outcome.positive == (event,)


@pytest.mark.parametrize(
    ("frame", "options", "cause"),
    [
        (table(target=repeat(1, 2)), {}, "1 or 2. Say which"),
        (table(target=repeat("healthy", "not healthy")), {}, "Say which"),
        (table(target=repeat(0, 1, 2)), {"positive": "1"}, "3 different values"),
        (table(target=repeat(-1, 0, 1)), {"positive": "1"}, "leaving unknown outcomes empty"),
        (table(target=repeat(0, 1, 2)), {}, "--positive once for each"),
        (table(target=repeat("no", "yes", "maybe")), {"positive": "yes"}, "3 different values"),
        (table(), {"positive": ["0", "1"]}, "Leave one out"),
        (table(target=1), {}, "one class"),
        (table(), {"positive": "2"}, "is never '2'"),
        (table(), {"target": "targte"}, "Did you mean 'target'"),
        (table(), {"drop": ["weight"]}, "Unknown column 'weight'"),
        (table(), {"drop": ["target"]}, "is the outcome"),
        (table(), {"drop": ["age"]}, "No column can be a feature"),
        (table(label=repeat(0, 1)), {}, "Name it with --target"),
        (table(stroke=repeat(0, 1)).rename(columns={"target": "heart_disease"}), {}, "Name it with --target"),
    ],
)
def test_doubts_and_mistakes_name_their_cure(frame, options, cause):
    with pytest.raises(UserError, match=cause):
        infer(frame, **options)


@pytest.mark.parametrize(("name", "cells"), [("x", 45_000 + COUNT // 2), ("Case no", COUNT // 2)])
def test_keep_overrides_an_inferred_kind(name, cells):
    assert infer(table(**{name: cells})).names == ["age"]
    schema = infer(table(**{name: cells}), keep=[name.upper()])
    assert (schema.names, schema.group) == (["age", name], None)


def test_awkward_names_and_levels_survive_the_file(tmp_path):
    frame = table(**{"a: #b": repeat("null?", "=1+1", "<script>", "é, [x]"), "1": repeat("no", "yes")})
    schema = infer(frame.assign(positive="same"))
    save_schema(schema, tmp_path / "new" / "clinic.yaml")
    assert load_schema(tmp_path / "new" / "clinic.yaml") == schema


TYPED = """\
name: clinic
features:
- {name: age, kind: number, low: 18, high: 110, missing_codes: 0}
- {name: sex, kind: category, levels: [0, 1]}
outcome: {name: ill, positive: 1, negative: [0]}
"""


def test_a_schema_typed_by_hand(tmp_path):
    (tmp_path / "clinic.yaml").write_text(TYPED)
    schema = load_schema(tmp_path / "clinic.yaml")
    assert (schema.features[0].low, schema.features[0].missing_codes) == (18, (0,))
    assert (schema.features[1].levels, schema.outcome.positive) == (("0", "1"), ("1",))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is not a schema"),
        (TYPED + "[", "not valid YAML"),
        (TYPED.replace("low", "lo"), "unknown parameter, features.0.lo"),
        (TYPED.replace("18", "180"), "low above high"),
        (TYPED.replace("[0, 1]", "[1, 1.0]"), "needs levels"),
        (TYPED.replace("[0]", "[1]"), "different negative"),
        (TYPED.replace("ill", "Sex"), "listed twice"),
        (TYPED + "id: age", "listed twice"),
        (TYPED + "rules: [{greater: age, lesser: sex}]", "two features that are numbers"),
    ],
)
def test_a_wrong_schema_says_what_is_wrong(tmp_path, text, cause):
    (tmp_path / "clinic.yaml").write_text(text)
    with pytest.raises(UserError, match=cause):
        load_schema(tmp_path / "clinic.yaml")
