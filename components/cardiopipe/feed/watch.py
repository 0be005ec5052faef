"""One look at a study's feed: drift, the worth of the issued risks, silence, and the need to retrain."""

import logging
import time

from cardiopipe.cohorts.tables import Ingested
from cardiopipe.core.params import Params
from cardiopipe.core.workspace import Workspace
from cardiopipe.feed.accepted import releases
from cardiopipe.feed.intake import DAY, matured_by
from cardiopipe.feed.ledger import Ledger, has_ledger, open_ledger, shown_time
from cardiopipe.feed.source import study_schema
from cardiopipe.feed.windows import Judge, describe, verdict_of
from cardiopipe.monitoring.drift import Monitor
from cardiopipe.registry.store import Registry

log = logging.getLogger(__name__)


def watch_study(workspace: Workspace, params: Params, study: str, now: float | None = None) -> None:
    """Enters its findings and alerts in the ledger. Without a champion, new patients wait for one."""
    if not has_ledger(workspace, study):
        return
    now = time.time() if now is None else now
    with open_ledger(workspace, study) as ledger:
        with ledger.db:
            _check_silence(ledger, params.feed.silence_days, now)
        _judge(workspace, params, study, ledger, now)


def untrained_release(workspace: Workspace, study: str, ledger: Ledger) -> str | None:
    """During an episode of drift, the newest labelled rows, unless retraining has had or been offered them."""
    last = ledger.windows("NOT held ORDER BY number DESC LIMIT 1")
    accepted = releases(workspace.accepted(study))
    if not last or not last[0].episode or not accepted:
        return None
    newest, record = accepted[-1].name, workspace.artifacts(study, "ingest") / "ingested.safetensors"
    ingested = Ingested.load(record).releases if record.exists() else ()
    return None if newest in (*ingested, ledger.note("offered", None)) else newest


def _check_silence(ledger: Ledger, days: float, now: float) -> None:
    """A feed that only repeats itself, or sends only what cannot be read, has stopped too."""
    news = ledger.files("fate = 'held' OR added OR changed ORDER BY number DESC LIMIT 1")
    for last in news or ledger.files("number = 1"):
        if now - last.time > days * DAY:
            message = f"The feed has brought nothing new since {shown_time(last.time)} UTC. Check the export."
            ledger.alert(now, "silence", last.number, message)


def _judge(workspace: Workspace, params: Params, study: str, ledger: Ledger, now: float) -> None:
    registry = Registry(workspace.registry(study))
    champion = registry.champion()
    held = ledger.files("fate = 'held' AND number NOT IN (SELECT first_file FROM windows WHERE held)")
    enough = len(ledger.patients("unjudged LIMIT ?", params.feed.window_rows)) == params.feed.window_rows
    if champion is None or not (held or enough):
        return
    # PyTorch and Evidently take seconds to import, which most looks are spared.
    from cardiopipe.monitoring.dashboard import write_dashboard
    from cardiopipe.registry.bundle import Model

    monitor = Monitor(Model.open(registry.path(champion.version)), params.monitor)
    schema = study_schema(workspace, params.study(study))
    judge = Judge(ledger, schema, monitor, champion.version, params.feed, now)
    folder = workspace.reports(study) / "feed"
    folder.mkdir(parents=True, exist_ok=True)
    for found in (judge.held(held), judge.pooled()):
        for window, signals in found:
            log.info("%s: %s", study, describe(window))
            if verdict_of(window).drift is not None:
                # A report takes 4 MB, so only that of an episode's start or of a held file is kept for good.
                lasting = window.held or window.episode == window.number
                name = f"window-{window.number}.html" if lasting else "latest.html"
                write_dashboard(folder / name, f"{study}, window {window.number}", monitor, signals)
