import json
from importlib.metadata import version
from io import StringIO

import numpy as np
import pandas as pd
import pytest

from cardiopipe import load_model
from cardiopipe.core.workspace import Workspace
from tests.flows.support import call, cardiopipe, refusal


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


def test_replicate_names_an_unknown_recipe(toy):
    assert "Did you mean 'gan'?" in refusal(toy, "replicate", "gann")


@pytest.mark.slow
def test_from_a_users_file_to_risks_and_drift_with_the_real_stages(tmp_path):
    random = np.random.default_rng(0)
    patients = pd.DataFrame(random.normal(50, 10, (200, 3)).round(2), columns=["age", "pulse", "weight"])
    patients["sick"] = (patients["age"] + random.normal(0, 5, 200) > 50).astype(int)
    call(tmp_path, "cardiopipe", "init", "my work")
    workspace = Workspace(tmp_path / "my work")
    patients.to_csv(workspace.root / "my clinic.csv", index=False)
    patients.assign(pulse=patients["pulse"] + 20).to_csv(workspace.root / "shifted.csv", index=False)
    patients.head(5).to_csv(workspace.root / "few.csv", index=False)

    cardiopipe(workspace, "add", "clinic", "--from", "my clinic.csv", "--target", "sick")
    assert "cardiopipe run" in refusal(workspace, "predict", "clinic", "few.csv")
    assert "version 1 became the champion" in cardiopipe(workspace, "run", "clinic", "--quick").stdout

    printed = cardiopipe(workspace, "predict", "clinic", "my clinic.csv").stdout
    risks = pd.read_csv(StringIO(printed), float_precision="round_trip")
    expected = load_model("clinic", workspace.root).predict(patients)
    assert list(risks)[:3] == ["row", "risk", "prediction"]
    assert risks["risk"].tolist() == expected["risk"].tolist()
    assert (risks["prediction"] == patients["sick"]).mean() > 0.75
    assert "overwritten" in refusal(workspace, "predict", "clinic", "few.csv", "-o", "few.csv")

    cardiopipe(workspace, "synthesize", "clinic", "-n", "300", "-o", "made.csv")
    made = pd.read_csv(workspace.root / "made.csv")
    assert (len(made), set(made)) == (300, set(patients))
    assert made["age"].mean() == pytest.approx(patients["age"].mean(), abs=5)

    lines = cardiopipe(workspace, "monitor", "clinic", "my clinic.csv", "shifted.csv", "few.csv", "--json")
    assert list(map(json.loads, lines.stdout.splitlines())) == [
        {"file": "my clinic.csv", "drift": False, "columns": []},
        {"file": "shifted.csv", "drift": True, "columns": ["pulse"]},
        {"file": "few.csv", "drift": None, "columns": []},
    ]
