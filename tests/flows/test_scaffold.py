import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import cardiopipe
from cardiopipe.core.errors import UserError
from cardiopipe.core.params import load_params, read_tree
from cardiopipe.core.workspace import Workspace
from cardiopipe_flows import scaffold
from cardiopipe_flows.dvc_calls import read_graph
from tests.conftest import CHECKOUT
from tests.flows.support import call, change_params, files_for_git


def test_a_new_workspace_holds_the_real_pipeline_and_hides_patients_from_git(tmp_path):
    call(tmp_path, "cardiopipe", "init", "new/my work")
    workspace = Workspace(tmp_path / "new/my work")
    params = load_params(workspace.params)
    assert (workspace.root / params.code).samefile(Path(cardiopipe.__file__).parent)
    assert Path(*shlex.split(params.python)).samefile(sys.executable)
    assert params.recipes == load_params(CHECKOUT / "params.yaml").recipes
    assert {stage.study for stage in read_graph(workspace.root, [])} - {""} == {"cleveland", "statlog"}
    for name in ("data/a.csv", "data/public/a.csv", "reports/a/b", "registry/a/b", "artifacts/a/b"):
        (workspace.root / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace.root / name).touch()
    for ending in ("csv", "TSV", "xls", "XLSX", "ods", "parquet", "DAT", "data", "txt"):
        (workspace.root / f"patients.{ending}").touch()
    assert files_for_git(workspace) == {*scaffold.FILES, scaffold.CODE_LINK}


def test_dvc_works_alone_and_bytecode_does_not_count_as_a_change(toy, tmp_path):
    (tmp_path / "package/core").mkdir(parents=True)
    (toy.root / scaffold.CODE_LINK).unlink()
    (toy.root / scaffold.CODE_LINK).symlink_to(tmp_path / "package")
    change_params(toy, lambda params: params.update(python=shlex.quote(sys.executable)))
    call(toy.root, "dvc", "repro")
    assert "roc_auc" in call(toy.root, "dvc", "metrics", "show").stdout
    assert "index.html" in call(toy.root, "dvc", "plots", "show").stdout
    (tmp_path / "package/core/__pycache__").mkdir()
    (tmp_path / "package/core/__pycache__/a.pyc").write_text("a")
    assert not any(stage.changed for stage in read_graph(toy.root, []))
    (tmp_path / "package/core/a.py").write_text("a")
    assert any(stage.changed for stage in read_graph(toy.root, []))


def test_studies_added_to_the_checkout_stay_there(toy, tmp_path, monkeypatch):
    change_params(toy, lambda params: params["studies"].update(mine=dict(params["studies"]["statlog"])))
    template = shutil.copytree(scaffold.TEMPLATE, tmp_path / "template")
    shutil.copy(toy.params, template / scaffold.FILES["params.yaml"])
    monkeypatch.setattr(scaffold, "TEMPLATE", template)
    scaffold.make_workspace(tmp_path / "new")
    assert list(read_tree(tmp_path / "new/params.yaml")["studies"]) == ["cleveland", "statlog"]


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "params.yaml").write_text("mine")
    with pytest.raises(UserError, match=r"already has params\.yaml"):
        scaffold.make_workspace(tmp_path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("params.yaml", "mine")]


@pytest.mark.slow
def test_a_wheel_built_from_the_source_archive_carries_the_workspace(tmp_path):
    uv = shutil.which("uv") or CHECKOUT / ".tools/bin/uv"
    subprocess.run([uv, "build", "--quiet", "--out-dir", tmp_path], cwd=CHECKOUT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    call(tmp_path / "site", "cardiopipe", "init", tmp_path / "new", PYTHONPATH=str(tmp_path / "site"))
    assert (tmp_path / "new" / scaffold.CODE_LINK).samefile(tmp_path / "site/cardiopipe")
    for name in scaffold.FILES.keys() - {"params.yaml"}:
        assert (tmp_path / "new" / name).read_bytes() == (CHECKOUT / name).read_bytes()
    assert read_graph(tmp_path / "new", ["statlog"])
