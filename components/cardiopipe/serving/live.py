"""The champion of a study, as it changes under a running service."""

import asyncio
import logging
from math import inf
from time import monotonic

from cardiopipe.checks.simulated import simulation_warning
from cardiopipe.core.errors import UserError
from cardiopipe.core.workspace import Workspace
from cardiopipe.registry.bundle import Model
from cardiopipe.registry.champion import open_champion
from cardiopipe.registry.store import Registry
from cardiopipe.serving.scorer import Scorer

RETRY_SECONDS = 5

log = logging.getLogger(__name__)


class LiveChampion:
    """A request that arrives after a promotion gets the new model. One that fails to open displaces none."""

    def __init__(self, workspace: Workspace, study: str) -> None:
        self.workspace, self.study = workspace, study
        # Why the champion is not the model being served.
        self.problem: str | None = None
        self._scorer: Scorer | None = None
        self._pointer = Registry(workspace.registry(study)).pointer
        self._seen: tuple[int, ...] | None = None
        self._retry_at = inf
        self._lock = asyncio.Lock()
        self._load()

    async def current(self) -> Scorer | None:
        if self._stale():
            async with self._lock:
                if self._stale():
                    await asyncio.to_thread(self._load)
        return self._scorer

    def _stale(self) -> bool:
        return self._stamp() != self._seen or monotonic() > self._retry_at

    def _stamp(self) -> tuple[int, ...]:
        try:
            status = self._pointer.stat()
        except OSError:
            return ()
        return status.st_ino, status.st_mtime_ns, status.st_size

    def _load(self) -> None:
        stamp = self._stamp()
        try:
            model = open_champion(self.study, self.workspace.root)
            if not isinstance(model, Model):
                raise UserError(f"The champion of '{self.study}' reads scans, and the service takes rows.")
            scorer = Scorer(model)
        except (UserError, OSError) as error:
            if str(error) != self.problem:
                log.warning("%s", error)
            self.problem, self._retry_at = str(error), monotonic() + RETRY_SECONDS
        else:
            log.info("Serving version %s of %s", scorer.model.version, self.study)
            if scorer.model.schema.simulated:
                log.warning("%s", simulation_warning(scorer.model.schema))
            self._scorer, self.problem, self._retry_at = scorer, None, inf
        self._seen = stamp
