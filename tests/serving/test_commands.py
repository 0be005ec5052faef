import signal
import socket
from io import StringIO

import httpx
import pandas as pd
import pytest

from cardiopipe.registry.issued import read_issued
from cardiopipe_flows.prediction import predict_file
from tests.flows.support import call, cardiopipe, refusal, start
from tests.registry.trained import PATIENT, STUDY, altered, stocked


@pytest.fixture
def workspace(model, tmp_path):
    bundles = [altered(model, tmp_path / str(shift), shift=shift, id="mrn") for shift in (-1, 0)]
    workspace, _ = stocked(tmp_path / "work", *bundles)
    patients = [PATIENT | {"MRN": "=1+1"}, dict.fromkeys(PATIENT) | {"MRN": "007"}]
    pd.DataFrame(patients).to_csv(tmp_path / "new.csv", index=False)
    return workspace


def test_a_file_is_scored_and_logged_and_its_export_scores_alike(workspace, tmp_path):
    scored = predict_file(STUDY, tmp_path / "new.csv", out := tmp_path / "out.csv", workspace=workspace)
    assert out.read_text().splitlines() == [
        "row,risk,prediction,mrn,missing,unknown,implausible",
        f"1,{scored['risk'][0]},1,'=1+1,,,",
        f"2,,,007,{'; '.join(PATIENT)},,",
    ]
    logged = read_issued(workspace, STUDY)[["id", "version", "risk"]]
    assert logged.to_numpy().tolist() == [["=1+1", 2, scored["risk"][0]]]

    cardiopipe(workspace, "export", STUDY, "-o", "../model.zip")
    (elsewhere := tmp_path / "elsewhere").mkdir()
    done = call(elsewhere, "cardiopipe", "predict", "../model.zip", "../new.csv", "--explain")
    assert pd.read_csv(StringIO(done.stdout)).drop(columns="explanation").equals(pd.read_csv(out))
    assert "1 of 2 rows get no risk" in done.stderr


def test_a_running_service_follows_rollback_and_promote(workspace):
    service = start(["cardiopipe", "serve", STUDY, "--port", 0], workspace.root, CARDIOPIPE_TOKEN="secret")
    try:
        address, headers = service.stdout.readline().split()[2], {"authorization": "Bearer secret"}
        with httpx.Client(base_url=address, headers=headers, timeout=60, trust_env=False) as client:
            assert client.post("/predict", json=PATIENT).json()["version"] == 2
            cardiopipe(workspace, "rollback", STUDY, "--reason", "Ward [b] objects")
            assert client.post("/predict", json=PATIENT).json()["version"] == 1
            cardiopipe(workspace, "promote", STUDY, "2")
            assert client.get("/health").json()["version"] == 2
    finally:
        service.send_signal(signal.SIGINT)
        _, errors = service.communicate(timeout=60)
    assert (service.returncode, "Traceback" in errors) == (0, False)
    lines = [line.split() for line in cardiopipe(workspace, "models", STUDY).stdout.splitlines()]
    assert ["2", "champion"] in [line[:2] for line in lines]
    assert ["1", "rollback", "Ward", "[b]", "objects"] in [line[2:] for line in lines]


def test_serve_refuses_a_busy_port_an_open_host_and_an_unknown_study(workspace):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = ("--port", busy.getsockname()[1])
        assert "is in use" in refusal(workspace, "serve", STUDY, *port)
        open_host = refusal(workspace, "serve", STUDY, "--host", "0.0.0.0", *port, CARDIOPIPE_TOKEN=" ")
        assert "CARDIOPIPE_TOKEN" in open_host
        assert "Did you mean" in refusal(workspace, "serve", "clevland", *port)
