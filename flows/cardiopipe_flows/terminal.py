"""What the commands show: progress on standard error, results on standard output."""

import logging
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TimeElapsedColumn
from rich.table import Table

if TYPE_CHECKING:
    from cardiopipe_flows.results import Result


@contextmanager
def progress() -> Iterator[None]:
    """Show the `cardiopipe` logger line by line and, on a terminal, a bar beneath it."""
    console = _console(stderr=True)
    columns = SpinnerColumn(), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    bar = Progress(
        *columns, console=console, transient=True, redirect_stdout=False, disable=not sys.stderr.isatty()
    )
    steps = bar.add_task("", total=None)

    class Lines(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            console.print(record.getMessage(), soft_wrap=True)
            if counts := getattr(record, "progress", None):
                bar.update(steps, completed=counts[0], total=counts[1])

    log, handler = logging.getLogger("cardiopipe"), Lines()
    log.setLevel(logging.INFO)
    log.propagate = False
    log.addHandler(handler)
    try:
        with bar:
            yield
    finally:
        log.removeHandler(handler)


def show_results(results: Sequence["Result"]) -> None:
    headings = "Study", "Patients", "AUC", "95%\ninterval", "Accuracy", "Brier"
    others = "Network\nAUC", "Logistic\nAUC", "Boosted\nAUC"
    # With no padding, it fits 80 columns.
    show_table((*headings, *others), map(_scores, results), padding=0)
    for result in results:
        print(f"\n{result.outcome} {result.receipt['reason']}")
        print(f"  Report: {shown_path(result.reports / 'report.html')}")
        if result.verdicts:
            drifted = [verdict["file"] for verdict in result.verdicts if verdict["drift"]]
            found = f"found in {', '.join(drifted)}" if drifted else "none found"
            print(f"  Drift:  {shown_path(result.reports / 'drift')} ({found})")


def shown_path(path: Path) -> str:
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)


def _scores(result: "Result") -> list[str]:
    metrics = result.metrics
    auc = f"{metrics['roc_auc']:.3f}", f"{metrics['roc_auc_low']:.3f}-{metrics['roc_auc_high']:.3f}"
    others = "accuracy", "brier", "network_roc_auc", "logistic_roc_auc", "boosted_roc_auc"
    return [result.study, f"{metrics['patients']:,.0f}", *auc, *(f"{metrics[name]:.3f}" for name in others)]


def show_table(headings: Sequence[str], rows: Iterable[Sequence[str]], padding: int = 1) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, padding))
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*row)
    console = _console(stderr=False)
    if not console.is_terminal:
        console.width = 10_000
    console.print(table)


def _console(stderr: bool) -> Console:
    """Users' names and values are printed as they are, never read as Rich's markup."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)
