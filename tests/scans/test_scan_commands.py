"""A study of real scans with the real backbone, through the commands that users type."""

import json
import socket

import pandas as pd
import pydicom
import pytest
from PIL import Image

from cardiopipe.imaging.phantom import write_phantom
from tests.pipeline.workspaces import edit_params, shell, stages_run

pytestmark = pytest.mark.slow


def workspace_in(folder):
    shell(folder, "cardiopipe", "init", "my scans")

    def shrink(params):
        recipe = params["recipes"]["echo"]
        recipe["prepare"]["scans"]["channels"] = [["frame", "dark", "bright"]]
        recipe["tune"].update(trials=2, epochs=2)
        recipe["tune"]["scans"].update(units=[8, 16], repeats=1)
        recipe["train"]["scans"].update(size=96, most_steps=250)
        recipe["evaluate"]["resamples"] = 100

    edit_params(folder / "my scans", shrink)
    return folder / "my scans"


def test_camus_from_a_manifest_to_clips_and_drift(tmp_path, mirror):
    workspace, camus = workspace_in(tmp_path), mirror / "echo-images"
    table = pd.read_csv(camus / "manifest.csv")
    for column in ("image", "mask"):
        table[column] = [camus / path for path in table[column]]
    own_image = workspace / "scans" / "first.png"
    own_image.parent.mkdir()
    own_image.write_bytes(table.image[4].read_bytes())
    table.loc[4, "image"] = "scans/first.png"
    table[4:404].to_csv(workspace / "camus.csv", index=False)
    table[400:560].to_csv(tmp_path / "camus.csv", index=False)
    shell(
        workspace,
        "cardiopipe",
        "add",
        "camus",
        "--from",
        "camus.csv",
        "--recipe",
        "echo",
        "--external",
        "../camus.csv",
    )
    assert "scans" not in shell(workspace, "git", "status", "--short")

    shell(workspace, "cardiopipe", "run", "camus")
    reports = workspace / "reports" / "camus"
    metrics = json.loads((reports / "metrics.json").read_text())
    # One fixed outline for everyone scores 0.72.
    assert metrics["dice"] > 0.86
    assert metrics["external_camus-2_roc_auc"] > 0.7
    assert json.loads((reports / "drift" / "verdicts.json").read_text()) == [
        {"file": "camus-2", "drift": False, "columns": []}
    ]
    assert "1 of its 40 patients share" in (reports / "report.html").read_text()
    assert not stages_run(shell(workspace, "dvc", "repro", "monitor@camus"))

    cine = pydicom.dcmread(camus / "dicom" / "echo_cine_30frames.dcm")
    cine.PatientName = cine.PatientID = "SECRET"
    cine.save_as(tmp_path / "cine.dcm")
    lymph = camus / "dicom" / "not_cardiac_lymph_node.dcm"
    rows = [
        ("clips", view, "", camus / "clips" / f"patient0001_{view}_half_sequence.nii.gz")
        for view in ("2CH", "4CH")
    ]
    rows += [
        ("cine", "4CH", "", "cine.dcm"),
        ("lymph", "4CH", "ED", lymph),
        ("lymph", "4CH", "ES", lymph),
    ]
    pd.DataFrame(rows, columns=["patient", "view", "phase", "image"]).to_csv(
        tmp_path / "new.csv", index=False
    )
    shell(
        workspace, "cardiopipe", "predict", "camus", "../new.csv", "-o", "../out.csv", "--masks", "../masks"
    )
    scored = pd.read_csv(tmp_path / "out.csv", index_col="patient")
    assert scored.ef["clips"] == pytest.approx(table.ef[0], abs=12)
    assert "One view only" in scored.note["cine"]
    assert pd.isna(scored.ef["lymph"])
    assert "unlike the training scans" in scored.note["lymph"]
    assert [Image.open(file).size for file in (tmp_path / "masks").glob("cine_*")] == [(320, 240)] * 30
    assert not [
        file
        for file in (tmp_path / "out.csv", *(tmp_path / "masks").iterdir())
        if b"SECRET" in file.read_bytes()
    ]

    phantoms = write_phantom(tmp_path / "phantoms", 30)
    assert json.loads(shell(workspace, "cardiopipe", "monitor", "camus", phantoms, "--json"))["drift"]
    assert "reads scans" in shell(workspace, "cardiopipe", "serve", "camus", "--port", "0", status=2)

    Image.open(own_image).point(lambda level: level // 2).save(own_image)
    assert "ingest@camus" in shell(workspace, "dvc", "status", "ingest@camus")
    own_image.unlink()
    assert "Line 2 of camus.csv" in shell(workspace, "cardiopipe", "run", "camus", status=2)


def test_a_hub_that_does_not_answer_is_named(tmp_path, monkeypatch):
    workspace = workspace_in(tmp_path)
    assert "--recipe echo" in shell(workspace, "cardiopipe", "add", "phantom", status=2)
    shell(workspace, "cardiopipe", "add", "phantom", "--recipe", "echo")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "empty"))
        assert "could not be downloaded" in shell(workspace, "cardiopipe", "run", "phantom", status=2)
