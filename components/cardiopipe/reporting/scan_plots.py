"""Pictures of scans, and of how well their EF was measured."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cardiopipe.core.records import Array
from cardiopipe.core.scans import CAVITY, PHASES, VIEWS
from cardiopipe.imaging.agreement import LIMITS
from cardiopipe.imaging.evidence import Scored
from cardiopipe.imaging.noise import NoiseGains
from cardiopipe.reporting.svg import COLOURS, GREY, inline, panel

TILE, TITLE = 2.2, 0.26
# Bright enough to stand out from grey tissue.
DRAWN, FOUND = "#56b4e9", "#ffb000"


def _tiles(images: Sequence[tuple[str, Array]], columns: int) -> tuple[Figure, list[Axes]]:
    rows = -(-len(images) // columns)
    figure, tiles = Figure(figsize=(columns * TILE, rows * (TILE + TITLE))), []
    for place, (title, image) in enumerate(images):
        row, column = divmod(place, columns)
        height = TILE / (TILE + TITLE) / rows
        axes = figure.add_axes((column / columns, 1 - (row + 1) / rows, 0.97 / columns, 0.97 * height))
        axes.imshow(image, cmap="gray", vmin=0, vmax=1, interpolation="none")
        axes.set_title(title, pad=4)
        axes.set_axis_off()
        tiles.append(axes)
    return figure, tiles


@inline
def frames(images: Mapping[str, Array]) -> Figure:
    return _tiles(list(images.items()), 4)[0]


@inline
def outlines(scored: Scored, patient: int) -> Figure:
    places = [
        (view, phase)
        for view in np.flatnonzero(scored.scans.present[patient]).tolist()
        for phase in range(len(PHASES))
    ]

    def title(view: int, phase: int) -> str:
        dice = scored.dice[patient, view, phase]
        return f"{VIEWS[view]} {PHASES[phase]}" + ("" if np.isnan(dice) else f", Dice {dice:.3f}")

    figure, tiles = _tiles(
        [(title(*place), scored.scans.frames[patient][place] / 255) for place in places], 4
    )
    for axes, place in zip(tiles, places, strict=True):
        for cavity, colour in (
            (scored.scans.masks[patient][place] == CAVITY, DRAWN),
            (scored.found.cavities[patient][place], FOUND),
        ):
            if cavity.any():
                axes.contour(cavity, [0.5], colors=colour, linewidths=1)
    return figure


@inline
def bland_altman(found: Array, reference: Array) -> Figure:
    figure, axes = panel("Mean of the two EFs (%)", "Predicted less reference EF (points)")
    error = found - reference
    axes.plot((found + reference) / 2, error, "o", color=COLOURS[0], markersize=4, alpha=0.7)
    for name, deviations, style in (
        ("+1.96 SD", LIMITS, "--"),
        ("mean", 0, "-"),
        ("−1.96 SD", -LIMITS, "--"),
    ):
        level = error.mean() + deviations * error.std()
        axes.axhline(level, color=GREY, linestyle=style, linewidth=1)
        text = f"{name}: {level:+z.1f}".replace("-", "−")
        axes.text(1, level, text, transform=axes.get_yaxis_transform(), ha="right", va="bottom", size=8)
    axes.margins(0.15, 0.1)
    return figure


@inline
def scatter(found: Array, reference: Array) -> Figure:
    figure, axes = panel("Reference EF (%)", "Predicted EF (%)")
    ends = min(found.min(), reference.min()) - 3, max(found.max(), reference.max()) + 3
    axes.plot(ends, ends, color=GREY, linestyle=":", linewidth=1)
    axes.plot(reference, found, "o", color=COLOURS[0], markersize=4, alpha=0.7)
    return figure


@inline
def noise_gains(found: NoiseGains) -> Figure:
    figure = Figure(figsize=(8.8, 3))
    figure.subplots_adjust(0.07, 0.16, 0.86, 0.9, 0.12)
    panels = figure.subplots(1, len(found.noises), sharey=True)
    for axes, noise, gains in zip(panels, found.noises, found.gains.swapaxes(0, 1), strict=True):
        for name, gain, colour in zip(found.filters, gains, COLOURS, strict=False):
            axes.plot(found.levels, gain, color=colour, marker="o", markersize=3, label=name.title())
        axes.set(title=noise.capitalize(), xlabel="Level of noise")
    panels[0].set_ylabel("Gain in PSNR (dB)")
    panels[-1].legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return figure
