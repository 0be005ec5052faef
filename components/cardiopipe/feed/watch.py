"""One look at a study's feed: drift, the worth of the issued risks, silence, and the need to retrain."""

import logging
import time
from functools import lru_cache
from itertools import chain

from cardiopipe.cohorts.tables import Ingested
from cardiopipe.core.feed import DAY
from cardiopipe.core.params import Params
from cardiopipe.core.workspace import Workspace
from cardiopipe.feed.accepted import releases
from cardiopipe.feed.history import history_page, write_history
from cardiopipe.feed.intake import matured_by
from cardiopipe.feed.ledger import File, Ledger, has_ledger, open_ledger, shown_time
from cardiopipe.feed.scoring import score_issued
from cardiopipe.feed.source import study_schema
from cardiopipe.feed.windows import Judge, report_name, verdict_of
from cardiopipe.monitoring.drift import Monitor
from cardiopipe.registry.manifest import is_intact, verified_metrics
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
        registry, validated = Registry(workspace.registry(study)), None
        if champion := registry.champion():
            _judge(workspace, params, study, ledger, now)
            validated = verified_metrics(registry.path(champion.version))["roc_auc_low"]
        with ledger.db:
            score_issued(ledger, matured_by(params, study, now), params.monitor.min_rows, validated, now)
        write_history(history_page(workspace, study), study, ledger, params.feed)


def untrained_release(workspace: Workspace, study: str, ledger: Ledger) -> str | None:
    """During an episode of drift, the newest labelled rows, unless retraining has been given them."""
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
    held = ledger.files("fate = 'held' AND number NOT IN (SELECT first_file FROM windows WHERE held)")
    if not (held or ledger.count("patients WHERE unjudged") >= params.feed.window_rows):
        return
    # PyTorch and Evidently take seconds to import, which most looks are spared.
    from cardiopipe.monitoring.dashboard import write_dashboard
    from cardiopipe.registry.bundle import Model

    champions = [each for each in registry.promotions() if registry.path(each.version).is_dir()]

    @lru_cache(maxsize=1)
    def monitor(version: int) -> Monitor:
        return Monitor(Model.open(registry.path(version)), params.monitor)

    def monitor_for(file: File) -> tuple[int, Monitor]:
        earlier = [each for each in champions if each.time.timestamp() <= file.time]
        version = (earlier[-1] if earlier else champions[0]).version
        version = version if is_intact(registry.path(version)) else champions[-1].version
        return version, monitor(version)

    judge = Judge(ledger, study_schema(workspace, params.study(study)), monitor_for, params.feed, now)
    folder = history_page(workspace, study).parent
    folder.mkdir(parents=True, exist_ok=True)
    for window, judging, signals in chain(judge.held(held), judge.pooled()):
        log.info("%s: judged window %d.", study, window.number)
        if verdict_of(window).drift is not None:
            write_dashboard(
                folder / report_name(window), f"{study}, window {window.number}", judging, signals
            )
