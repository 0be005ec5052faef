import numpy as np
import pytest
from sklearn.metrics import brier_score_loss

from cardiopipe.core.errors import UserError
from cardiopipe.core.evidence import Run
from cardiopipe.core.workspace import Workspace
from cardiopipe.evaluation.comparison import compare_studies
from cardiopipe.evaluation.intervals import auc_difference
from cardiopipe.registry.manifest import REFERENCE, Reference
from cardiopipe.registry.store import Registry
from tests.evaluation.studies import predictions
from tests.flows.support import cardiopipe, refusal
from tests.planted import cohort_of

OWN = predictions()
NOISY = np.sqrt(OWN.risk * np.random.default_rng(0).random(300))
KEYS = np.arange(300, dtype=np.uint64)


def report(workspace, study, **changes):
    fields = {
        "recipe": "auto",
        "samplers": {"tune": "hho"},
        "provisional": False,
        "seed": 0,
        "resamples": 200,
    }
    fields |= {part: getattr(OWN, part) for part in ("rows", "labels", "groups", "folds", "risk")}
    Run(**fields | {"keys": KEYS} | changes).save(workspace.reports(study) / Run.FILE)


def register(workspace, study, version, risk, keys=KEYS, labels=OWN.labels):
    cohort = cohort_of(np.zeros((300, 1)), labels).model_copy(update={"keys": keys, "rows": OWN.rows})
    Reference(cohort=cohort, risk=risk).save(Registry(workspace.registry(study)).path(version) / REFERENCE)


@pytest.fixture
def workspace(tmp_path):
    for name in ("dvc.yaml", "params.yaml"):
        (tmp_path / name).touch()
    workspace = Workspace(tmp_path)
    report(workspace, "a")
    report(workspace, "b", risk=NOISY, provisional=True)
    return workspace


def test_differences_are_paired_against_the_first_study(workspace):
    second = compare_studies(workspace, ["a", "b"]).entries[1]
    assert second.auc_change == auc_difference(
        OWN.labels, NOISY, OWN.risk, OWN.groups, resamples=1000, seed=0
    )
    expected = brier_score_loss(OWN.labels, NOISY) - brier_score_loss(OWN.labels, OWN.risk)
    assert second.brier_change.value == pytest.approx(expected)


def test_every_variant_on_these_patients_counts_once(workspace):
    register(workspace, "a", 1, OWN.risk / 5, labels=1 - OWN.labels)
    register(workspace, "a", 2, OWN.risk / 2)
    register(workspace, "a", 3, OWN.risk)
    register(workspace, "removed-with-fewer-columns", 1, OWN.risk / 3, keys=KEYS + 1000)
    report(workspace, "not-named", risk=OWN.risk / 4)
    report(workspace, "other-cohort", risk=OWN.risk / 6, labels=1 - OWN.labels)
    found = compare_studies(workspace, ["a", "b"])
    assert (found.variants, found.unseen, found.on_other_rows) == (5, 3, 1)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"folds": OWN.folds[::-1]}, "do not share their folds"),
        ({"labels": 1 - OWN.labels}, "not scored on the same patients"),
        ({"rows": OWN.rows[1:], "keys": KEYS[1:], "labels": OWN.labels[1:]}, "300 and 299 rows"),
    ],
)
def test_studies_that_cannot_be_paired_are_refused(workspace, changes, words):
    report(workspace, "b", **changes)
    with pytest.raises(UserError, match=words):
        compare_studies(workspace, ["a", "b"])


def test_a_damaged_file_is_named(workspace):
    (workspace.reports("b") / Run.FILE).write_bytes(b"cut short")
    with pytest.raises(UserError, match="is missing or damaged"):
        compare_studies(workspace, ["a", "b"])


def test_the_command_prints_the_verdict_and_the_count(workspace):
    printed = cardiopipe(workspace, "compare", "a", "b").stdout
    assert printed.splitlines()[2].endswith("worse")
    assert "Variants tried on these patients: 2" in printed
    assert "quick or overridden run: b." in printed
    assert "two or more" in refusal(workspace, "compare", "a", "a")
    assert "cardiopipe run c" in refusal(workspace, "compare", "a", "c")
