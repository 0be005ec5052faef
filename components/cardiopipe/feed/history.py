"""The page of a feed's history."""

from pathlib import Path

from cardiopipe.core.feed import FeedSettings
from cardiopipe.core.workspace import Workspace
from cardiopipe.feed.ledger import Ledger, Window, shown_time
from cardiopipe.feed.windows import LATEST, files_of, report_name, verdict_of
from cardiopipe.monitoring.verdict import Check
from cardiopipe.reporting.page import render

# The page shows the latest of each list. The commands print all.
LISTED = 100
CHARTED = 20


def history_page(workspace: Workspace, study: str) -> Path:
    """Not in reports/<study>/drift, which DVC empties before the monitor stage."""
    return workspace.reports(study) / "feed" / "history.html"


def standing(ledger: Ledger, settings: FeedSettings) -> list[str]:
    """Where the feed stands, the state of drift first."""
    last = ledger.windows("NOT held ORDER BY number DESC LIMIT 1")
    lines = ["No window of accepted patients has been judged yet."]
    if last:
        episode = last[0].episode
        lines = [f"An episode of drift has been open since window {episode}." if episode else "No drift."]
    if unjudged := ledger.count("patients WHERE unjudged"):
        need = f"a window needs {settings.window_rows:,}" if unjudged < settings.window_rows else ""
        lines.append(
            f"New patients not yet judged: {unjudged:,}. "
            + (
                f"That is too few rows: {need}."
                if need
                else "They wait for a champion, or for more patients."
            )
        )
    if immature := ledger.count("patients WHERE waiting"):
        lines.append(f"Labelled patients held back until their follow-up is over: {immature:,}.")
    if held := ledger.count("files WHERE fate = 'held'"):
        lines.append(f"Files held out of training: {held:,}.")
    return lines


def write_history(page: Path, study: str, ledger: Ledger, settings: FeedSettings) -> None:
    latest = f"1 ORDER BY number DESC LIMIT {LISTED}"
    windows = ledger.windows(latest)
    verdicts = {window.number: verdict_of(window) for window in windows}
    charted = [window for window in windows if verdicts[window.number].checks][:CHARTED][::-1]
    chart: dict[str, dict[int, Check]] = {}
    for window in charted:
        # A column's values and its gaps share a cell, which shows the one that drifted or else the larger.
        for check in sorted(verdicts[window.number].checks, key=lambda c: c.column is None):
            row = chart.setdefault(check.column or "predicted risk", {})
            other = row.get(window.number, check)
            row[window.number] = max(other, check, key=lambda c: (c.drifted, c.distance))
    html = render(
        "feed.html",
        study=study,
        standing=standing(ledger, settings),
        windows=windows,
        verdicts=verdicts,
        reports=_reports(windows, page.parent),
        charted=charted,
        chart=chart,
        scores=ledger.scores(f"1 ORDER BY number DESC LIMIT {CHARTED}"),
        files=ledger.files(latest),
        alerts=ledger.alerts(latest),
        listed=LISTED,
        when=shown_time,
        files_of=files_of,
    )
    page.parent.mkdir(parents=True, exist_ok=True)
    page.write_text(html, encoding="utf-8")


def _reports(newest_first: list[Window], folder: Path) -> dict[int, str]:
    passing = [window.number for window in newest_first if report_name(window) == LATEST][:1]
    names = {window.number: report_name(window) for window in newest_first}
    return {
        number: name
        for number, name in names.items()
        if (name != LATEST or number in passing) and (folder / name).exists()
    }
