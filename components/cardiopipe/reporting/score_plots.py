"""Plots of how well risks match outcomes. The first model or cohort given is drawn on top."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cardiopipe.core.evidence import Predictions
from cardiopipe.core.records import Array
from cardiopipe.evaluation import curves
from cardiopipe.evaluation.decisions import Decision
from cardiopipe.evaluation.intervals import Estimate
from cardiopipe.reporting.names import MODELS, OURS, threshold
from cardiopipe.reporting.svg import COLOURS, GREY, clipped, inline, panel

# Labels and risks, by the name to show.
Risks = Mapping[str, tuple[Array, Array]]
Corner = Literal["lower left", "lower right", "center left", "upper right"]


def _unit_square(x: str, y: str, reference: tuple[float, float]) -> tuple[Figure, Axes]:
    figure, axes = panel(x, y)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    axes.plot((0, 1), reference, color=GREY, linestyle=":", linewidth=1)
    return figure, axes


def _lines(axes: Axes, points: Mapping[str, tuple[Array, Array]], legend: Corner, drawstyle: str) -> None:
    lines = [
        axes.plot(x, y, color=colour, drawstyle=drawstyle)[0]
        for (x, y), colour in zip(points.values(), cycle(COLOURS))
    ]
    lines[0].set(linewidth=2.2, zorder=3)
    axes.legend(lines, map(clipped, points), loc=legend)


@inline
def roc(risks: Risks) -> Figure:
    figure, axes = _unit_square("False positive rate (1 − specificity)", "Sensitivity", (0, 1))
    found = {name: curves.roc(*pair) for name, pair in risks.items()}
    points = {name: (curve["false_positive_rate"], curve["sensitivity"]) for name, curve in found.items()}
    _lines(axes, points, "lower right", "default")
    return figure


@inline
def precision_recall(risks: Risks, prevalence: float) -> Figure:
    figure, axes = _unit_square("Recall (sensitivity)", "Precision", (prevalence, prevalence))
    found = {name: curves.precision_recall(*pair) for name, pair in risks.items()}
    # Steps from a recall of 0, so that the area under the line is the average precision.
    points = {
        name: (np.append(0, curve["recall"]), np.append(curve["precision"][0], curve["precision"]))
        for name, curve in found.items()
    }
    # Curves that stay high would run through a legend at the top.
    high = any((precision[recall > 0.5] > 0.75).any() for recall, precision in points.values())
    _lines(
        axes,
        points,
        "lower left" if prevalence > 0.25 else "center left" if high else "upper right",
        "steps-pre",
    )
    return figure


@inline
def calibration(cohorts: Iterable[Predictions]) -> Figure:
    figure, axes = _unit_square("Predicted risk", "Observed share with the outcome", (0, 1))
    top = 0.0
    for cohort, colour in zip(cohorts, cycle(COLOURS)):
        bins = curves.calibration(cohort.labels, cohort.risk, cohort.groups)
        axes.vlines(bins["predicted"], bins["low"], bins["high"], color=colour, alpha=0.45, linewidth=1)
        axes.plot(bins["predicted"], bins["observed"], color=colour, marker="o", markersize=4)
        top = max(top, bins["high"].max(), bins["predicted"].max())
    if top < 0.5:
        # A rare outcome would otherwise sit in one corner.
        axes.set(xlim=(-0.02 * top, 1.1 * top), ylim=(-0.02 * top, 1.1 * top))
    return figure


@inline
def confusion(counts: Mapping[str, int]) -> Figure:
    figure, axes = panel("Predicted", "Observed")
    rows = (
        (("tp", "true positives"), ("fn", "false negatives")),
        (("fp", "false positives"), ("tn", "true negatives")),
    )
    cells = np.array([[counts[cell] for cell, _ in row] for row in rows])
    shares = cells / np.maximum(cells.sum(axis=1, keepdims=True), 1)
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white", linewidth=2)
    for (y, x), share in np.ndenumerate(shares):
        colour = "white" if share > 0.6 else "black"
        axes.text(x + 0.5, y + 0.47, f"{cells[y, x]:,}", ha="center", color=colour, size=16)
        axes.text(x + 0.5, y + 0.64, f"{rows[y][x][1]}, {share:.0%}", ha="center", color=colour, size=8.5)
    axes.set_xticks((0.5, 1.5), ("Outcome", "No outcome"))
    axes.set_yticks((0.5, 1.5), ("Outcome", "No outcome"), rotation=90, va="center")
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure


@inline
def decision_curve(decisions: Sequence[Decision]) -> Figure:
    figure, axes = panel("Threshold", "Net benefit", width=7, height=3.4, left=0.75)
    x = [each.threshold for each in decisions]
    values, lows, highs = np.array([each.benefit for each in decisions]).T
    axes.fill_between(x, lows, highs, color=COLOURS[0], alpha=0.15, linewidth=0)
    axes.plot(x, values, color=COLOURS[0], linewidth=2.2, zorder=3, label=OURS)
    if logistic := [each.logistic_benefit.value for each in decisions if each.logistic_benefit]:
        axes.plot(x, logistic, color=COLOURS[1], label=MODELS["logistic"])
    axes.plot(
        x, [each.flag_all_benefit.value for each in decisions], "--", color="black", label="Flag everyone"
    )
    axes.axhline(0, color=GREY, linestyle=":", label="Flag no one")
    top = 1.1 * max(highs.max(), decisions[0].flag_all_benefit.value, 0.001)
    axes.set(xlim=(0, x[-1]), ylim=(-0.15 * top, top))
    axes.xaxis.set_major_formatter(lambda risk, _: threshold(risk))
    if highs[2 * len(highs) // 3 :].max() > 0.7 * top:
        axes.legend(loc="lower center", bbox_to_anchor=(0.55, 0.14), ncols=2)
    else:
        axes.legend(loc="upper right")
    return figure


@inline
def forest(rows: Sequence[tuple[str, Estimate]], label: str, reference: float = 0) -> Figure:
    figure, axes = panel(label, "", width=7, height=0.8 + 0.3 * len(rows), left=2.6)
    axes.axvline(reference, color=GREY, linestyle=":", linewidth=1)
    values, lows, highs = np.array([estimate for _, estimate in rows]).T
    axes.hlines(range(len(rows)), lows, highs, color=COLOURS[0])
    axes.plot(values, range(len(rows)), "o", color=COLOURS[0], markersize=5)
    axes.set_yticks(range(len(rows)), [clipped(name, 38) for name, _ in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.locator_params(axis="x", nbins=6)
    return figure
