import numpy as np
import pytest
from tests.evaluation.studies import bare, full, predictions

from cardiopipe.evaluation.scores import score_study
from cardiopipe.reporting.wording import conclusion, privacy


def said(evidence):
    return " ".join(
        statement.text for statement in conclusion(evidence, score_study(evidence, resamples=200))
    )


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
        (bare(external={"far": predictions(2000, 0.6)}), "clearly lower"),
        (
            full(),
            "Helped: K-modes cluster. Hurt: Feature selection. Added nothing measurable: Synthetic rows",
        ),
    ],
)
def test_a_remark_appears_only_when_it_applies(evidence, words):
    assert words in said(evidence)
    assert words not in said(bare())


@pytest.mark.parametrize(
    "change", [{"synthetic_distance": np.full(5, 0.5)}, {"synthetic_copies": np.full(5, 0.2)}]
)
def test_synthetic_rows_that_copy_patients_are_called_out(change):
    fidelity = full().fidelity
    assert not privacy(fidelity).caution
    assert privacy(fidelity.model_copy(update=change)).caution
