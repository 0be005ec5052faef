"""Plots of the body-area network."""

from itertools import cycle

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from cardiopipe.reporting.network import NetworkReport
from cardiopipe.reporting.svg import COLOURS, GREY, inline, panel


@inline
def packet_loss(network: NetworkReport) -> Figure:
    figure, axes = panel("Readings lost", "ROC AUC, out of fold", width=6.5, left=0.8)
    curve = network.losses.curve
    lost, (auc, low, high) = [each.lost for each in curve], np.array([each.auc for each in curve]).T
    axes.fill_between(lost, low, high, color=GREY, alpha=0.2, linewidth=0)
    axes.plot(lost, auc, ".-", color=GREY, label="Readings lost at random")
    for (plan, title), colour, marker in zip(network.plans.items(), COLOURS, "o+xD", strict=False):
        point = network.losses.plans[plan]
        axes.plot(point.lost, point.auc.value, marker, color=colour, markersize=8, label=title, clip_on=False)
    bottom, top = axes.get_ylim()
    axes.set_ylim(bottom - 0.25 * (top - bottom), min(top, 1.005))
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.legend(loc="lower left", ncols=2)
    return figure


@inline
def convergence(network: NetworkReport) -> Figure:
    figure, axes = panel("Evaluation", "Best objective so far", width=6.5, left=0.8)
    found = network.transmission
    for (name, best), colour in zip(found.convergence.items(), cycle(COLOURS)):
        width = 2.4 if name == network.settings.selection.sampler else 1.2
        steps = np.arange(len(best) + 1)
        axes.step(steps, np.append(best[0], best), where="pre", color=colour, linewidth=width, label=name)
    axes.axhline(found.objective["random"], linestyle=":", color=GREY, label="Mean of random choices")
    axes.axhline(found.objective["assignment"], color=GREY, label=network.plans["assignment"])
    axes.axhline(found.objective["selected"], linestyle="--", color="black", label=network.plans["selected"])
    axes.set_ylim(0, 1.35 * axes.get_ylim()[1])
    axes.legend(loc="upper right", ncols=3)
    return figure
