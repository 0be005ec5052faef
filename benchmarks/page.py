"""`python -m benchmarks.page RUN.json` puts a run's lines into the table and chart of docs/performance.md."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.lines import Line, cells, number, title
from benchmarks.sides import CHECKOUT

START, END = "<!-- python -m benchmarks.page writes from here -->", "<!-- to here -->"
CHART = "images/performance.png"
COLOURS = {True: "#0072b2", False: "#d55e00"}
COLUMNS = (
    "Comparison",
    "Peer",
    "Ratio",
    "Target",
    "Result",
    "Seconds, ours / peer",
    "GB, ours / peer",
    "Quality, ours / peer",
)


def table(lines: list[Line]) -> str:
    rows = [COLUMNS, ["---"] * len(COLUMNS)]
    rows += [[" ".join(text.get(name, "").split()) for name in COLUMNS] for text in map(cells, lines)]
    return _markdown(rows)


def auc_table(aucs: dict[str, dict[str, float]]) -> str:
    """Each cohort's highest is in bold."""
    sides = list(next(iter(aucs.values())))
    rows = [["Out-of-fold AUC", *sides], ["---"] * (len(sides) + 1)]
    for cohort, found in aucs.items():
        marks = {side: "**" * (found[side] == max(found.values())) for side in sides}
        rows.append([f"`{cohort}`", *(f"{mark}{found[side]:.3f}{mark}" for side, mark in marks.items())])
    return _markdown(rows)


def _markdown(rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def chart(lines: list[Line]) -> Figure:
    """The comparisons of speed, since ratios of AUCs are all near 1. On a log scale, 0 gets no dot."""
    timed = [each for each in reversed(lines) if each["ratio"] is not None and each["name"] != "automl"]
    figure = Figure((10, 1.2 + 0.3 * len(timed)), dpi=110, layout="constrained")
    axes = figure.add_subplot(
        xscale="log", xlabel="The peer's time over ours. A tick is the target; a line is the spread"
    )
    axes.axvline(1, color="0.8", zorder=0)
    for place, each in enumerate(timed):
        colour, (low, high) = COLOURS[each["held"]], each["spread"]
        if each["ratio"]:
            axes.plot([low or each["ratio"], high], [place, place], color=colour)
            axes.plot(each["ratio"], place, "o", color=colour)
        axes.plot(each["target"], place, "|", color="black", markersize=13)
        label = number(each["ratio"]) + ("" if each["held"] else ", missed")
        axes.annotate(
            label, (max(high, each["target"]), place), (8, 0), textcoords="offset points", va="center"
        )
    axes.set_yticks(range(len(timed)), map(title, timed))
    axes.margins(x=0.12)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def write(lines: list[Line], page: Path) -> None:
    before, rest = page.read_text(encoding="utf-8").split(START)
    chart(lines).savefig(page.parent / CHART)
    figures = f"\n\n![Each comparison's ratio beside its target]({CHART})\n\n{table(lines)}\n\n"
    figures += "".join(f"{auc_table(each['aucs'])}\n\n" for each in lines if "aucs" in each)
    page.write_text(before + START + figures + rest[rest.index(END) :], encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.page", description=__doc__)
    parser.add_argument("run", type=Path, help="the output of `python -m benchmarks --json`")
    write(
        list(map(json.loads, parser.parse_args().run.read_text().splitlines())),
        CHECKOUT / "docs" / "performance.md",
    )
