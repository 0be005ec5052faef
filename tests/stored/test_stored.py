"""What earlier releases stored must open, and give the risks that it gave then. `keep.py` adds a version."""

import json
import shutil

import pandas as pd
import pytest

from cardiopipe import load_model
from cardiopipe.core.errors import UserError
from cardiopipe.core.params import load_params
from cardiopipe.core.workspace import Workspace
from cardiopipe.feed.ledger import open_ledger
from cardiopipe.feed.watch import watch_study
from cardiopipe.registry.choices import promote, roll_back
from cardiopipe.registry.store import Registry
from cardiopipe_flows.prediction import predict_file
from tests.stored.keep import STORED

KEPT = sorted(file.parent.name for file in STORED.glob("*/risks.csv"))


def workspace_with(name, folder):
    (folder / "dvc.yaml").touch()
    shutil.copy(STORED / "parameters-0.1.0.yaml", folder / "params.yaml")
    shutil.copytree(STORED / name / "registry", folder / "registry/s")
    return Workspace(folder)


def test_the_recipes_of_the_first_release_still_load_and_every_recipe_has_a_version():
    assert {*load_params(STORED.parents[1] / "params.yaml").recipes} <= {*KEPT}
    assert {*load_params(STORED / "parameters-0.1.0.yaml").recipes} <= {*KEPT}


@pytest.mark.parametrize("name", KEPT)
def test_a_stored_version_gives_its_risks(name, tmp_path):
    workspace, out = workspace_with(name, tmp_path), tmp_path / "risks.csv"
    predict_file("s", STORED / name / "patients.csv", out, workspace=workspace)
    expected = pd.read_csv(STORED / name / "risks.csv")
    assert expected["risk"].nunique() > 1
    # Another processor rounds the networks' sums differently.
    pd.testing.assert_frame_equal(pd.read_csv(out)[expected.columns], expected, atol=1e-4)


def test_the_watch_refuses_a_champion_with_damaged_metrics(tmp_path):
    workspace = workspace_with("auto", tmp_path)
    with open_ledger(workspace, "s"):
        (workspace.registry("s") / "versions/1/metrics.json").write_text("{")
    with pytest.raises(UserError, match="rollback s"):
        watch_study(workspace, load_params(workspace.params), "s")


def edit_manifest(change):
    def edit(folder):
        manifest = json.loads((folder / "manifest.json").read_bytes())
        change(manifest)
        (folder / "manifest.json").write_text(json.dumps(manifest))

    return edit


def rewrite(name, change):
    return lambda folder: (folder / name).write_bytes(change((folder / name).read_bytes()))


WAY_BACK = "`cardiopipe rollback s`"
FAULTS = {
    "cut model": (rewrite("model.safetensors", lambda content: content[:-1]), WAY_BACK),
    "altered rows": (rewrite("reference.safetensors", lambda content: content[:-1] + b"!"), WAY_BACK),
    "empty metrics": (rewrite("metrics.json", lambda content: b""), WAY_BACK),
    "cut manifest": (rewrite("manifest.json", lambda content: content[:50]), WAY_BACK),
    "lost file": (lambda folder: (folder / "model.safetensors").unlink(), WAY_BACK),
    "lost checksum": (edit_manifest(lambda tree: tree["checksums"].pop("model.safetensors")), WAY_BACK),
    "newer": (edit_manifest(lambda tree: tree.update(format=99)), "format 99.*Upgrade"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_an_unusable_champion_is_refused_and_a_rollback_leads_back(fault, tmp_path):
    damage, message = FAULTS[fault]
    registry = Registry(workspace_with("auto", tmp_path).registry("s"))
    with registry.locked():
        version = registry.install(STORED / "gan/registry/versions/1")
    promote(registry, version)
    damage(registry.path(version))
    with pytest.raises(UserError, match=message):
        load_model("s", tmp_path)
    roll_back(registry)
    assert load_model("s", tmp_path).version == 1
