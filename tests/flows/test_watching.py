"""The whole loop, on a real Prefect server, with the real stages and the service."""

import json
import shutil
import signal
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pandas as pd
import pytest

from cardiopipe.cohorts.known import KNOWN
from cardiopipe.core.params import read_tree
from cardiopipe.core.workspace import Workspace
from cardiopipe_flows.scaffold import make_workspace
from tests.feed.clinic import TINY
from tests.flows.operated import operated, until
from tests.flows.support import call, cardiopipe, change_params, refusal, start

HUNGARIAN = KNOWN["hungarian"].originals[0].bundled
SAVE_BLOCK = """
import sys
from prefect.blocks.notifications import CustomWebhookNotificationBlock as Hook
Hook(name="ward", url=sys.argv[1], json_data={"subject": "{{subject}}", "body": "{{body}}"}).save("ward")
"""


def change_recipe(workspace, changes):
    """Written as JSON, which is YAML too, since the comments need not survive."""
    params = read_tree(workspace.params)
    for key, value in changes.items():
        section, setting = key.split(".")
        (params if section in params else params["recipes"]["auto"])[section][setting] = value
    workspace.params.write_text(json.dumps(params, indent=2))


@pytest.fixture
def workspace(tmp_path):
    make_workspace(tmp_path / "work")
    workspace = Workspace(tmp_path / "work")

    def shrink(params):
        del params["studies"]["statlog"]
        params["studies"]["cleveland"]["external"] = ["hungarian"]
        params["schedule"].update(retrain=None, monitor=None)
        params["feed"].update(settle_seconds=1, notify=["custom-webhook/ward"])
        params["quick"]["tune.epochs"] = 2

    change_params(workspace, shrink)
    change_recipe(workspace, TINY)
    workspace.incoming("cleveland").mkdir(parents=True, exist_ok=True)
    return workspace


@contextmanager
def inbox():
    """A webhook on loopback, which is out of order at its first call."""
    received, statuses = [], [503]

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if not statuses:
                received.append(body)
            self.send_response(statuses.pop() if statuses else 200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/", received
        finally:
            server.shutdown()


@contextmanager
def served(workspace):
    """Yields a function that asks the service for a risk, and returns the version that answered."""
    patient = json.loads(
        pd.read_csv(KNOWN["cleveland"].originals[0].bundled).drop(columns="num").loc[0].to_json()
    )
    with start(["cardiopipe", "serve", "cleveland", "--port", 0], workspace.root) as process:
        try:
            url = f"{process.stdout.readline().split()[2]}/predict"
            yield lambda: httpx.post(url, json=patient, timeout=120, trust_env=False).json()["version"]
        finally:
            process.send_signal(signal.SIGTERM)


def listed(workspace, command):
    return list(map(json.loads, cardiopipe(workspace, command, "cleveland", "--json").stdout.splitlines()))


@pytest.mark.slow
def test_the_commands_show_a_files_fate_and_accept_it_without_a_champion(workspace):
    shutil.copy(HUNGARIAN, workspace.incoming("cleveland"))
    assert [file["fate"] for file in listed(workspace, "files")] == ["waiting"]
    assert "Files held out of training: 1." in cardiopipe(workspace, "drift", "cleveland").stdout
    assert "held      hungarian.csv: 'ca' is empty" in cardiopipe(workspace, "files", "cleveland").stdout
    assert "has had no file '7'" in refusal(workspace, "accept", "cleveland", "7")
    assert "294 new" in cardiopipe(workspace, "accept", "cleveland", "hungarian.csv").stdout


@pytest.mark.slow
def test_hungarian_patients_drift_are_held_then_accepted_and_retrain_the_served_model(workspace):
    def gate(run):
        return json.dumps(api.artifacts(api.complete(run))["cleveland-gate"])

    with operated(workspace) as (_, api), inbox() as (url, alerts):
        call(
            workspace.root,
            "python",
            "-c",
            SAVE_BLOCK,
            url,
            PREFECT_API_URL=f"{api.address}/api",
            DO_NOT_TRACK="1",
        )
        api.complete(api.start("retrain"))
        with served(workspace) as version:
            assert version() == 1

            shutil.copy(HUNGARIAN, workspace.incoming("cleveland"))
            assert "The alert will be sent again" in api.ending(api.start("monitor"))["message"]
            [file], [window] = listed(workspace, "files"), listed(workspace, "drift")
            assert (file["fate"], window["drift"]) == ("held", True)
            assert file["reason"].startswith("'ca' is empty in 291 of 294 rows")
            assert "ca" in window["columns"]
            assert not workspace.accepted("cleveland").exists()
            assert len(api.runs("retrain")) == 1

            cardiopipe(workspace, "accept", "cleveland", "1")
            api.complete(api.start("monitor"))
            [run] = until(lambda: [run for run in api.runs("retrain") if run["parameters"].get("studies")])
            assert "matches or beats version 1" in gate(run["id"])
            predictions = pd.read_csv(workspace.reports("cleveland") / "predictions.csv").sort_values("row")
            assert predictions["row"].tolist() == list(range(1, 598))
            assert predictions["label"][303:].tolist() == pd.read_csv(HUNGARIAN)["num"].tolist()
            assert json.loads((workspace.reports("cleveland") / "drift" / "verdicts.json").read_text()) == []
            until(lambda: version() == 2, 60)

            api.complete(api.start("monitor"))
            assert [each["subject"].split(": ")[1] for each in alerts] == ["held", "drift"]
            assert len(api.runs("retrain")) == 2

            assert "never displaces a champion" in gate(api.start("train", quick=True))
            worse = {"train.blend": [], "tune.epochs": 1, "tune.trials": 1}
            change_recipe(workspace, worse)
            assert "trails version 2" in gate(api.start("retrain"))
            assert version() == 2
