"""Trivial stages. `tune.trials` comes out as the number of patients, and TOY_TUNE makes `tune` misbehave."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from ruamel.yaml import YAML


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def tune(study, params):
    print("searching")
    match os.environ.get("TOY_TUNE"):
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
    names = ["roc_auc", "roc_auc_low", "roc_auc_high", "accuracy", "brier"]
    names += ["network_roc_auc", "logistic_roc_auc", "boosted_roc_auc"]
    metrics = {name: place / 10 for place, name in enumerate(names, 1)}
    metrics["patients"] = int(Path(f"artifacts/{study}/tune/trials").read_text())
    verdicts = [{"file": "north", "drift": True, "columns": ["age"]}, {"file": "south", "drift": False}]
    write(f"reports/{study}/metrics.json", json.dumps(metrics))
    write(f"reports/{study}/roc.csv", "x,y\n0,0\n1,1\n")
    write(f"reports/{study}/drift/verdicts.json", json.dumps(verdicts))


def register(study, params):
    version = len(list(Path("registry", study).glob("*"))) + 1
    promoted = not params["gate"]["provisional"]
    write(f"registry/{study}/{version}", "")
    reason = "It is better." if promoted else "It is provisional."
    receipt = {"version": version, "promoted": promoted, "champion": 1, "reason": reason}
    write(f"artifacts/{study}/register/receipt.json", json.dumps(receipt))


if __name__ == "__main__":
    stage = {"tune": tune, "evaluate": evaluate, "register": register}[sys.argv[1]]
    stage(sys.argv[2], YAML(typ="safe").load(Path("params.yaml")))
