"""The losses of a search so far, from which it resumes after it was killed.

A search is deterministic, so replaying its batches' losses brings every sampler back to where it was.
"""

import json
import logging
import os
from collections.abc import Callable
from pathlib import Path

log = logging.getLogger(__name__)

# For each network of a batch, its loss on each fold that scores it.
Batch = list[list[float]]


class Journal:
    """The file's name must stand for all that the search depends on. With no file, nothing is kept."""

    def __init__(self, file: Path | None = None) -> None:
        self.file, self.read = file, 0
        self.batches: list[Batch] = json.loads(file.read_bytes()) if file and file.exists() else []
        if self.batches:
            log.info("Resuming from %d networks that were already trained", sum(map(len, self.batches)))

    def next_batch(self, train: Callable[[], Batch]) -> Batch:
        if self.read == len(self.batches):
            self.batches.append(train())
            if self.file:
                self._save(self.file)
        self.read += 1
        return self.batches[self.read - 1]

    def _save(self, file: Path) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        partial = file.with_suffix(f".{os.getpid()}")
        with partial.open("w") as stream:
            json.dump(self.batches, stream)
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(file)
