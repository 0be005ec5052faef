"""A running `cardiopipe up`, and its API."""

import signal
import time
from contextlib import contextmanager

import httpx
import psutil

from tests.flows.support import start

PATIENCE_SECONDS = 600


def until(condition, seconds=PATIENCE_SECONDS):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(0.5)
    return found


def survivors(processes):
    _, left = psutil.wait_procs(processes, timeout=60)
    return [process.cmdline() for process in left if process.status() != psutil.STATUS_ZOMBIE]


class Api:
    def __init__(self, address, **headers):
        self.address = address
        self.http = httpx.Client(base_url=f"{address}/api", headers=headers, timeout=120, trust_env=False)

    def send(self, path, **body):
        """As Prefect's own client does, tries again while the server says that SQLite is busy."""
        return until(lambda: (reply := self.http.post(path, json=body)).status_code != 503 and reply)

    def post(self, path, **body):
        return self.send(path, **body).raise_for_status().json()

    def deployments(self):
        return {each["name"]: each for each in self.post("/deployments/filter")}

    def submit(self, deployment, **parameters):
        path = f"/deployments/{self.deployments()[deployment]['id']}/create_flow_run"
        return self.send(path, parameters=parameters)

    def start(self, deployment, **parameters):
        return self.submit(deployment, **parameters).raise_for_status().json()["id"]

    def runs(self, deployment):
        return self.post("/flow_runs/filter", deployments={"name": {"any_": [deployment]}})

    def state(self, run):
        return self.http.get(f"/flow_runs/{run}").json()["state"]

    def ending(self, run):
        until(lambda: self.state(run)["type"] in ("COMPLETED", "FAILED", "CRASHED", "CANCELLED"))
        return self.state(run)

    def complete(self, run):
        assert self.ending(run)["type"] == "COMPLETED", self.logs(run)
        return run

    def tasks(self, run):
        found = self.post("/task_runs/filter", flow_runs={"id": {"any_": [run]}})
        return {each["name"]: each["state_name"] for each in found}

    def logs(self, run):
        return [each["message"] for each in self.post("/logs/filter", logs={"flow_run_id": {"any_": [run]}})]

    def artifacts(self, run):
        found = self.post("/artifacts/filter", artifacts={"flow_run_id": {"any_": [run]}})
        return {each["key"]: each["data"] for each in found}


@contextmanager
def operated(workspace, **variables):
    """Yields the process and its API."""
    with start(["cardiopipe", "up", "--port", 0], workspace.root, **variables) as process:
        try:
            line = process.stdout.readline()
            assert line.startswith("Prefect is at http://127.0.0.1:"), process.stderr.read()
            api = Api(line.split()[-1])
            with api.http:
                yield process, api
        finally:
            process.send_signal(signal.SIGTERM)
