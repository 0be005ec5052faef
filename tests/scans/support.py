"""A tiny backbone and a tiny study of phantoms, which need no download."""

import json

import timm
import torch
from safetensors.torch import save_file

from tests.planted import params_for

ARCHITECTURE = "test_resnet"
SMALL = {
    "prepare.scans.channels": [["frame", "dark", "bright"], ["frame"]],
    "tune.trials": 4,
    "tune.epochs": 3,
    "tune.scans.units": [8],
    "tune.scans.repeats": 2,
    "train.repeats": 1,
    "train.scans.size": 64,
    "train.scans.most_steps": 200,
    "train.scans.learning_rate": 0.01,
    "evaluate.resamples": 100,
}


def write_backbone(folder):
    """Seeded weights: a phantom is simple enough to be learned without pretraining."""
    torch.manual_seed(0)
    model = timm.create_model(ARCHITECTURE, zero_init_last=False)
    folder.mkdir(parents=True, exist_ok=True)
    save_file(model.state_dict(), folder / "model.safetensors")
    (folder / "config.json").write_text(
        json.dumps({"architecture": ARCHITECTURE, "pretrained_cfg": model.pretrained_cfg})
    )
    return folder


def scan_params(backbone, changes=()):
    return params_for("echo", SMALL | {"prepare.scans.backbone": str(backbone)} | dict(changes))
