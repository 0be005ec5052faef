"""Trains one U-Net on outlined views."""

import logging

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cardiopipe.core.records import Array
from cardiopipe.core.scans import ATRIUM, CAVITY, Scans
from cardiopipe.imaging.backbone import has_bfloat16, weights_of
from cardiopipe.imaging.unet import UNet, shrunk
from cardiopipe.models.lightning_loop import RowStream, StackModule

VIEWS_PER_STEP = 4
# The most that a view is turned (radians), zoomed and stretched (logarithms) and shifted (half-sides),
# and that its gamma and gain change (logarithms). Both phases change alike, which keeps the EF.
TURN, ZOOM, STRETCH, SHIFT, GAMMA, GAIN = 0.25, 0.18, 0.12, 0.12, 0.4, 0.25
# Shares of the steps over which the learning rate rises, and falls.
RISE, FALL = 0.04, 0.7
WEIGHT_DECAY = 0.05
# One step in so many shows each frame alone, as the frames of a clip are seen until its phases are found.
ALONE = 10

log = logging.getLogger(__name__)


def train_unet(
    network: UNet, scans: Scans, views: Array, size: int, steps: int, rate: float, seed: int
) -> dict[str, Array]:
    """`views` lists the (patient, view) pairs to learn from."""
    _Training(network, scans, views, size, steps, rate, seed).run(steps)
    return weights_of(network)


class _Training(StackModule):
    def __init__(
        self, network: UNet, scans: Scans, views: Array, size: int, steps: int, rate: float, seed: int
    ) -> None:
        super().__init__(seed)
        self.network = network.train().to(memory_format=torch.channels_last)
        self.scans, self.views, self.side, self.steps, self.rate = scans, views, size, steps, rate
        self.rng = np.random.default_rng(seed)
        self.stream = RowStream(0, len(views), self.rng)

    def on_fit_start(self) -> None:
        self.adam = torch.optim.AdamW(
            self.parameters(), betas=(0.9, 0.99), weight_decay=WEIGHT_DECAY, fused=True
        )
        self.halved = has_bfloat16(self.device)

    def training_step(self, step: int) -> None:
        done = (step + 0.5) / self.steps
        self.adam.param_groups[0]["lr"] = self.rate * min(done / RISE, (1 - done) / FALL, 1)
        frames, shares = self._batch()
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.halved):
            alone = step % ALONE == ALONE // 2
            logits = self.network(frames.flatten(0, 1)[:, None] if alone else frames)
        self.adam.zero_grad()
        _loss(logits.view(shares.shape), shares).backward()
        self.adam.step()
        if (step + 1) % 500 == 0:
            log.info("U-Net: step %d of %d", step + 1, self.steps)

    def _batch(self) -> tuple[Tensor, Tensor]:
        """Distorted frames, and the share of each output pixel that each class covers."""
        chosen = tuple(self.views[self.stream.take(VIEWS_PER_STEP)].T)
        frames, masks = (
            torch.from_numpy(part[chosen]).to(self.device) for part in (self.scans.frames, self.scans.masks)
        )
        classes = torch.stack([masks == label for label in range(CAVITY, ATRIUM + 1)], dim=2)
        reach = [TURN, ZOOM, STRETCH, STRETCH, SHIFT, SHIFT, GAMMA, GAIN]
        draws = self.rng.uniform(-1, 1, (VIEWS_PER_STEP, len(reach))) * reach
        turn, zoom, wide, tall, across, down, gamma, gain = torch.from_numpy(draws).float().to(self.device).T
        wide, tall = (zoom + wide).exp(), (zoom + tall).exp()
        matrix = [turn.cos() * wide, -turn.sin() * tall, across, turn.sin() * wide, turn.cos() * tall, down]

        def warped(images: Tensor) -> Tensor:
            grid = functional.affine_grid(
                torch.stack(matrix, dim=1).view(-1, 2, 3), list(images.shape), False
            )
            return functional.grid_sample(images, grid, align_corners=False)

        frames = warped(shrunk(frames, self.side)).clamp_min(1e-4)
        frames = frames ** gamma.exp()[:, None, None, None] * gain.exp()[:, None, None, None]
        shares = warped(shrunk(classes.flatten(1, 2) * 255.0, self.side // 2)).unflatten(
            1, classes.shape[1:3]
        )
        return frames, torch.cat([1 - shares.sum(2, keepdim=True), shares], dim=2)


def _loss(logits: Tensor, shares: Tensor) -> Tensor:
    """Cross-entropy, Dice (mostly the cavity's), and the error in the cavity's change between the phases."""
    logs = logits.log_softmax(2)
    chances, pixels = logs.exp(), (3, 4)
    misses = (chances - shares).square().sum(pixels) / (1 + (chances.square() + shares.square()).sum(pixels))
    excess = (chances[:, :, CAVITY].sum((2, 3)) + 1).log() - (shares[:, :, CAVITY].sum((2, 3)) + 1).log()
    return (
        -(logs * shares).sum(2).mean()
        + 2 * misses[:, :, CAVITY].mean()
        + 0.5 * misses[:, :, CAVITY + 1 :].mean()
        + functional.smooth_l1_loss(excess[:, 0], excess[:, 1], beta=0.05)
    )
