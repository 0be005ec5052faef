"""Users' words stay words: none becomes shell text, a DVC expression, or a path out of the workspace."""

import pytest

from cardiopipe.core.errors import UserError
from cardiopipe.core.workspace import Workspace
from cardiopipe_flows.overrides import check_request
from cardiopipe_flows.scaffold import make_workspace
from tests.faults.pausing import the_message
from tests.flows.support import call, change_params


@pytest.fixture
def workspace(tmp_path):
    make_workspace(tmp_path / "a/b/work")
    return Workspace(tmp_path / "a/b/work")


@pytest.mark.parametrize("name", ["a;touch made", "$(touch made)", "../../made"])
def test_dvc_runs_no_study_whose_name_was_typed_into_the_parameters(workspace, tmp_path, name):
    change_params(workspace, lambda params: params.update(studies={name: params["studies"]["statlog"]}))
    stopped = call(workspace.root, "dvc", "repro", status=255)
    assert "cannot be a name" in the_message(stopped.stderr)
    assert not list(tmp_path.rglob("made"))


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("python", "touch made; python"),
        ("code", "/tmp"),
        ("studies.statlog.source", "https://127.0.0.1/table.csv"),
        ("studies.statlog.source", "a.csv\ntouch made"),
        ("studies.statlog.recipe", "${python}"),
        ("studies.statlog.cohort", "../../made"),
        ("studies.statlog.external", ["../made"]),
        ("studies.a b", {"cohort": "statlog", "recipe": "gan", "source": "data/public", "external": []}),
    ],
)
def test_an_override_that_would_be_more_than_a_value_is_refused(workspace, key, value):
    with pytest.raises(UserError, match=r"cannot be (set|a name|a source)"):
        check_request(workspace, [], False, {key: value})


def test_a_queued_experiment_links_nothing_outside_the_workspace(workspace, tmp_path):
    copy = workspace.root / "copy"
    copy.mkdir()
    (tmp_path / "a/table.csv").touch()
    change_params(workspace, lambda params: params["studies"]["statlog"].update(source="../../table.csv"))
    (copy / "params.yaml").write_bytes(workspace.params.read_bytes())
    call(copy, "python", "-m", "cardiopipe.stages.link", DVC_ROOT=str(workspace.root))
    assert (copy / "data/public/README.md").is_symlink()
    assert not (tmp_path / "a/b/table.csv").is_symlink()
