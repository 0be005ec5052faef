"""The Compose file, checked by Compose, and its commands run without containers."""

import base64
import csv
import json
import os
import re
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psutil
import pytest
from ruamel.yaml import YAML

import cardiopipe
from cardiopipe.core.workspace import Workspace
from cardiopipe_flows.scaffold import TEMPLATE
from tests.flows.operated import Api, survivors, until
from tests.flows.support import BIN
from tests.postgres import free_port, postgres

CHECKOUT = Path(__file__).parents[2]
SECRETS = {"CARDIOPIPE_TOKEN": "a-token/of:this@test", "POSTGRES_PASSWORD": "a-password/of:this@test"}


def compose_config(**variables):
    if program := shutil.which("docker-compose"):
        command = [program]
    elif shutil.which("docker") and not subprocess.run(["docker", "compose"], capture_output=True).returncode:
        command = ["docker", "compose"]
    else:
        pytest.skip("needs Docker Compose, but no engine")
    command += ["--file", CHECKOUT / "docker/compose.yaml", "config"]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


def services(**variables):
    done = compose_config(**SECRETS, **variables)
    assert done.returncode == 0, done.stderr
    return YAML(typ="safe").load(done.stdout)["services"]


@pytest.mark.parametrize("secret", SECRETS)
def test_no_password_has_a_default(secret):
    done = compose_config(**SECRETS | {secret: ""})
    assert done.returncode != 0
    assert "Set it to a long secret" in done.stderr


def test_every_lasting_service_has_a_health_check_and_a_volume_and_opens_only_loopback():
    lasting = {name: each for name, each in services().items() if each["restart"] != "no"}
    assert set(lasting) == {"database", "prefect", "worker", "service"}
    for service in lasting.values():
        assert service["healthcheck"]["test"]
        assert service["volumes"]
        assert all("127.0.0.1" in str(port) for port in service.get("ports", []))


def test_the_build_is_sent_what_the_template_links_to_and_no_other_data():
    lines = (CHECKOUT / ".dockerignore").read_text().splitlines()
    rules = [line for line in lines if line and not line.startswith("#")]
    sent = {rule[1:] for rule in rules if rule.startswith("!")}
    linked = {os.path.normpath(TEMPLATE / link.readlink()) for link in TEMPLATE.iterdir()}
    package = {"pyproject.toml", "uv.lock", "README.md", "LICENSE", "components", "flows"}
    assert rules[0] == "*"
    assert sent == package | {os.path.relpath(path, CHECKOUT) for path in linked}


class Natively:
    """Runs services as Compose would, but for their addresses: all are on loopback, at free ports."""

    def __init__(self, folder, stack):
        self.workspace, self.stack = Workspace(folder / "workspace"), stack
        self.workspace.root.mkdir()
        self.services = services(CARDIOPIPE_STUDY="statlog")
        database = stack.enter_context(postgres())
        for statement in ("create role prefect superuser login", "create database prefect"):
            self.query(database, statement)
        self.database = database.removesuffix("postgres") + "prefect"
        self.ports = {"5432": urlsplit(database).port} | {
            port: free_port() for port in ("4200", "8080", "8000")
        }

    @staticmethod
    def query(database, statement):
        import psycopg

        with psycopg.connect(database, autocommit=True) as connection:
            rows = connection.execute(statement)
            return rows.fetchall() if rows.description else None

    def local(self, text):
        text = re.sub(r"0\.0\.0\.0|(?<=[@/])(database|prefect)(?=:\d)", "127.0.0.1", text)
        return re.sub(r"\b\d{4}\b", lambda port: str(self.ports[port[0]]), text)

    def popen(self, name, command):
        variables = {
            key: self.local(value) for key, value in self.services[name].get("environment", {}).items()
        }
        home = self.workspace.root.parent / name.upper()
        home.mkdir(exist_ok=True)
        with (home / "log").open("a") as log:
            return subprocess.Popen(
                [self.local(word) for word in command],
                cwd=self.workspace.root,
                env={"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", "HOME": str(home)} | variables,
                stdout=log,
                stderr=log,
            )

    def start(self, name):
        process = self.popen(name, self.services[name]["command"])
        self.stack.callback(self.stop, process)
        return process

    @staticmethod
    def stop(process):
        if process.poll() is None:
            family = psutil.Process(process.pid).children(recursive=True)
            process.terminate()
            process.wait(120)
            assert survivors(family) == []

    def healthy(self, name):
        return self.popen(name, self.services[name]["healthcheck"]["test"][1:]).wait() == 0

    def start_healthy(self, name):
        process = self.start(name)
        until(lambda: process.poll() is not None or self.healthy(name))
        assert process.poll() is None, (self.workspace.root.parent / name.upper() / "log").read_text()


@pytest.mark.slow
def test_the_services_train_a_real_study_on_a_postgresql_backed_worker_and_serve_it(tmp_path):
    with ExitStack() as stack:
        compose = Natively(tmp_path, stack)
        workspace, token = compose.workspace, SECRETS["CARDIOPIPE_TOKEN"]
        assert compose.healthy("database")
        assert [compose.start("workspace").wait() for _ in range(2)] == [0, 0]
        compose.start_healthy("prefect")
        address = compose.local("http://prefect:4200")
        assert Api(address).http.post("/flow_runs/filter").status_code == 401
        api = Api(address, Authorization=f"Basic {base64.b64encode(token.encode()).decode()}")
        until(lambda: "replicate" in api.deployments())
        # A schedule that fired now would train every study in full.
        for name in ("retrain", "monitor"):
            api.http.post(f"/deployments/{api.deployments()[name]['id']}/pause_deployment").raise_for_status()
        compose.start("service")
        compose.start_healthy("worker")
        assert not compose.healthy("service")

        run = api.start("train", studies=["statlog"], quick=True, budget=2, overrides={"split.folds": 3})
        api.complete(run)
        recorded = compose.query(compose.database, f"select state_name from flow_run where id = '{run}'")
        assert recorded == [("Completed",)]
        assert not (workspace.root / ".cardiopipe/prefect/prefect.db").exists()
        metrics = json.loads((workspace.reports("statlog") / "metrics.json").read_text())
        scores = {row["Score"]: row["Value"] for row in json.loads(api.artifacts(run)["statlog-scores"])}
        assert float(scores["roc_auc"]) == pytest.approx(metrics["roc_auc"], abs=5e-4)

        patients = Path(cardiopipe.__file__).parent / "cohorts/catalogue/statlog.csv"
        batch = api.complete(api.start("predict", study="statlog", file=str(patients)))
        [summary] = json.loads(api.artifacts(batch)["statlog-predictions"])
        scored = list(csv.DictReader(Path(summary["File"]).read_text().splitlines()))
        assert summary["Rows"] == len(scored) == 270
        clobbering = api.start("predict", study="statlog", file=str(patients), output="dvc.yaml")
        assert "would be overwritten" in api.ending(clobbering)["message"]

        until(lambda: compose.healthy("service"))
        reply = httpx.post(
            compose.local("http://127.0.0.1:8000/predict"),
            json=next(csv.DictReader(patients.read_text().splitlines())),
            headers={"Authorization": f"Bearer {token}"},
            timeout=120,
            trust_env=False,
        )
        assert reply.json()["predictions"][0]["risk"] == pytest.approx(float(scored[0]["risk"]))
