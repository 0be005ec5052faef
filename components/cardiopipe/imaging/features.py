"""What needs neither a label nor another patient: denoised frames, fuzzy segments and embeddings."""

from collections.abc import Sequence
from typing import Self, get_args

import numpy as np
import torch

from cardiopipe.core.imaging import Channel, ScanPreparation
from cardiopipe.core.records import Array, Record
from cardiopipe.core.scans import SIDE, Scans
from cardiopipe.imaging.backbone import Backbone
from cardiopipe.imaging.filters import FILTERS
from cardiopipe.imaging.fuzzy_cmeans import fuzzy_cmeans

CHANNELS: tuple[Channel, ...] = get_args(Channel)
# The side of the frames that the paper's networks read, and of those that its baselines read.
SMALL, THUMBNAIL = SIDE // 2, 32


class Features(Record):
    """Patients × views × phases × …. A patient's absent view is a copy of the other."""

    # uint8, … × CHANNELS × SMALL × SMALL.
    channels: Array
    # … × sets of channels × the backbone's features.
    embeddings: Array

    def take(self, index: Array) -> Self:
        return self.model_copy(update={name: part[index] for name, part in self})

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(
            **{name: np.concatenate([getattr(part, name) for part in parts]) for name in cls.model_fields}
        )

    def sequences(self, channels: int) -> Array:
        """Each patient's four embeddings in a row, as PRCNN reads them."""
        return self.embeddings[:, :, :, channels].reshape(len(self.embeddings), -1)

    def thumbnails(self) -> Array:
        frames = torch.from_numpy(self.channels[:, :, :, 0]).flatten(1, 2) / 255
        return torch.nn.functional.adaptive_avg_pool2d(frames, THUMBNAIL).flatten(1).numpy()


def denoised(frames: Array, name: str) -> Array:
    return FILTERS[name](frames.astype(np.float32) / 255)  # type: ignore[index]


def view_channels(frames: Array, settings: ScanPreparation) -> Array:
    """Each frame denoised, and its memberships of the view's darkest and brightest clusters."""
    halved = denoised(frames, settings.filter).reshape(-1, SMALL, 2, SMALL, 2).mean(axis=(2, 4))
    levels = _bytes(halved)
    table = _bytes(fuzzy_cmeans(levels, settings.clusters).memberships)
    return np.stack([levels, table[levels, 0], table[levels, -1]], axis=1)


def features_of(scans: Scans, backbone: Backbone, settings: ScanPreparation) -> Features:
    """One patient at a time, so that no result depends on who else is in the batch."""
    sets = [np.resize([CHANNELS.index(name) for name in names], 3) for names in settings.channels]
    parts = []
    for frames, present in zip(scans.frames, scans.present, strict=True):
        channels = np.stack([view_channels(view, settings) for view in frames[present]])
        images = channels[:, :, sets].reshape(-1, 3, SMALL, SMALL)
        embeddings = backbone.embed(images.astype(np.float32) / 255).reshape(
            *channels.shape[:2], len(sets), -1
        )
        views = [0, -1]
        parts.append(Features(channels=channels[None, views], embeddings=embeddings[None, views]))
    return Features.joined(parts)


def _bytes(shares: Array) -> Array:
    return np.rint(np.clip(shares, 0, 1) * 255).astype(np.uint8)
