"""Writes predicted outlines as PNG files, named after their images."""

import os
import re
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
        """Where images share a name, the masks keep the images' own folders and, if need be, endings."""
        paths = sorted({Path(os.path.abspath(image)) for image in images})  # noqa: PTH100 (links keep their names)
        root = os.path.commonpath([path.parent for path in paths]) if paths else ""
        nested = [str(path.relative_to(root)) for path in paths]
        namings = (
            [FORMAT_SUFFIX.sub("", name) for name in names] for names in ([p.name for p in paths], nested)
        )
        names = next((each for each in namings if len(set(map(str.lower, each))) == len(paths)), nested)
        self.stems = {path: folder / name for path, name in zip(paths, names, strict=True)}
        for stem in self.stems.values():
            _refuse_to_lose(Path(f"{stem}.png"))

    def write(self, image: Path, cavities: Array) -> None:
        """A clip's frames are numbered from 1."""
        stem = self.stems[Path(os.path.abspath(image))]  # noqa: PTH100
        stem.parent.mkdir(parents=True, exist_ok=True)
        mark = PngInfo()
        mark.add_text(*MAKER)
        for number, cavity in enumerate(cavities, 1):
            file = Path(f"{stem}_{number:04}.png" if len(cavities) > 1 else f"{stem}.png")
            _refuse_to_lose(file)
            Image.fromarray(cavity.astype(np.uint8)).save(file, pnginfo=mark)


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
