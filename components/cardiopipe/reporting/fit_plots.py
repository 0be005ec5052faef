"""Plots of how a model was searched for and fitted."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cardiopipe.core.evidence import LearningCurve, Memberships, Search
from cardiopipe.reporting.svg import COLOURS, GREY, clipped, inline, panel

MOST_INPUTS = 24
_ACROSS = 4


@inline
def search_history(searches: Sequence[Search]) -> Figure:
    """One network's searches: the best loss so far in each fold, and each trial for the final model."""
    figure, axes = panel("Trial", "Inner-validation loss", height=3, left=0.8)
    legend = {}
    for search in searches:
        losses = np.where(np.isfinite(search.losses), search.losses, np.nan)
        trials, best = np.arange(1, len(losses) + 1), np.fmin.accumulate(losses)
        if search.fold is None:
            (legend["Final model, best so far"],) = axes.step(
                trials, best, where="post", color=COLOURS[0], linewidth=2.2, zorder=3
            )
            (legend["Its trials"],) = axes.plot(trials, losses, ".", color=COLOURS[0], alpha=0.45)
        else:
            (legend["Outer folds, best so far"],) = axes.step(trials, best, where="post", color=GREY)
    low, high = axes.get_ylim()
    axes.set_ylim(low, high + 0.3 * (high - low))
    axes.legend(legend.values(), legend, loc="upper right")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    return figure


@inline
def learning_curve(curve: LearningCurve) -> Figure:
    figure, axes = panel("Epoch", "Log-loss", height=3, left=0.8)
    lines = {"Training rows": curve.training, "Validation rows (early stopping)": curve.stopping}
    for (label, losses), colour in zip(lines.items(), COLOURS, strict=False):
        axes.plot(np.arange(1, len(losses) + 1), losses, ".-", markersize=3, color=colour, label=label)
    axes.legend(loc="upper right")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    return figure


@inline
def membership_functions(memberships: Memberships) -> Figure:
    """μ(x) = exp(−(x − c)² / 2σ²), for the first MOST_INPUTS inputs."""
    inputs = memberships.inputs[:MOST_INPUTS]
    centres, widths = memberships.centres[: len(inputs)], np.abs(memberships.widths[: len(inputs)])
    down = -(-len(inputs) // _ACROSS)
    height = 1.45 * down + 0.2
    figure = Figure(figsize=(9, height))
    figure.subplots_adjust(0.05, 0.3 / height, 0.99, 1 - 0.3 / height, wspace=0.12, hspace=0.6)
    for index, (name, centre, width) in enumerate(zip(inputs, centres, widths, strict=True)):
        axes = figure.add_subplot(down, _ACROSS, index + 1)
        x = np.linspace((centre - 2.5 * width).min(), (centre + 2.5 * width).max(), 120)
        axes.set_prop_cycle(color=COLOURS)
        axes.plot(x, np.exp(-0.5 * ((x[:, None] - centre) / width) ** 2))
        axes.set(title=clipped(name), ylim=(0, 1.05), yticks=() if index % _ACROSS else (0, 1))
        axes.xaxis.set_major_locator(MaxNLocator(3))
    return figure
