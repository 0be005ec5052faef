"""The pretrained image network. Its weights travel with a study, so that only `prepare` needs the hub."""

from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import timm
import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

from cardiopipe.core.errors import UserError
from cardiopipe.core.records import Array, Record


class Backbone(Record):
    architecture: str
    weights: dict[str, Array]

    @classmethod
    def fetch(cls, name: str) -> Self:
        """`name` is a model on Hugging Face, or a folder with its config.json and weights."""
        source = f"local-dir:{name}" if Path(name).is_dir() else f"hf-hub:{name}"
        try:
            model: Any = timm.create_model(source, pretrained=True, num_classes=0)
        except Exception as error:
            # The hub's client, its HTTP library and timm each raise errors of their own.
            raise UserError(
                f"The pretrained backbone '{name}' could not be downloaded or read ({type(error).__name__}). "
                "Check the name and the connection to Hugging Face, or set prepare.scans.backbone to a "
                "folder that holds its config.json and model.safetensors."
            ) from None
        return cls(architecture=model.pretrained_cfg["architecture"], weights=weights_of(model))

    def build(self) -> nn.Module:
        return loaded(blank(self.architecture), self.weights)

    @cached_property
    def _frozen(self) -> nn.Module:
        return for_inference(self.build())

    def embed(self, images: Array) -> Array:
        """Pooled features of n × 3 × height × width images in [0, 1]."""
        with torch.inference_mode():
            return self._frozen(normalised(torch.from_numpy(images).to(device()))).cpu().numpy()


def blank(architecture: str) -> nn.Module:
    return timm.create_model(architecture, num_classes=0)


def normalised(images: Tensor) -> Tensor:
    """As the backbone's training images were. One grey channel becomes three."""
    mean, spread = (
        images.new_tensor(each)[:, None, None] for each in (IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)
    )
    return ((images - mean) / spread).contiguous(memory_format=torch.channels_last)


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def has_bfloat16(device: torch.device) -> bool:
    """Where the hardware has them, 16-bit convolutions take half the time. Emulated, they take longer."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def for_inference(module: nn.Module) -> nn.Module:
    return module.eval().to(device(), memory_format=torch.channels_last)  # type: ignore[call-overload]


def weights_of(module: nn.Module) -> dict[str, Array]:
    return {name: np.array(tensor.cpu().numpy(), order="C") for name, tensor in module.state_dict().items()}


def loaded(module: nn.Module, weights: dict[str, Array]) -> nn.Module:
    module.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
    return module
