from importlib.metadata import version

from tests.flows.support import call, cardiopipe, refusal

from cardiopipe.core.workspace import Workspace


def test_help_imports_no_heavy_library(toy):
    done = cardiopipe(toy, "--help", PYTHONPROFILEIMPORTTIME="1")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"prefect", "dvc", "numpy", "pandas", "pydantic", "torch"}


def test_version(tmp_path):
    assert call(tmp_path, "cardiopipe", "--version").stdout == f"cardiopipe {version('cardiopipe')}\n"


def test_outside_a_workspace_the_cure_is_init(tmp_path):
    assert "cardiopipe init" in refusal(Workspace(tmp_path), "run")


def test_an_error_of_the_system_is_one_message(toy):
    assert refusal(toy, "init", "params.yaml/new") == "params.yaml/new: Not a directory.\n"
