"""The gate's decision, in a report that was written before it."""

from cardiopipe.registry.gate import Receipt
from cardiopipe.reporting.page import render

MARKER = "<!-- gate -->"


def with_decision(report: str, receipt: Receipt) -> str:
    return report.replace(MARKER, render("gate.html", receipt=receipt), 1)
