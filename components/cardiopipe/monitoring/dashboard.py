"""Evidently's drift report, with the monitor's own test plugged in."""

import threading
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from evidently import DataDefinition, Dataset, Report
from evidently.legacy.calculations.stattests.registry import StatTest, register_stattest
from evidently.legacy.core import ColumnType
from evidently.legacy.model.widget import BaseWidgetInfo
from evidently.legacy.renderers.html_widgets import CounterData, counter
from evidently.presets import DataDriftPreset

from cardiopipe.core.records import Array
from cardiopipe.monitoring.drift import Monitor, Signal

TEST = "cardiopipe"
# Evidently's registry of tests is global, and ours is bound to one batch at a time.
_REGISTRY = threading.Lock()
# Evidently writes names unescaped into a script element, and Plotly reads tags in them.
# Its tables would show an HTML escape as written, so the brackets become look-alikes.
_NO_TAGS = str.maketrans("<>", "‹›")
_OFFLINE = (
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; script-src 'unsafe-inline'; "
    "style-src 'unsafe-inline'; img-src data: blob:; font-src data:\">"
    '<link rel="icon" href="data:,"><title>Drift report</title>'
)


class _VerdictPreset(DataDriftPreset):
    """Opens with the verdict, where Evidently would ask whether half of the columns drifted."""

    class Config:
        type_alias = "cardiopipe:metric_container:VerdictPreset"

    heading: str = ""
    summary: str = ""

    def render(self, context: Any, child_widgets: Any = None) -> list[BaseWidgetInfo]:
        verdict = counter(counters=[CounterData(label=self.summary, value=self.heading)])
        return [verdict, super().render(context, child_widgets)[-1]]


def write_dashboard(path: Path, name: str, monitor: Monitor, signals: list[Signal]) -> None:
    """One offline page, for a batch that is large enough for a verdict."""
    shown = {_label(signal): signal for signal in signals if _worth_showing(signal)}

    def test(reference: pd.Series, batch: pd.Series, *_: object) -> tuple[float, bool]:
        check = monitor.check(shown[str(batch.name)], reference.to_numpy(), batch.to_numpy())
        return round(check.distance, 3), check.drifted

    definition = DataDefinition(
        numerical_columns=[label for label, signal in shown.items() if not signal.levels],
        categorical_columns=[label for label, signal in shown.items() if signal.levels],
    )
    reference = pd.DataFrame({label: _named(s.reference, s.levels) for label, s in shown.items()})
    batch = pd.DataFrame({label: _named(s.batch, s.levels) for label, s in shown.items()})
    verdict = monitor.verdict(signals)
    words = {"heading": f"{name}: {'drift' if verdict.drift else 'no drift'}", "summary": verdict.describe()}
    preset = _VerdictPreset(method=TEST, threshold=monitor.settings.min_effect, include_tests=False).copy(
        update={field: text.translate(_NO_TAGS) for field, text in words.items()}
    )
    with _REGISTRY, warnings.catch_warnings():
        # Its correlations and histograms divide by zero on a constant column.
        warnings.simplefilter("ignore", RuntimeWarning)
        kinds = [ColumnType.Numerical, ColumnType.Categorical]
        register_stattest(StatTest(TEST, "calibrated; the score is a distance", kinds), test)
        snapshot = Report([preset]).run(
            Dataset.from_pandas(batch, definition), Dataset.from_pandas(reference, definition)
        )
    page = snapshot.get_html_str(as_iframe=False)
    path.write_text(page.replace("<head>", f"<head>{_OFFLINE}", 1), encoding="utf-8")


def _label(signal: Signal) -> str:
    """The suffix also keeps a feature from a name that Evidently reserves, such as `target`."""
    return (
        "predicted risk" if signal.column is None else f"{signal.column}: {signal.aspect}".translate(_NO_TAGS)
    )


def _worth_showing(signal: Signal) -> bool:
    """Evidently refuses an empty column, so only its missingness is shown. A full one has none to show."""
    if signal.aspect == "missingness":
        return bool(signal.reference.any() or signal.batch.any())
    return not (np.isnan(signal.reference).all() or np.isnan(signal.batch).all())


def _named(values: Array, levels: tuple[str, ...]) -> pd.Series:
    column = pd.Series(values)
    return (
        column.map({code: level.translate(_NO_TAGS) for code, level in enumerate(levels)})
        if levels
        else column
    )
