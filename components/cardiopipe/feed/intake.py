"""Takes in what has been dropped. With nothing to do, it imports no table library."""

import logging
import time
from pathlib import Path
from typing import TYPE_CHECKING

from cardiopipe.core.errors import UserError
from cardiopipe.core.feed import DAY
from cardiopipe.core.params import Params
from cardiopipe.core.workspace import Workspace
from cardiopipe.feed.dropping import dropped, is_complete, shelve, wait_to_settle
from cardiopipe.feed.ledger import File, Ledger, has_ledger, open_ledger

if TYPE_CHECKING:
    from cardiopipe.feed.desk import Desk

log = logging.getLogger(__name__)


def take_in_study(workspace: Workspace, params: Params, study: str, now: float | None = None) -> list[File]:
    """Gives each complete file its fate, and releases the rows that are ready for training."""
    waiting = dropped(workspace.incoming(study))
    if params.recipe(study).prepare.scans:
        if waiting:
            log.warning(
                "%s is not read. Add the new scans to the study's manifest.", workspace.incoming(study)
            )
        return []
    if not waiting and not has_ledger(workspace, study):
        return []
    wait_to_settle(waiting, params.feed.settle_seconds)
    now = time.time() if now is None else now
    files = []
    with open_ledger(workspace, study) as ledger:
        number = ledger.next_number("files")
        if waiting or ledger.original(number):
            desk = _desk(workspace, params, study, ledger, now)
            queue = iter(waiting.items())
            # A file that is on its shelf and not in the ledger was left there by a crash.
            while (path := ledger.original(number)) or (entry := next(queue, None)):
                if path:
                    files.append(file := desk.receive(number, path))
                    log.info("%s: file %d, %s, is %s. %s", study, number, file.name, file.fate, file.reason)
                    number += 1
                elif entry:
                    _collect(*entry, ledger.shelf(number))
        _release(workspace, params, study, ledger, now)
    return files


def accept_file(workspace: Workspace, params: Params, study: str, which: str) -> File:
    """`which` is a held file's number, or its name."""
    now = time.time()
    with open_ledger(workspace, study) as ledger:
        files = ledger.files("cast(number AS TEXT) = ?", which) or ledger.files("name = ?", Path(which).name)
        held = [file for file in files if file.fate == "held"]
        if not files:
            raise UserError(f"'{study}' has had no file '{which}'. `cardiopipe files {study}` lists them.")
        if not held:
            file = files[-1]
            raise UserError(f"File {file.number} is not held: it was {file.fate}. {file.reason}")
        if len(held) > 1:
            numbers = ", ".join(str(file.number) for file in held)
            raise UserError(f"Several held files are named '{which}'. Give the number of one: {numbers}.")
        path = ledger.original(held[0].number)
        if path is None:
            raise UserError(f"The file is no longer in {ledger.shelf(held[0].number)}. Drop it again.")
        file = _desk(workspace, params, study, ledger, now).accept(held[0], path)
        _release(workspace, params, study, ledger, now)
    return file


def matured_by(params: Params, study: str, now: float) -> float:
    """The latest start of a follow-up that is over. With no follow-up period, any."""
    own = params.study(study).follow_up_days
    days = params.feed.follow_up_days if own is None else own
    return now - days * DAY if days else float("inf")


def _desk(workspace: Workspace, params: Params, study: str, ledger: Ledger, now: float) -> "Desk":
    from cardiopipe.feed.desk import Desk

    return Desk(workspace, params, study, ledger, now)


def _collect(path: Path, stamp: tuple[int, int, int], shelf: Path) -> None:
    if not is_complete(path, stamp):
        if path.exists():
            log.info("%s is still being written, and is left for next time.", path)
        return
    try:
        shelve(path, shelf)
    except OSError as error:
        log.warning("%s cannot be moved (%s), and is left for next time.", path, error.strerror)


def _release(workspace: Workspace, params: Params, study: str, ledger: Ledger, now: float) -> None:
    ready = ledger.patients("waiting AND (released OR start <= ?)", matured_by(params, study, now))
    if ready:
        from cardiopipe.feed.release import release
        from cardiopipe.feed.source import study_schema

        ready.sort(key=lambda patient: (patient.arrival, patient.key))
        release(ledger, ready, study_schema(workspace, params.study(study)), workspace.accepted(study))
        log.info("%s: rows sent to training: %s.", study, f"{len(ready):,}")
