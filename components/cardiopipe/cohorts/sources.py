"""Where a known cohort's rows come from: the study's source, a bundled copy, a mirror or a download."""

import logging
import os
import time
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from cardiopipe.cohorts.catalogue.entry import KnownCohort, Original
from cardiopipe.cohorts.reading import read_table
from cardiopipe.core.errors import UserError
from cardiopipe.core.params import PUBLIC_SOURCE
from cardiopipe.core.records import checksum

MIRROR = "CARDIOPIPE_MIRROR"
TIMEOUT_SECONDS = 30
RETRY_SECONDS = (2, 10)

log = logging.getLogger(__name__)


def read_known(known: KnownCohort, folder: Path, downloads: Path) -> pd.DataFrame:
    """The cohort as published. `folder` is searched first."""
    if known.simulate:
        return known.simulate()
    tables = [read_table(locate(original, folder, downloads), known.schema) for original in known.originals]
    return pd.concat(tables, ignore_index=True)


def is_published(known: KnownCohort, file: Path) -> bool:
    """Whether the file is the whole cohort as published. One with an original's name must be that file."""
    for original in known.originals:
        if file.name == original.name:
            _verify(file, original, "Fetch it again or, if you changed it on purpose, rename it.")
    return [original.sha256 for original in known.originals] == [checksum(file)]


def locate(original: Original, folder: Path, downloads: Path) -> Path:
    places = [folder / original.name, folder / original.path]
    if original.bundled is None:
        if mirror := os.environ.get(MIRROR):
            places += [Path(mirror) / original.path, Path(mirror) / original.name]
        places.append(downloads / original.name)
    for place in places:
        if place.is_file():
            _verify(place, original, "Replace it with the published file, or delete it.")
            return place
    if not (original.bundled or original.url):
        raise UserError(
            f"{original.name} cannot be downloaded for you. Fetch it, and put it in {PUBLIC_SOURCE}."
        )
    return original.bundled or _download(original, downloads)


def _verify(file: Path, original: Original, cure: str, called: str | None = None) -> None:
    if (found := checksum(file)) != original.sha256:
        raise UserError(
            f"{called or file} has the wrong checksum (SHA-256 {found[:12]}, not {original.sha256[:12]}), "
            f"so it is damaged or is not the published {original.name}. {cure}"
        )


def _cause(error: OSError) -> str:
    response = getattr(error, "response", None)
    return "the connection failed" if response is None else f"HTTP status {response.status_code}"


def _fetch(original: Original, folder: str) -> Path:
    """Tries again after a fault that may pass: a failed connection, or a server that is busy or broken."""
    import pooch

    pooch.get_logger().setLevel(logging.WARNING)
    downloader = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)
    waits = list(RETRY_SECONDS)
    while True:
        try:
            return Path(pooch.retrieve(original.url, None, "download", folder, downloader=downloader))
        except OSError as error:
            response = getattr(error, "response", None)
            if error.errno:
                raise
            may_pass = response is None or response.status_code in (408, 429) or response.status_code >= 500
            if not (may_pass and waits):
                raise
            log.info("The download failed: %s. Trying again in %g s", _cause(error), waits[0])
            time.sleep(waits.pop(0))


def _download(original: Original, downloads: Path) -> Path:
    cure = f"Try again, or fetch {original.name} yourself and put it in {PUBLIC_SOURCE}, or set {MIRROR}."
    log.info("Downloading %s", original.name)
    downloads.mkdir(parents=True, exist_ok=True)
    # The checksum is the file's, not its archive's. Only a file that has passed leaves the scratch folder.
    with TemporaryDirectory(dir=downloads) as scratch:
        try:
            file = _fetch(original, scratch)
            if original.zipped:
                with zipfile.ZipFile(file) as archive:
                    file = Path(archive.extract(original.name, scratch))
        except OSError as error:
            # The errors of the network carry no number. This one is the disk's.
            if error.errno:
                raise
            raise UserError(f"The download from {original.url} failed: {_cause(error)}. {cure}") from None
        except (zipfile.BadZipFile, KeyError):
            raise UserError(
                f"The download from {original.url} is not an archive that holds {original.name}; "
                f"the site may want you to sign in. {cure}"
            ) from None
        _verify(file, original, cure, called=f"The download from {original.url}")
        return file.replace(downloads / original.name)
