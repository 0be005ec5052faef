import numpy as np
import pytest

from cardiopipe.core.evidence import Subgroup
from cardiopipe.core.findings import Finding, Findings
from cardiopipe.evaluation.intervals import Estimate
from cardiopipe.evaluation.scores import score_study
from cardiopipe.reporting.wording import conclusion, privacy, step_worth
from tests.evaluation.studies import bare, full, predictions


def said(evidence, *findings):
    scores, checked = score_study(evidence, resamples=200), Findings(expectations=1, findings=findings)
    return " ".join(statement.text for statement in conclusion(evidence, scores, checked))


def with_odds(change, rows=1000):
    risk = predictions(rows).risk
    odds = change(risk / (1 - risk))
    return bare(predictions(rows, risk=odds / (1 + odds)))


def with_a_rare_outcome_overstated():
    random = np.random.default_rng(0)
    risk = random.uniform(0, 0.08, 3000)
    return bare(predictions(3000, risk=risk, labels=(random.random(3000) < risk / 2).astype(np.int8)))


def with_a_subgroup_at_chance():
    own, members = predictions(1000), np.arange(1000) < 200
    own = own.model_copy(update={"risk": np.where(members, own.risk[::-1], own.risk)})
    return bare(own, subgroups=(Subgroup(column="sex", level="= f", members=members),))


@pytest.mark.parametrize(
    ("signal", "opening"),
    [
        (0, "The model is weak: on this evidence it is no better than chance."),
        (0.4, "The model is weak: it beats chance"),
        (0.95, "The model is moderately good"),
        (1.8, "The model is good"),
    ],
)
def test_the_headline_follows_the_auc(signal, opening):
    assert said(bare(predictions(2000, signal))).startswith(opening)


def test_the_comparison_with_logistic_regression_follows_the_paired_interval():
    own = predictions()
    noisy = np.sqrt(own.risk * np.random.default_rng(0).random(300))
    for risk, logistic, words in [
        (own.risk, noisy, "It is better than"),
        (noisy, own.risk, "It is worse than"),
        (own.risk, own.risk, "it is no better than"),
    ]:
        assert f"{words} logistic regression" in said(
            bare(predictions(risk=risk, others=()).model_copy(update={"others": {"logistic": logistic}}))
        )


@pytest.mark.parametrize(
    ("evidence", "words"),
    [
        (bare(provisional=True), "provisional"),
        (bare(predictions(signal=4)), "gives the outcome away"),
        (bare(predictions(14)), "even the interval is unreliable"),
        (bare(predictions(risk=predictions().risk / 2)), "Its risks are too low"),
        (with_odds(lambda odds: odds**2), "Its risks are too extreme"),
        (with_odds(np.sqrt), "too close to the average"),
        (with_a_rare_outcome_overstated(), "Its risks are too high"),
        (with_a_subgroup_at_chance(), "clearly lower within sex = f"),
        (bare(predictions(signal=0)), "Over no range of thresholds"),
        (full("north"), "With later patients held out (75 patients) its AUC is"),
        (full("north"), "With site north held out"),
        (bare(external={"far": predictions(2000, 0.6)}), "clearly lower"),
        (
            full(),
            "Helped: K-modes cluster. Hurt: Feature selection. Added nothing measurable: Synthetic rows",
        ),
    ],
)
def test_a_remark_appears_only_when_it_applies(evidence, words):
    assert words in said(evidence)
    assert words not in said(bare(predictions(1000)))


@pytest.mark.parametrize(
    ("check", "shown"), [("leak", True), ("copy", True), ("sample size", True), ("range", False)]
)
def test_findings_that_bear_on_the_scores_are_in_the_conclusion(check, shown):
    finding = Finding(cohort="demo", check=check, column=None, rows=3, action="dropped", message="Look here.")
    assert ("Look here. Action: dropped." in said(bare(), finding)) == shown


@pytest.mark.parametrize(
    "change", [{"synthetic_distance": np.full(5, 0.5)}, {"synthetic_copies": np.full(5, 0.2)}]
)
def test_synthetic_rows_that_copy_patients_are_called_out(change):
    fidelity = full().fidelity
    assert not privacy(fidelity).caution
    assert privacy(fidelity.model_copy(update=change)).caution


def test_a_wrong_slope_elsewhere_is_named():
    own, extreme = predictions(1000), with_odds(lambda odds: odds**3).predictions
    assert "too extreme" not in said(bare(own, external={"abroad": own}))
    assert "too extreme" in said(bare(own, external={"abroad": extreme})).partition("abroad")[2]


def test_rows_and_patients_are_told_apart():
    visits = predictions(groups=np.arange(300, dtype=np.uint64) // 2)
    text = said(bare(visits, external={"abroad": visits}))
    assert f"On 300 rows of 150 patients, {visits.labels.sum()} rows with the outcome" in text
    assert "abroad (300 rows of 150 patients)" in text
    assert "On 300 patients" in said(bare(predictions()))


def test_a_trifling_change_is_not_called_a_help_however_narrow_its_interval():
    assert step_worth(Estimate(0.0004, 0.0001, 0.0007)) == "Nothing"
    assert step_worth(Estimate(-0.006, -0.007, -0.005)) == "Hurt"
