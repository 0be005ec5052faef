"""The service beside a bare FastAPI endpoint: `python benchmarks/serving.py STUDY`, in a trained workspace.

Both get the same bodies from the standard library's client, over one kept connection each, in alternating
blocks. The champion is copied to a scratch workspace and given an id, so that logging is timed too.
"""

import json
import multiprocessing
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, sleep

import numpy as np
import psutil
from fastapi import FastAPI

from cardiopipe_flows.service import run_app

REQUESTS, BLOCK = 3000, 50
CLIENTS, CHANGES = 8, 10
MOST_RATIO, MOST_BYTES = 3, 10**9


def run_bare(listener: socket.socket) -> None:
    app = FastAPI()

    @app.post("/predict")
    async def predict(patient: dict) -> dict:
        return {"risk": 0.5}

    run_app(app, listener)


def post(connection: HTTPConnection, body: bytes) -> dict:
    connection.request("POST", "/predict", body, {"Content-Type": "application/json"})
    response = connection.getresponse()
    reply = json.loads(response.read())
    if response.status != 200:
        raise RuntimeError(reply)
    return reply


def median_seconds(ports: list[int], bodies: list[bytes]) -> list[float]:
    connections = [HTTPConnection("127.0.0.1", port, timeout=120) for port in ports]
    seconds: list[list[float]] = [[] for _ in ports]
    for start in range(0, len(bodies), BLOCK):
        for connection, times in zip(connections, seconds, strict=True):
            for body in bodies[start : start + BLOCK]:
                before = perf_counter()
                post(connection, body)
                times.append(perf_counter() - before)
    return [float(np.median(times)) for times in seconds]


def furnish(study: str, scratch: Path) -> dict[str, list[bytes]]:
    """Stores two versions of the champion, and returns each case's request bodies."""
    from cardiopipe import load_model
    from cardiopipe.core.workspace import Workspace
    from cardiopipe.registry.bundle import write_bundle
    from cardiopipe.registry.manifest import Reference
    from cardiopipe.registry.store import Registry

    model, registry = load_model(study), Registry(Workspace(scratch).registry(study))
    for name in ("dvc.yaml", "params.yaml"):
        shutil.copy(Workspace.find().root / name, scratch)
    cohort = model.reference.model_copy(update={"about": model.schema.model_copy(update={"id": "mrn"})})
    for scale in (1, 0.5):
        reference = Reference(cohort=cohort, risk=scale * model.reference_risk)
        write_bundle(scratch / "bundle", model.predictor.model, reference, {}, {})
        with registry.locked():
            registry.promote(registry.install(scratch / "bundle"), "Benchmark")

    rng = np.random.default_rng(0)

    def patient(blur: float) -> dict:
        row = cohort.values[rng.integers(len(cohort))].tolist()
        return {
            c.name: None if np.isnan(x) else c.levels[int(x)] if c.levels else x + blur * rng.random()
            for c, x in zip(model.schema.measured, row, strict=False)
        }

    cases = {
        "the cohort's patients": [patient(0) for _ in range(REQUESTS)],
        "with an id, logged": [patient(0) | {"mrn": i} for i in range(REQUESTS)],
        "logged, and no number ever repeated": [patient(0.01) | {"mrn": i} for i in range(REQUESTS)],
    }
    return {name: [json.dumps(each).encode() for each in patients] for name, patients in cases.items()}


def change_under_load(folder: Path, port: int, bodies: list[bytes]) -> str:
    from cardiopipe.registry.choices import promote
    from cardiopipe.registry.store import Registry

    def change() -> None:
        for turn in range(CHANGES):
            sleep(0.2)
            promote(Registry(folder), 1 + turn % 2)

    def client() -> list[int]:
        connection, versions = HTTPConnection("127.0.0.1", port, timeout=120), []
        while not changing.done():
            versions.append(post(connection, bodies[len(versions) % len(bodies)])["version"])
        return versions

    with ThreadPoolExecutor(CLIENTS + 1) as pool:
        changing = pool.submit(change)
        clients = [pool.submit(client) for _ in range(CLIENTS)]
    changing.result()
    versions = [version for each in clients for version in each.result()]
    return f"{len(versions):,} requests, all answered, by versions {sorted(set(versions))}"


def main(study: str) -> int:
    with TemporaryDirectory() as name, socket.create_server(("127.0.0.1", 0)) as listener:
        cases = furnish(study, scratch := Path(name))
        bare = multiprocessing.get_context("spawn").Process(target=run_bare, args=(listener,), daemon=True)
        bare.start()
        command = [Path(sys.executable).with_name("cardiopipe"), "serve", study, "--port", "0"]
        service = subprocess.Popen(command, cwd=scratch, stdout=subprocess.PIPE, text=True)
        try:
            port = int(service.stdout.readline().split()[2].rpartition(":")[2])
            ratios = []
            for case, bodies in cases.items():
                theirs, ours = median_seconds([listener.getsockname()[1], port], bodies)
                ratios.append(ours / theirs)
                print(f"{case}: {ours * 1e3:.2f} ms against {theirs * 1e3:.2f} ms, {ratios[-1]:.2f} times")
            outcome = change_under_load(scratch / "registry" / study, port, bodies)
            print(f"{CLIENTS} clients during {CHANGES} changes of champion: {outcome}")
            memory = psutil.Process(service.pid).memory_info().rss
            print(f"Resident memory: {memory / 1e6:.0f} MB")
        finally:
            service.terminate()
            service.wait()
            bare.terminate()
    return int(max(ratios) > MOST_RATIO or memory > MOST_BYTES)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
