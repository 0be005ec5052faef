"""What a comparison is handed, and the lines that it gives back."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.sides import Found, SideError

Line = dict[str, Any]


@dataclass(frozen=True)
class Run:
    # Scratch space, shared by the comparisons of one run.
    folder: Path
    full: bool = False
    # In place of each comparison's own number.
    most_repeats: int | None = None

    def repeats(self, usual: int) -> int:
        return self.most_repeats or (max(5, usual) if self.full else usual)


def line(peer: str, target: float, ratios: Any, ours: Found, theirs: Found, **more: Any) -> Line:
    ratio = float(np.median(ratios))
    sides = {"ours": ours, "peer": theirs}
    return {
        "peer": peer,
        "ratio": ratio,
        "target": target,
        "held": ratio >= target,
        "spread": [float(np.min(ratios)), float(np.max(ratios))],
        "repeats": int(np.size(ratios)),
        "seconds": {name: float(np.median(side["seconds"])) for name, side in sides.items()},
        "gigabytes": {name: side["gigabytes"] for name, side in sides.items()},
        "quality": {
            figure: {name: float(np.mean(side["quality"][figure])) for name, side in sides.items()}
            for figure in ours.get("quality", ())
        },
    } | more


def not_run(error: SideError) -> Line:
    return dict.fromkeys(("peer", "ratio", "target", "held")) | {"note": str(error)}


def speed(peer: str, target: float, ours: Found, theirs: Found, **more: Any) -> Line:
    """The peer's time over ours, repeat by repeat."""
    return line(peer, target, np.divide(theirs["seconds"], ours["seconds"]), ours, theirs, **more)


def provided(found: Line, condition: bool, otherwise: str) -> Line:
    """Speed counts for nothing without the quality that goes with it, so the ratio is then 0."""
    if condition:
        return found
    return found | {
        "ratio": 0.0,
        "held": False,
        "note": f"{otherwise}; the ratio of times is {found['ratio']:.3g}",
    }


def no_higher(found: Line, figure: str, tolerance: float = 0.0) -> Line:
    values = found["quality"][figure]
    return provided(found, values["ours"] <= values["peer"] * (1 + tolerance), f"Our {figure} is higher")


def title(found: Line) -> str:
    return f"{found['name']} ({found['case']})" if "case" in found else found["name"]


def verdict(found: Line) -> str:
    return {True: "held", False: "missed", None: "not run"}[found["held"]]


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.4g}" if 0.9 < value < 1.1 else f"{value:.3g}"


def cells(found: Line) -> dict[str, str]:
    """A line as text, by column."""
    start = {"Comparison": title(found), "Result": verdict(found)}
    if found["ratio"] is None:
        return start | {"Quality, ours / peer": found["note"]}

    def both(values: dict[str, float], form: str = ".3g") -> str:
        return f"{values['ours']:{form}} / {values['peer']:{form}}"

    spread = " to ".join(map(number, found["spread"]))
    quality = [
        f"{name} {both(values, '.4g' if values['ours'] < 1000 else ',.0f')}"
        for name, values in found["quality"].items()
    ]
    return start | {
        "Peer": found["peer"],
        "Ratio": number(found["ratio"]) + (f" ({spread})" if found["repeats"] > 1 else ""),
        "Target": f"{found['target']:.3g}",
        "Seconds, ours / peer": both(found["seconds"]),
        "GB, ours / peer": both(found["gigabytes"], ".1f"),
        "Quality, ours / peer": "; ".join(quality + ([found["note"]] if "note" in found else [])),
    }
