"""The map between Optuna's parameters and the optimizers' working box."""

import math
from collections.abc import Mapping
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from cardiopipe.samplers.swarm import HIGH, LOW, WIDTH, Vector


class Scale:
    """A distribution laid along a line: in log space if it asks, with a bin for each step or category."""

    def __init__(self, distribution: BaseDistribution) -> None:
        self.distribution = distribution
        self.first: float
        self.last: float
        self.step: float | None
        if isinstance(distribution, CategoricalDistribution):
            self.first, self.last, self.step, self.log = 0, len(distribution.choices) - 1, 1, False
        else:
            assert isinstance(distribution, FloatDistribution | IntDistribution)
            self.first, self.last = distribution.low, distribution.high
            self.step, self.log = distribution.step, distribution.log
        margin = (self.step or 0) / 2
        self.low, self.high = self._warp(self.first - margin), self._warp(self.last + margin)

    def value(self, place: float) -> Any:
        """The parameter's value at a place on the line."""
        number = math.exp(place) if self.log else place
        if self.step:
            number = self.first + round((number - self.first) / self.step) * self.step
        return self.distribution.to_external_repr(float(min(max(number, self.first), self.last)))

    def place(self, value: Any) -> float:
        """Where a value lies. An enqueued one may be out of range, and is put at the nearest end."""
        return self._warp(min(max(self.distribution.to_internal_repr(value), self.first), self.last))

    def _warp(self, number: float) -> float:
        return math.log(number) if self.log else number


def _between(low: float, high: float, share: float) -> float:
    return min(max((1 - share) * low + share * high, low), high)


class Space:
    """One coordinate for each parameter seen so far, spanning every range that it has had."""

    def __init__(self) -> None:
        self._spans: dict[tuple[str, bool], tuple[float, float]] = {}
        self._columns: dict[tuple[str, bool], int] = {}
        self._scales: dict[str, Scale] = {}

    def __len__(self) -> int:
        return len(self._spans)

    def include(self, distributions: Mapping[str, BaseDistribution]) -> bool:
        """Make room for these parameters, and say whether the space had to grow."""
        grown = False
        for name, distribution in distributions.items():
            scale = self._scale(name, distribution)
            known = self._spans.get((name, scale.log))
            low, high = known or (scale.low, scale.high)
            span = min(low, scale.low), max(high, scale.high)
            if span != known and not distribution.single():
                self._spans[name, scale.log] = span
                grown = True
        if grown:
            # Sorted, so that the order in which parameters were met does not matter.
            self._columns = {key: column for column, key in enumerate(sorted(self._spans))}
        return grown

    def decode(self, position: Vector, name: str, distribution: BaseDistribution) -> tuple[bool, Any]:
        """Whether the position holds a value within this distribution, and that value."""
        scale = self._scale(name, distribution)
        column = self._columns.get((name, scale.log))
        if column is None:
            return False, None
        place = _between(*self._spans[name, scale.log], (position.item(column) - LOW) / WIDTH)
        return scale.low <= place <= scale.high, scale.value(place)

    def draw(self, name: str, distribution: BaseDistribution, share: float) -> Any:
        """The value that lies a given share of the way along the distribution."""
        scale = self._scale(name, distribution)
        return scale.value(_between(scale.low, scale.high, share))

    def encode(
        self, proposal: Vector, params: Mapping[str, Any], distributions: Mapping[str, BaseDistribution]
    ) -> Vector:
        """The position that a trial really tried.

        It keeps the proposal's coordinate for an unused parameter, and its place within a bin.
        """
        position = proposal.copy()
        for name, value in params.items():
            scale = self._scale(name, distributions[name])
            column = self._columns.get((name, scale.log))
            if column is not None and self.decode(proposal, name, scale.distribution) != (True, value):
                low, high = self._spans[name, scale.log]
                # Halved, so that a range as wide as the floats does not overflow.
                share = (scale.place(value) / 2 - low / 2) / (high / 2 - low / 2)
                position[column] = _between(LOW, HIGH, share)
        return position

    def _scale(self, name: str, distribution: BaseDistribution) -> Scale:
        scale = self._scales.get(name)
        if scale is None or not (scale.distribution is distribution or scale.distribution == distribution):
            scale = self._scales[name] = Scale(distribution)
        return scale
