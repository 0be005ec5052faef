import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from cardiopipe.checks.leaks import find_leaks, separation
from cardiopipe.checks.proposal import Roles, propose_schema
from cardiopipe.core.errors import UserError
from cardiopipe.core.schema import Column
from cardiopipe_flows.checking import check_with
from tests.checks.support import added, clinic, said, saved, validated

TABLE = clinic()
ILL = TABLE.outcome.to_numpy() == 1
NOISE, CHANCE = np.random.default_rng(1).normal(size=len(ILL)), np.random.default_rng(2).random(len(ILL))
LEAKS = {
    "a copy": ILL.astype(int),
    "nearly a copy, in words": np.where(ILL ^ (CHANCE < 0.02), "ccu", "ward"),
    "a blurred copy, reversed": (NOISE - 4 * ILL).round(2),
    "diagnoses": np.char.add(np.where(ILL, "heart ", "lung "), np.array(list("abcde"))[TABLE.age % 5]),
    "filled for the ill": np.where(ILL, NOISE.round(2), np.nan),
    "filled for the well": np.where(ILL, np.nan, NOISE.round(2)),
    "filled for most of the ill": np.where(ILL & (CHANCE < 0.65), NOISE.round(2), np.nan),
}


def checked(table, **roles):
    return check_with(table, propose_schema(table, "mine", Roles(**roles)))


@pytest.mark.parametrize("leak", LEAKS)
def test_a_leak_is_left_out_and_named(leak):
    result = checked(TABLE.assign(extra=LEAKS[leak]))
    assert result.schema.names == ["age", "platelets", "creatinine", "pain"]
    assert "extra is left out as a leak" in said(result.findings, "leak")


@pytest.mark.parametrize("cells", [np.exp(NOISE + 2.2 * ILL).round(3), (ILL & (CHANCE < 0.7)).astype(int)])
def test_a_strong_honest_predictor_stays_and_is_pointed_out(cells):
    result = checked(TABLE.assign(test=cells))
    assert "test" in result.schema.names
    assert "test may leak" in said(result.findings, "leak")


def test_noise_is_never_a_sure_leak_however_few_the_events_or_many_the_levels():
    rng = np.random.default_rng(0)
    columns = [Column(name="a", kind="number"), Column(name="b", kind="category", levels=map(str, range(50)))]
    for rows, events in [(12, 4), (30, 5), (100, 5), (100, 50)] * 100:
        values = [np.where(rng.random(rows) < 0.5, np.nan, rng.random(rows)), rng.integers(0, 50, rows) * 1.0]
        assert not any(leak.sure for _, leak in find_leaks(columns, values, np.arange(rows) < events))


def test_separation_is_the_auc():
    ages = TABLE.age.to_numpy()
    assert separation(ages[~ILL], ages[ILL]) == pytest.approx(roc_auc_score(ILL, ages))


def test_validate_stops_on_a_leak_unless_the_schema_confirms_it(tmp_path):
    workspace = added(tmp_path, saved(TABLE.assign(extra=ILL), tmp_path / "a.csv"), keep=("extra",))
    assert "The schema confirms" in said(validated(workspace)[1], "leak")
    file = workspace.schema("mine")
    file.write_text(file.read_text().replace("  confirmed: true", "  confirmed: false"))
    with pytest.raises(UserError, match="'extra' gives the outcome away"):
        validated(workspace)


def test_suspect_numbers_are_reported_and_unchanged(tmp_path):
    calcium = np.where(CHANCE < 0.4, 0, np.exp(4 + 1.5 * NOISE).round())
    table = TABLE.assign(calcium=calcium, chol=np.where(CHANCE < 0.1, 0, (220 + 40 * NOISE).round()))
    table.loc[0, "age"] = 999
    cohorts, findings = validated(added(tmp_path, saved(table, tmp_path / "a.csv")))
    assert [finding.column for finding in findings if finding.check == "zeros"] == ["chol"]
    assert "age is far from its other values in 1 of" in said(findings, "far values")
    own = cohorts.own
    for name in ("age", "calcium", "chol"):
        assert (own.values[:, own.about.names.index(name)] == table[name][own.rows - 1]).all()


def test_repeats_add_nothing_to_the_sample_size():
    assert not said(checked(clinic(800)).findings, "sample size")
    findings = checked(clinic(200).loc[np.arange(800) % 200].reset_index(drop=True)).findings
    assert "600 of 800 rows repeat" in said(findings, "repeats")
    assert "it has 200 patients" in said(findings, "sample size")


def test_patients_who_are_alike_by_chance_all_count():
    assert not said(checked(clinic(800)[["pain", "outcome"]]).findings, "sample size")
