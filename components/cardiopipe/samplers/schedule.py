"""τ, which takes every optimizer from exploring (0) to refining (1)."""

# A wave that finds no new best leaves this share of the distance to τ = 1.
COOLING = 0.93
# Below this the steps are too small to matter, and the search widens again from its best point.
COLDEST = 0.01


class Schedule:
    """Follows the search's own progress, so that it needs no budget.

    The papers use the share of the budget spent. That narrows the search on time whether or not it has
    arrived, which strands a swarm that is still travelling. Here only a fruitless wave narrows it.
    """

    def __init__(self, budget: int | None, *, published: bool) -> None:
        self._budget, self._published = budget, published
        self._heat = 1.0
        self._improved: list[bool] = []

    def record(self, improved: bool) -> None:
        """Note whether one result was a new best."""
        self._improved.append(improved)

    def next_wave(self, spent: int) -> float:
        """τ for the wave that follows `spent` evaluations."""
        if self._improved and not any(self._improved):
            self._heat = self._heat * COOLING if self._heat > COLDEST else 1.0
        self._improved.clear()
        if self._budget is None or spent >= self._budget:
            return 1 - self._heat
        share = spent / self._budget
        # The fourth power leaves most of the run alone, and spends its end on refining.
        return share if self._published else 1 - self._heat * (1 - share**4)
