"""What the optimizers share: the population, the schedule, the moving origin, and ask and tell."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from numbers import Integral
from typing import ClassVar, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cardiopipe.core.errors import UserError, unknown
from cardiopipe.samplers.schedule import Schedule

Vector = NDArray[np.float64]
Mode = Literal["unbiased", "faithful"]

# The equations run in this box, which is mapped linearly to the caller's.
LOW, HIGH = -10.0, 10.0
WIDTH = HIGH - LOW

SMALLEST_POPULATION = 4
# Values are held within this, so that sums and differences of them stay finite.
HUGE = 1e300


class SamplerError(UserError, ValueError):
    """A misuse of a sampler. Optuna expects a ValueError."""


def check_settings(seed: int | None, budget: int | None, population: int, mode: str) -> None:
    """Refuse settings that no optimizer can run with."""
    if mode not in get_args(Mode):
        raise SamplerError(unknown("mode", str(mode), get_args(Mode)))
    for name, value, least in (
        ("seed", 0 if seed is None else seed, 0),
        ("budget", 1 if budget is None else budget, 1),
        ("population", population, SMALLEST_POPULATION),
    ):
        if not isinstance(value, Integral) or value < least:
            raise SamplerError(f"{name} must be a whole number of at least {least}, but got {value!r}.")


@dataclass
class Move:
    """A point for one agent to try, in the working box."""

    agent: int
    position: Vector
    accept: Literal["always", "better", "no worse"] = "always"


class Swarm(ABC):
    """Minimises over the box [lower, upper]: `ask` for a wave of points, then `tell` their values.

    A subclass writes `move`. Its equations call the agent x, the best point so far b, and a fresh
    uniform number r. Every move of a wave sees the same population.
    """

    name: ClassVar[str]
    # The first spread of the unbiased origin, as a share of the box's width.
    noise: ClassVar[float] = 0.1

    def __init__(
        self,
        lower: ArrayLike,
        upper: ArrayLike,
        *,
        seed: int | None = None,
        budget: int | None = None,
        population: int = 10,
        mode: Mode = "unbiased",
    ) -> None:
        check_settings(seed, budget, population, mode)
        self.lower, self.upper = np.asarray(lower, dtype=float), np.asarray(upper, dtype=float)
        if not (
            self.lower.ndim == 1
            and self.lower.size
            and self.lower.shape == self.upper.shape
            and np.isfinite([self.lower, self.upper]).all()
            and (self.lower <= self.upper).all()
        ):
            raise SamplerError("lower and upper must each list one finite bound per coordinate, lower first.")
        self.dimension, self.population = self.lower.size, int(population)
        self.unbiased = mode == "unbiased"
        self.rng = np.random.default_rng(seed)
        self.positions = np.zeros((population, self.dimension))
        self.values = np.full(population, np.inf)
        self.best: Vector = np.zeros(self.dimension)
        self.best_value = math.inf
        self.spent = 0
        self.waves = 0
        self.tau = 0.0
        self._schedule = Schedule(budget, published=not self.unbiased)
        self._seen_values: set[float] = set()
        self._on_plateau: set[int] = set()
        self._asked: list[Move] = []
        self.start()

    def ask(self) -> Vector:
        """The next wave, one point a row. Until it is told, the same wave again."""
        self._asked = self._asked or self.propose()
        return self._to_box(np.array([move.position for move in self._asked]))

    def tell(self, values: ArrayLike) -> None:
        """Take one value per point of the wave; NaN marks a failure."""
        told = np.asarray(values, dtype=float)
        if told.shape != (len(self._asked),):
            raise SamplerError(
                f"tell needs one value for each of the {len(self._asked)} points from ask, "
                f"but got shape {told.shape}."
            )
        for move, value in zip(self._asked, told.tolist(), strict=True):
            self.record(move, value)
        self._asked = []

    @property
    def best_point(self) -> Vector:
        """Where `best_value` was found, in the caller's box."""
        if self.best_value == math.inf:
            raise SamplerError("There is no best point yet: tell at least one finite value first.")
        return self._to_box(self.best)

    def propose(self) -> list[Move]:
        """The next wave in the working box, whether or not all earlier results are in."""
        self.tau = self._schedule.next_wave(self.spent)
        if self.best_value == math.inf:
            moves = [Move(agent, self.anywhere()) for agent in range(self.population)]
            # An agent whose first point fails still needs a place to move from.
            self.positions = np.array([move.position for move in moves])
        else:
            self.waves += 1
            moves = self.wave()
        for move in moves:
            move.position = move.position.clip(LOW, HIGH)
            if move.agent in self._on_plateau:
                self._leave_plateau(move)
        self.spent += len(moves)
        return moves

    def record(self, move: Move, value: float) -> None:
        """Take the result of one move. An agent never moves to a point that failed."""
        value = max(-HUGE, min(value, HUGE)) if value < math.inf else math.inf
        held = self.values[move.agent]
        accepted = value < math.inf and (
            move.accept == "always" or value < held or (move.accept == "no worse" and value == held)
        )
        if accepted:
            self.positions[move.agent], self.values[move.agent] = move.position, value
        if self.unbiased and value < math.inf:
            if value in self._seen_values:
                self._on_plateau.add(move.agent)
            self._seen_values.add(value)
        if self.waves:
            self._schedule.record(value < self.best_value)
        if value < self.best_value:
            self.best, self.best_value = move.position, value
        self.observe(move, value, accepted)

    def start(self) -> None:  # noqa: B027
        """Set up whatever the optimizer keeps besides the population."""

    def wave(self) -> list[Move]:
        """One move for every agent."""
        return [self.move(agent) for agent in range(self.population)]

    @abstractmethod
    def move(self, agent: int) -> Move:
        """The optimizer's update equations."""

    def observe(self, move: Move, value: float, accepted: bool) -> None:  # noqa: B027
        """Update whatever `start` set up. A failure has the value +inf."""

    def origin(self) -> Vector:
        """The point o that one move measures positions from.

        The published equations scale positions, which draws them to zero. The unbiased mode puts
        zero near the best point instead; without the noise, the swarm would collapse onto it.
        """
        if not self.unbiased:
            return np.zeros(self.dimension)
        spread = self.noise * WIDTH * (1 - self.tau) ** 2
        return self.best + spread * self.rng.standard_normal(self.dimension)

    def r(self) -> float:
        return self.rng.random()

    def rs(self) -> Vector:
        """One r for each coordinate."""
        return self.rng.random(self.dimension)

    def sign(self) -> float:
        return 1.0 if self.r() < 0.5 else -1.0

    def signs(self) -> Vector:
        return np.where(self.rs() < 0.5, 1.0, -1.0)

    def anywhere(self) -> Vector:
        return LOW + WIDTH * self.rs()

    def levy(self) -> Vector:
        """Mantegna's Lévy step with exponent 1.5."""
        u, v = self.rng.standard_normal(self.dimension), self.rng.standard_normal(self.dimension)
        return 0.6966 * u / np.abs(v) ** (2 / 3)

    def _leave_plateau(self, move: Move) -> None:
        """Redraw a fifth of the coordinates, or about three of many, after a value that was seen before.

        On feature masks and categories, small steps change nothing. Without this, a swarm spends its
        budget on the same few masks and loses to random search.
        """
        self._on_plateau.remove(move.agent)
        redrawn = self.rs() < min(0.2, 3 / self.dimension)
        move.position = np.where(redrawn, self.anywhere(), move.position)

    def _to_box(self, positions: Vector) -> Vector:
        share = (positions - LOW) / WIDTH
        return ((1 - share) * self.lower + share * self.upper).clip(self.lower, self.upper)
