"""Opens a bundle of either kind, and imports only what that kind needs."""

from pathlib import Path
from typing import TYPE_CHECKING

from cardiopipe.core.extras import needing_imaging
from cardiopipe.core.release import PredictSettings
from cardiopipe.registry.manifest import Manifest
from cardiopipe.registry.stored import SCAN_MODEL

if TYPE_CHECKING:
    from cardiopipe.registry.bundle import Model
    from cardiopipe.registry.scan_bundle import ScanModel


def open_bundle(folder: Path, settings: PredictSettings | None = None) -> "Model | ScanModel":
    manifest = Manifest.verified(folder)
    if SCAN_MODEL in manifest.checksums:
        with needing_imaging():
            from cardiopipe.registry.scan_bundle import ScanModel

        return ScanModel.open(folder, settings, manifest)
    from cardiopipe.registry.bundle import Model

    return Model.open(folder, settings, manifest)
