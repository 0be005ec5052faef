"""What a replication finds. Every figure is a percentage."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cardiopipe.core.records import Array

# A claim counts as reached by a figure that comes within this many points of it.
TOLERANCE = 1.0


@dataclass(frozen=True)
class Figure:
    """A mean with its range over random splits or, for an honest score, with its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def over(cls, shares: Sequence[float]) -> Self:
        return cls(100 * float(np.mean(shares)), 100 * min(shares), 100 * max(shares))

    @classmethod
    def of_hits(cls, splits: Sequence[Array]) -> Self:
        """Accuracy. A few splits understate how far one can land, so the range is at least the binomial's."""
        seen = cls.over([float(hits.mean()) for hits in splits])
        reach = 1.96 * float(
            np.sqrt(seen.value * (100 - seen.value) / np.mean([len(hits) for hits in splits]))
        )
        return cls(
            seen.value,
            max(0, min(seen.low, seen.value - reach)),
            min(100, max(seen.high, seen.value + reach)),
        )

    def __str__(self) -> str:
        spread = f" ({self.low:.1f} to {self.high:.1f})" if self.low < self.high else ""
        return f"{self.value:.1f}{spread}"


@dataclass(frozen=True)
class Claim:
    name: str
    reported: float
    protocol: Figure | None
    honest: Figure | None
    lower_is_better: bool = False

    @property
    def verdict(self) -> str:
        if self._reached_by(self.honest):
            return "holds"
        if self.protocol is None:
            return "not run"
        if not self._reached_by(self.protocol):
            return "not reproduced"
        return "only by the protocol" if self.honest else "by the protocol; no honest run"

    def _reached_by(self, figure: Figure | None) -> bool:
        if figure is None:
            return False
        shortfall = figure.low - self.reported if self.lower_is_better else self.reported - figure.high
        return shortfall <= TOLERANCE


@dataclass(frozen=True)
class Ladder:
    """From the paper's protocol to the honest one, with one change on each rung."""

    title: str
    rungs: list[tuple[str, Figure]]

    def rows(self) -> list[tuple[str, Figure, str]]:
        values = [figure.value for _, figure in self.rungs]
        changes = ["", *(f"{change:+z.1f}" for change in np.diff(values))]
        return [(*rung, change) for rung, change in zip(self.rungs, changes, strict=True)]


@dataclass(frozen=True)
class Replication:
    recipe: str
    citation: str
    claims: list[Claim]
    ladders: list[Ladder]
    remarks: list[str]

    @property
    def unreproduced(self) -> list[str]:
        return [claim.name for claim in self.claims if claim.verdict == "not reproduced"]
