"""The monitoring flow: take in new files, judge them, alert, and ask for retraining."""

import asyncio
import json
import logging
from inspect import iscoroutine

from prefect import flow, get_run_logger, task
from prefect.blocks.abstract import NotificationBlock
from prefect.blocks.core import Block
from prefect.cache_policies import NO_CACHE
from prefect.events import emit_event
from prefect.states import Completed, Failed, State

from cardiopipe.core.errors import UserError, storage_explained
from cardiopipe.core.params import Params, load_params
from cardiopipe.core.workspace import Workspace
from cardiopipe.feed.intake import take_in_study
from cardiopipe.feed.ledger import Alert, Ledger, has_ledger, open_ledger
from cardiopipe.feed.watch import untrained_release, watch_study

RETRAIN_NEEDED = "cardiopipe.retrain-needed"

log = logging.getLogger("cardiopipe.watch")


@flow(name="watch", persist_result=False)
def watch(studies: list[str] | None = None, workspace: str | None = None) -> State:
    """Take in new files and look for drift, in all studies by default."""
    try:
        found = Workspace.find(workspace)
        params = load_params(found.params)
        names = list(dict.fromkeys(studies or params.studies))
        for name in names:
            params.study(name)
    except UserError as error:
        return Failed(data=error, message=str(error))
    # One study's trouble does not stop the others.
    states = [
        look.with_options(task_run_name=f"watch@{name}")(found, params, name, return_state=True)
        for name in names
    ]
    if failures := [state.message or "" for state in states if not state.is_completed()]:
        message = " ".join(failures)
        return Failed(data=UserError(message), message=message)
    return Completed()


@task(name="watch", cache_policy=NO_CACHE, persist_result=False)
def look(workspace: Workspace, params: Params, study: str) -> State:
    run_log = get_run_logger()
    problems = []
    try:
        with storage_explained():
            for file in take_in_study(workspace, params, study):
                run_log.info("File %d, %s, is %s. %s", file.number, file.name, file.fate, file.reason)
            watch_study(workspace, params, study)
    except UserError as error:
        problems.append(f"{study}: {error}")
    if has_ledger(workspace, study):
        with open_ledger(workspace, study) as ledger:
            if release := untrained_release(workspace, study, ledger):
                run_log.info("There is drift, and there are new labelled rows: asking for retraining.")
                _emit(RETRAIN_NEEDED, study)
                with ledger.db:
                    ledger.set_note("offered", release)
            problems += _deliver(ledger, study, params.feed.notify)
    if problems:
        message = " ".join(problems)
        run_log.error("%s", message)
        return Failed(data=UserError(message), message=message)
    return Completed()


def _emit(event: str, study: str, **payload: str) -> None:
    resource = {"prefect.resource.id": f"cardiopipe.study.{study}", "prefect.resource.name": study}
    emit_event(event, resource, payload={"study": study, **payload})


def _deliver(ledger: Ledger, study: str, blocks: tuple[str, ...]) -> list[str]:
    """Each block gets each alert once. One that fails is tried again at the next look."""
    failures: dict[str, str] = {}
    for alert in ledger.alerts("NOT done ORDER BY number"):
        sent = json.loads(alert.sent_to)
        if not sent:
            get_run_logger().warning("%s", alert.message)
            log.warning("Alert for %s: %s", study, alert.message)
            _emit("cardiopipe.alert", study, kind=alert.kind, message=alert.message)
            sent.append("Prefect")
        for block in blocks:
            if block not in sent and block not in failures:
                if failure := _notify(block, study, alert):
                    failures[block] = failure
                else:
                    sent.append(block)
        alert.sent_to, alert.done = json.dumps(sent), set(blocks) <= set(sent)
        with ledger.db:
            ledger.put(alert)
    return list(failures.values())


def _notify(name: str, study: str, alert: Alert) -> str | None:
    """What went wrong, if anything. The error's own text is left out, since it may hold a secret address."""
    cure = "Check `feed.notify` in params.yaml, and the block. The alert will be sent again."
    try:
        block = Block.load(name)
        if not isinstance(block, NotificationBlock):
            return f"'{name}' is not a notification block. {cure}"
        with block.raise_on_failure():
            sending = block.notify(alert.message, subject=f"cardiopipe, {study}: {alert.kind}")
            # Prefect's own blocks have sent it by now, but the interface that others follow is asynchronous.
            if iscoroutine(sending):
                asyncio.run(sending)
    except Exception as error:
        return f"The notification block '{name}' could not be used ({type(error).__name__}). {cure}"
    return None
