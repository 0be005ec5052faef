"""Writes predicted outlines as PNG files, named after their images."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError
from PIL.PngImagePlugin import PngInfo

from cardiopipe.core.errors import UserError
from cardiopipe.core.records import Array

# Predicted masks carry this, and only they are ever overwritten: drawn masks often have the same names.
MAKER = ("Software", "cardiopipe prediction")
FORMAT_SUFFIX = re.compile(r"\.(png|jpe?g|dcm|dicom|nii(\.gz)?)$", re.IGNORECASE)


class MaskFolder:
    def __init__(self, folder: Path, images: Iterable[Path]) -> None:
        """Images that share a name keep the folders that tell them apart and, if need be, their endings."""
        namesakes = defaultdict(set)
        for image in filter(os.path.isfile, images):
            namesakes[FORMAT_SUFFIX.sub("", image.name).lower()].add(_plain(image))
        self.stems: dict[Path, Path] = {}
        for paths in namesakes.values():
            root = os.path.commonpath([path.parent for path in paths])
            whole = [str(path.relative_to(root)) for path in paths]
            names = [FORMAT_SUFFIX.sub("", name) for name in whole]
            names = names if len(set(map(str.lower, names))) == len(paths) else whole
            self.stems |= {path: folder / name for path, name in zip(paths, names, strict=True)}
        for stem in self.stems.values():
            _refuse_to_lose(Path(f"{stem}.png"))

    def write(self, image: Path, cavities: Array) -> None:
        """A clip's frames are numbered from 1."""
        stem = self.stems[_plain(image)]
        stem.parent.mkdir(parents=True, exist_ok=True)
        mark = PngInfo()
        mark.add_text(*MAKER)
        for number, cavity in enumerate(cavities, 1):
            file = Path(f"{stem}_{number:04}.png" if len(cavities) > 1 else f"{stem}.png")
            _refuse_to_lose(file)
            Image.fromarray(cavity.astype(np.uint8)).save(file, pnginfo=mark)


def _plain(image: Path) -> Path:
    """Without `..`. A link keeps its own name."""
    return Path(os.path.normpath(image))


def _refuse_to_lose(file: Path) -> None:
    if not file.exists():
        return
    try:
        with Image.open(file) as image:
            ours = image.info.get(MAKER[0]) == MAKER[1]
    except (UnidentifiedImageError, IsADirectoryError):
        ours = False
    if not ours:
        raise UserError(f"{file} exists, and is no predicted mask. Give --masks a folder of its own.")
