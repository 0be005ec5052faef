"""A U-Net on the backbone's first four stages. It outlines a view's two phases together."""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from cardiopipe.core.records import Array, Record
from cardiopipe.core.scans import ATRIUM, CAVITY, SIDE
from cardiopipe.imaging.backbone import blank, device, for_inference, has_bfloat16, loaded, normalised

# The decoder's channels at 1/2, 1/4, 1/8 and 1/16 of the input's side.
WIDTHS = (16, 32, 64, 96)
# From this level down, each phase sees the other. Their errors then agree, and cancel in the EF.
FIRST_SHARED = 2


def _block(inputs: int, outputs: int, kernel: int) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, padding="same", bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class UNet(nn.Module):
    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.levels = list(range(len(WIDTHS)))
        encoder.prune_intermediate_layers(self.levels)
        self.encoder = encoder
        channels = [encoder.feature_info[level]["num_chs"] for level in self.levels]
        self.skips = nn.ModuleList(_block(*pair, 1) for pair in zip(channels, WIDTHS, strict=True))
        self.shares = nn.ModuleList(nn.Conv2d(width, width, 1) for width in WIDTHS[FIRST_SHARED:])
        self.blocks = nn.ModuleList(_block(WIDTHS[i], WIDTHS[max(i - 1, 0)], 3) for i in self.levels)
        self.classes = nn.Conv2d(WIDTHS[0], ATRIUM + 1, 3, padding="same")

    def forward(self, pairs: Tensor) -> Tensor:
        """Views × phases × classes × side/2 × side/2 logits, from views × phases × side × side in [0, 1]."""
        maps = self.encoder.forward_intermediates(
            normalised(pairs.flatten(0, 1)[:, None]), self.levels, stop_early=True, intermediates_only=True
        )
        partners = torch.arange(len(maps[0]), device=pairs.device).view(pairs.shape[:2]).flip(1).flatten()
        below = None
        for level in reversed(self.levels):
            x = self.skips[level](maps[level])
            if below is not None:
                x = x + functional.interpolate(below, x.shape[2:])
            if level >= FIRST_SHARED:
                x = x + self.shares[level - FIRST_SHARED](x)[partners]
            below = self.blocks[level](x)
        return self.classes(below).float().contiguous().unflatten(0, pairs.shape[:2])


def shrunk(frames: Tensor, size: int) -> Tensor:
    """From bytes to [0, 1], at `size` pixels a side."""
    return functional.interpolate(frames / 255, size, mode="bilinear", antialias=True)


class Outliner(Record):
    """Trained U-Nets, whose chances are averaged."""

    architecture: str
    size: int
    members: tuple[dict[str, Array], ...]

    @cached_property
    def _networks(self) -> list[nn.Module]:
        return [for_inference(loaded(UNet(blank(self.architecture)), weights)) for weights in self.members]

    def cavity(self, frames: Array, *, quick: bool = False) -> Array:
        """Each pixel's chance of lying in the cavity. A view of one frame is its own other phase.

        `quick` asks one U-Net, in 16 bits where they are faster. That is enough to find a clip's phases.
        """
        halved = torch.autocast(device().type, torch.bfloat16, enabled=quick and has_bfloat16(device()))
        with torch.inference_mode(), halved:
            pairs = shrunk(torch.from_numpy(frames).to(device()), self.size)
            chances = torch.stack(
                [
                    network(pairs).softmax(2)[:, :, CAVITY]
                    for network in self._networks[: 1 if quick else None]
                ]
            )
            return functional.interpolate(chances.mean(0), SIDE, mode="bilinear").cpu().numpy()
