"""Stores the bundle in the registry, and promotes it if it passes the gate."""

import logging

from cardiopipe.registry.gate import submit
from cardiopipe.registry.manifest import REPORT
from cardiopipe.registry.store import Registry
from cardiopipe.reporting.gate import with_decision
from cardiopipe.stages.context import Context


def run(context: Context) -> None:
    registry = Registry(context.workspace.registry(context.name))
    settings = context.params.gate.model_copy(update={"provisional": context.provisional})
    receipt = submit(registry, context.folder("evaluate") / "bundle", settings)
    (registry.folder / ".registered").touch()
    (context.folder() / "receipt.json").write_text(receipt.model_dump_json(indent=2) + "\n")
    report = (context.folder("evaluate") / "bundle" / REPORT).read_text(encoding="utf-8")
    context.reports.mkdir(parents=True, exist_ok=True)
    (context.reports / REPORT).write_text(with_decision(report, receipt), encoding="utf-8")
    outcome = "promoted" if receipt.promoted else "stored"
    logging.getLogger(__name__).info("version %d %s. %s", receipt.version, outcome, receipt.reason)
