import shutil

import pytest

from cardiopipe.core.errors import UserError
from cardiopipe_flows.dvc_calls import StageError, read_graph, reproduce
from cardiopipe_flows.leash import Leash
from tests.flows.support import change_params


def tune(workspace):
    lines = []
    with Leash() as leash:
        return reproduce("tune@statlog", workspace.root, leash, lines.append), lines


def test_the_graph_holds_the_named_study_with_what_has_changed(toy):
    assert tune(toy) == ("Completed", ["searching"])
    assert [(stage.name, stage.upstream, stage.changed) for stage in read_graph(toy.root, ["statlog"])] == [
        ("tune@statlog", [], False),
        ("evaluate@statlog", ["tune@statlog"], True),
        ("register@statlog", ["evaluate@statlog"], True),
    ]


def test_a_missing_source_is_named_but_stops_no_other_study(toy):
    change_params(toy, lambda params: params["studies"]["statlog"].update(source="gone.csv"))
    with pytest.raises(UserError, match=r"needs gone\.csv, which does not exist"):
        read_graph(toy.root, [])
    assert len(read_graph(toy.root, ["cleveland"])) == 3


@pytest.mark.parametrize(("lost", "cure"), [(".git", "git init"), (".dvc", "dvc init")])
def test_a_lost_repository_has_a_cure(toy, lost, cure):
    shutil.rmtree(toy.root / lost)
    with pytest.raises(UserError, match=cure):
        read_graph(toy.root, [])


@pytest.mark.parametrize(
    ("fault", "expected"),
    [("crash", r"(?s)searching.*Traceback.*ZeroDivisionError: a bug$"), ("killed", "lack of memory")],
)
def test_a_crash_is_told_apart_from_a_mistake(toy, monkeypatch, fault, expected):
    """The crashing stage leaves a worker that holds its output open, which must not hang the flow."""
    monkeypatch.setenv("TOY_TUNE", fault)
    with pytest.raises(StageError, match=expected):
        tune(toy)
