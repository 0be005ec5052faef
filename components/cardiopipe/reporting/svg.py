"""Matplotlib figures as SVG that a page can hold inline."""

import io
import re
import warnings
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

P = ParamSpec("P")

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
GREY = "#8a949f"

_STYLE = {
    # Text stays text: searchable, small, and never read as a formula.
    "svg.fonttype": "none",
    "text.parse_math": False,
    # Without a salt the ids are random, and the same study would give a different file.
    "svg.hashsalt": "cardiopipe",
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "lines.linewidth": 1.3,
}


def inline(draw: Callable[P, Figure]) -> Callable[P, Markup]:
    """Makes a function that draws a figure return it as markup, whatever the user's matplotlibrc says."""

    @wraps(draw)
    def drawn(*args: P.args, **kwargs: P.kwargs) -> Markup:
        text = io.StringIO()
        with style.context(["default", _STYLE]), warnings.catch_warnings():
            # The browser draws the text, with fonts of its own.
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
            draw(*args, **kwargs).savefig(text, format="svg", metadata=metadata)
        svg = text.getvalue()
        # Every figure numbers its groups from 1, and the ids of one page must differ.
        return Markup(re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :]))

    return drawn


def panel(
    x: str, y: str, *, width: float = 4.3, height: float = 3.7, left: float = 0.65
) -> tuple[Figure, Axes]:
    """Sizes are in inches. Margins are fixed, since automatic layout draws every figure twice."""
    figure = Figure(figsize=(width, height))
    figure.subplots_adjust(left / width, 0.5 / height, 1 - 0.15 / width, 1 - 0.15 / height)
    axes = figure.add_subplot()
    axes.set(xlabel=x, ylabel=y)
    return figure, axes


def clipped(text: str, most: int = 26) -> str:
    """Also without control characters, which an SVG file may not hold."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    return text if len(text) <= most else text[: most - 1] + "…"
