"""Trivial stages. `tune.trials` comes out as the number of patients.

TOY_TUNE, as a variable or a file, makes `tune` misbehave.
"""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from ruamel.yaml import YAML

ODD_TEXT = "<b>*a*</b> | [b](/c) ![d](/e)"


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def tune(study, params):
    print("searching")
    switch = Path("TOY_TUNE")
    match switch.read_text() if switch.exists() else os.environ.get("TOY_TUNE"):
        case "mistake":
            print("Error: Too few rows.\nAdd some.", file=sys.stderr)
            sys.exit(2)
        case "crash":
            subprocess.Popen(["sleep", "600"])
            raise ZeroDivisionError("a bug")
        case "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        case "hang":
            worker = subprocess.Popen(["sleep", "600"])
            print("hanging")
            worker.wait()
    trials = params["recipes"][params["studies"][study]["recipe"]]["tune"]["trials"]
    write(f"artifacts/{study}/tune/trials", str(trials))


def evaluate(study, params):
    from cardiopipe.core.findings import Finding, Findings

    names = ["roc_auc", "roc_auc_low", "roc_auc_high", "accuracy", "brier"]
    names += ["network_roc_auc", "logistic_roc_auc", "boosted_roc_auc"]
    metrics = {name: place / 10 for place, name in enumerate(names, 1)}
    metrics["patients"] = int(Path(f"artifacts/{study}/tune/trials").read_text())
    verdicts = [
        {"file": "north", "drift": True, "columns": ["age"]},
        {"file": "south", "drift": False, "columns": []},
    ]
    write(f"reports/{study}/metrics.json", json.dumps(metrics))
    write(f"reports/{study}/plots/roc.csv", "x,y\n0,0\n1,1\n")
    write(f"reports/{study}/drift/verdicts.json", json.dumps(verdicts))
    about = {"cohort": study, "check": "range", "rows": 2, "action": "set to missing"}
    finding = Finding(column=ODD_TEXT, message="2 values are implausible.", **about)
    Findings(expectations=9, findings=[finding]).save(
        Path(f"artifacts/{study}/validate/findings.safetensors")
    )


def store_empty(folder):
    manifest = {"format": 1, "identity": "", "patients": "", "lineage": {}, "checksums": {}}
    write(folder / "manifest.json", json.dumps(manifest))


def register(study, params):
    from cardiopipe.registry.store import Registry

    registry = Registry(Path("registry", study))
    promoted = not params["gate"]["provisional"]
    reason = "It is better." if promoted else "It is provisional."
    with registry.locked():
        version = len(registry.versions()) + 1
        store_empty(registry.path(version))
        if promoted:
            registry.promote(version, reason)
    champion = registry.champion() and registry.champion().version
    receipt = {"version": version, "promoted": promoted, "champion": champion, "reason": reason}
    receipt["checks"] = [f"{ODD_TEXT} is still there."]
    write(f"artifacts/{study}/register/receipt.json", json.dumps(receipt))


if __name__ == "__main__":
    stage = {"tune": tune, "evaluate": evaluate, "register": register}[sys.argv[1]]
    stage(sys.argv[2], YAML(typ="safe").load(Path("params.yaml")))
