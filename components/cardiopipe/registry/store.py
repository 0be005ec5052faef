"""A study's model versions, and the pointer to its champion. Both change by atomic renames, under a lock."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import ValidationError

from cardiopipe.core.records import Record
from cardiopipe.registry.manifest import MANIFEST, DamagedError, Manifest, is_intact


class Promotion(Record):
    version: int
    time: datetime
    reason: str
    # Made by a quick, overridden or experimental run, which only fills an empty place.
    provisional: bool
    by: Literal["gate", "promote", "rollback"] = "gate"
    # A person chose among the versions up to this one, and the gate does not overrule them.
    newest: int = 0
    # The training rows of the versions that they went back from, as in `Manifest.patients`.
    declined: tuple[str, ...] = ()


class Promotions(Record):
    """Oldest first; the last is the champion."""

    history: tuple[Promotion, ...] = ()


@dataclass(frozen=True)
class Registry:
    folder: Path

    def path(self, version: int) -> Path:
        return self.folder / "versions" / str(version)

    def versions(self) -> list[int]:
        return sorted(int(path.name) for path in self.folder.glob("versions/*") if path.name.isdecimal())

    @property
    def pointer(self) -> Path:
        return self.folder / "champion.json"

    def promotions(self) -> tuple[Promotion, ...]:
        try:
            return Promotions.model_validate_json(self.pointer.read_bytes()).history
        except FileNotFoundError:
            return ()
        except ValidationError:
            raise DamagedError(
                f"{self.pointer} is damaged. Restore it from a backup, "
                f"or choose a champion with `cardiopipe promote {self.folder.name} VERSION`."
            ) from None

    def set_damaged_pointer_aside(self) -> None:
        """Hold the lock."""
        try:
            self.promotions()
        except DamagedError:
            self.pointer.rename(self.folder / f"champion.damaged-{datetime.now(UTC):%Y%m%dT%H%M%S%f}.json")

    def champion(self) -> Promotion | None:
        """None too if the champion's folder has been deleted."""
        history = self.promotions()
        return history[-1] if history and self.path(history[-1].version).is_dir() else None

    @contextmanager
    def locked(self) -> Iterator[None]:
        (self.folder / "versions").mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / "lock"):
            yield

    def install(self, bundle: Path) -> int:
        """The bundle's version: a new one, unless the same model is stored intact. Hold the lock."""
        identity = Manifest.verified(bundle).identity
        for version in self.versions():
            manifest = self.path(version) / MANIFEST
            if (
                manifest.is_file()
                and identity.encode() in manifest.read_bytes()
                and is_intact(manifest.parent)
            ):
                return version
        # A number is never reused, even if its folder was deleted.
        version = max([0, *self.versions(), *(each.version for each in self.promotions())]) + 1
        staging = self.folder / "incoming"
        shutil.rmtree(staging, ignore_errors=True)
        shutil.copytree(
            bundle, staging, copy_function=lambda a, b: _write_through(Path(b), Path(a).read_bytes())
        )
        staging.rename(self.path(version))
        return version

    def promote(self, version: int, reason: str, *, provisional: bool = False) -> None:
        """Hold the lock."""
        self.record(
            Promotion(version=version, time=datetime.now(UTC), reason=reason, provisional=provisional)
        )

    def record(self, promotion: Promotion) -> None:
        """Hold the lock."""
        staging = self.folder / "champion.json.new"
        _write_through(
            staging, Promotions(history=(*self.promotions(), promotion)).model_dump_json(indent=2).encode()
        )
        staging.replace(self.pointer)


def _write_through(file: Path, content: bytes) -> None:
    """On the disk before the rename that publishes it, so that a power cut cannot leave it empty."""
    with file.open("wb") as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())
