import json
import signal
import socket
from contextlib import contextmanager
from io import StringIO
from itertools import repeat

import httpx
import pandas as pd
import psutil
import pytest

from cardiopipe.registry.issued import read_issued
from cardiopipe.serving.scorer import MOST_BYTES, MOST_PATIENTS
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


@contextmanager
def served(workspace):
    """The service's process and a client. It must last until it is stopped, with no traceback."""
    service = start(["cardiopipe", "serve", STUDY, "--port", 0], workspace.root, CARDIOPIPE_TOKEN="secret")
    try:
        address = service.stdout.readline().split()[2]
        headers = {"authorization": "Bearer secret", "content-type": "application/json"}
        with httpx.Client(base_url=address, headers=headers, timeout=60, trust_env=False) as client:
            yield psutil.Process(service.pid), client
    finally:
        service.send_signal(signal.SIGINT)
        _, errors = service.communicate(timeout=60)
    assert (service.returncode, "Traceback" in errors) == (0, False)


def test_a_request_past_a_limit_is_refused_under_a_cap_on_memory_and_time(workspace):
    def filled(start, item, end):
        return start + b",".join(repeat(item, (MOST_BYTES - 2) // (len(item) + 1))) + end

    bodies = {
        "over 10 MB": repeat(b" " * 10**6, 600),
        "objects and lists": filled(b"[", b"{}", b"]"),
        "10,000 patients": filled(b"[", b"0", b"]"),
        "2,000 fields": json.dumps(PATIENT | dict.fromkeys(range(600_000), 0)),
        "256 characters": json.dumps(PATIENT | {"pain": "a" * (MOST_BYTES - 1000)}),
    }
    with served(workspace) as (process, client):
        assert client.post("/predict", json=[PATIENT] * 100).status_code == 200
        process.rlimit(psutil.RLIMIT_DATA, (process.memory_info().data + 500_000_000,) * 2)
        process.rlimit(psutil.RLIMIT_CPU, (int(sum(process.cpu_times())) + 30,) * 2)
        for limit, body in bodies.items():
            reply = client.post("/predict", content=body)
            assert (reply.status_code, limit in reply.json()["detail"]) == (413, True), reply.text
        largest = client.post("/predict", json=[PATIENT] * MOST_PATIENTS)
        assert len(largest.json()["predictions"]) == MOST_PATIENTS


def test_a_running_service_follows_rollback_and_promote(workspace):
    with served(workspace) as (_, client):
        assert client.post("/predict", json=PATIENT).json()["version"] == 2
        cardiopipe(workspace, "rollback", STUDY, "--reason", "Ward [b] objects")
        assert client.post("/predict", json=PATIENT).json()["version"] == 1
        cardiopipe(workspace, "promote", STUDY, "2")
        assert client.get("/health").json()["version"] == 2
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
