"""Compare the external cohorts with the rows that the model was trained on."""

import json
import logging
from pathlib import Path

from cardiopipe.core.cohort import Cohort, Cohorts
from cardiopipe.core.parallel import parallel_map
from cardiopipe.core.scans import ScanSets
from cardiopipe.monitoring.verdict import Verdict
from cardiopipe.stages.context import Context

log = logging.getLogger(__name__)


def run(context: Context) -> None:
    folder = context.reports / "drift"
    folder.mkdir(parents=True, exist_ok=True)
    external = context.read("prepare", Cohorts).external
    verdicts = _judge(context, external, folder) if external else {}
    summary = [{"file": name, "drift": v.drift, "columns": v.columns} for name, v in verdicts.items()]
    _write(folder / "verdicts.json", summary)
    _write(context.folder() / "checks.json", {name: v.model_dump() for name, v in verdicts.items()})


def _judge(context: Context, external: dict[str, Cohort], folder: Path) -> dict[str, Verdict]:
    # Evidently and PyTorch take seconds to import, which a study without external cohorts is spared.
    from cardiopipe.monitoring.dashboard import write_dashboard
    from cardiopipe.monitoring.drift import Monitor, Tabular
    from cardiopipe.registry.opening import open_bundle

    model = open_bundle(context.folder("evaluate") / "bundle")
    monitor = Monitor(model, context.params.monitor)
    scans = {} if isinstance(model, Tabular) else context.read("prepare", ScanSets).external
    verdicts, pages = {}, []
    for name, cohort in external.items():
        risk = None if isinstance(model, Tabular) else model.assess(scans[name])[1].risk
        signals = monitor.signals(cohort.values[:, : len(monitor.columns)], cohort.groups, risk)
        verdict = verdicts[name] = monitor.verdict(signals)
        log.info("%s: %s", name, verdict.describe())
        if verdict.drift is not None:
            pages.append((folder / f"{name}.html", name, monitor, signals))
    parallel_map(lambda page: write_dashboard(*page), pages)
    return verdicts


def _write(path: Path, tree: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(tree, indent=2) + "\n", encoding="utf-8")
