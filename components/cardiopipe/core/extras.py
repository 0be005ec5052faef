"""Libraries that a plain installation lacks."""

from collections.abc import Iterator
from contextlib import contextmanager

from cardiopipe.core.errors import UserError

IMAGING = ("nibabel", "pydicom", "timm")


@contextmanager
def needing_imaging() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in IMAGING:
            raise
        raise UserError("Scans need the imaging extra. Install cardiopipe[imaging].") from None
