"""Conditional GANs for many training sets, trained as one stack.

The `paper` style is Sarra et al.'s: small networks, and sigmoid outputs on min-max scaled numbers. The
`tabular` style draws categories with Gumbel-softmax, works on ranks, and also matches the real rows'
second moments, which keeps it from collapsing and lets it settle within a few hundred steps.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from math import ceil
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import elu, leaky_relu, softplus

from cardiopipe.augment.codec import Codec, Scale
from cardiopipe.core.cohort import Cohort
from cardiopipe.core.recipe import GanSettings
from cardiopipe.core.records import Array
from cardiopipe.features.menus import MOST_REAL
from cardiopipe.models.architectures import padded
from cardiopipe.models.executors import map_stacks
from cardiopipe.models.flat import Layout, StackedOptimizer, initial_weights
from cardiopipe.models.layers import Slot, Weights, linear, linear_slots
from cardiopipe.models.lightning_loop import (
    RowStream,
    StackModule,
    gather,
    minibatches,
    stacked_table,
)

STEPS_PER_EPOCH = 50
STACK_SIZE = 8


class Style(NamedTuple):
    scale: Scale
    noise: int
    generator: tuple[int, ...]
    discriminator: tuple[int, ...]
    moment_weight: float
    betas: tuple[float, float]
    averaged_steps: int


STYLES = {
    "paper": Style("min-max", 16, (21, 24), (16, 8), 0.0, (0.9, 0.999), 1),
    "tabular": Style("rank", 31, (64, 64), (64, 32), 1.0, (0.5, 0.99), 100),
}


@dataclass(frozen=True)
class Generator:
    codec: Codec
    style: str
    weights: dict[str, Array]

    @torch.inference_mode()
    def sample(self, labels: Array, rng: np.random.Generator) -> Array:
        """The measured features of one synthetic patient for each label."""
        noise = np.column_stack(
            [2.0 * labels - 1, rng.standard_normal((len(labels), STYLES[self.style].noise))]
        )
        weights = {name: torch.from_numpy(array)[None] for name, array in self.weights.items()}
        raw = _layers(weights, torch.from_numpy(noise).float()[None], self.style)[0]
        if self.style == "paper":
            return self.codec.decode(raw.sigmoid().numpy())
        return self.codec.decode(raw.numpy() + rng.gumbel(size=raw.shape) * ~self.codec.is_number)


def fit_generators(training_sets: Iterable[Cohort], settings: GanSettings, seed: int) -> list[Generator]:
    alike = defaultdict(list)
    for index, rows in enumerate(training_sets):
        values, labels = rows.values[:MOST_REAL], rows.labels[:MOST_REAL]
        codec = Codec(values, rows.about, STYLES[settings.style].scale)
        rng = np.random.default_rng([seed, index])
        vectors = np.column_stack([2.0 * labels - 1, codec.encode(values, rng)]).astype(np.float32)
        alike[padded(vectors.shape[1])].append(_Member(index, codec, vectors, rng))

    def work(members: list[_Member]) -> dict[int, Generator]:
        stack = GanStack(members, settings, seed)
        stack.run(ceil(settings.steps / STEPS_PER_EPOCH))
        return dict(zip((each.place for each in members), stack.generators(), strict=True))

    counts = {width: ceil(len(members) / STACK_SIZE) for width, members in alike.items()}
    stacks = [alike[width][i::count] for width, count in counts.items() for i in range(count)]
    fitted = {index: each for done in map_stacks(work, stacks) for index, each in done.items()}
    return [fitted[index] for index in sorted(fitted)]


class _Member(NamedTuple):
    place: int
    codec: Codec
    # The label as ±1, then the encoded features.
    vectors: Array
    rng: np.random.Generator


def _slots(widths: tuple[int, ...]) -> dict[str, Slot]:
    layers = (linear_slots(str(i), (a,), (b,)) for i, (a, b) in enumerate(pairwise(widths)))
    return {name: slot for layer in layers for name, slot in layer.items()}


def _layers(weights: Weights, x: Tensor, style: str) -> Tensor:
    for i in range(len(weights) // 2):
        if i:
            x = elu(x) if style == "paper" else leaky_relu(x, 0.2)
        x = linear(weights, str(i), x)
    return x


class GanStack(StackModule):
    table: Tensor
    choice: Tensor
    is_number: Tensor
    is_option: Tensor
    moments: Tensor

    def __init__(self, members: list[_Member], settings: GanSettings, seed: int) -> None:
        super().__init__(seed)
        self.members, self.settings, self.style = members, settings, STYLES[settings.style]
        width = padded(members[0].vectors.shape[1])
        table, starts = stacked_table([each.vectors for each in members], width)
        self.register_buffer("table", table)
        self.streams = [
            RowStream(s, len(each.vectors), each.rng) for s, each in zip(starts, members, strict=True)
        ]

        def per_column(cells: list[Array]) -> Tensor:
            return stacked_table([each[None] for each in cells], width - 1)[0][:, None]

        # Padding columns form choice 0, and are neither numbers nor options.
        self.register_buffer("choice", per_column([each.codec.choice + 1 for each in members]).long())
        self.register_buffer("is_number", per_column([each.codec.is_number for each in members]))
        self.register_buffer("is_option", per_column([~each.codec.is_number for each in members]))
        real = [table[s : s + len(each.vectors)] for s, each in zip(starts, members, strict=True)]
        self.register_buffer("moments", torch.stack([rows.T @ rows / len(rows) for rows in real]))

        self.layouts = [Layout(slots) for slots in self._both_slots(width)]
        own = [self._both_slots(each.vectors.shape[1]) for each in members]
        self.generator_slots = [generator for generator, _ in own]
        self.generator, self.discriminator = (
            StackedOptimizer(
                layout.pack(
                    [initial_weights(slots[side], each.rng) for slots, each in zip(own, members, strict=True)]
                ),
                torch.full((len(members),), settings.learning_rate),
                averaged_steps=min(self.style.averaged_steps, ceil(settings.steps / 6)),
                betas=self.style.betas,
            )
            for side, layout in enumerate(self.layouts)
        )

    def _both_slots(self, width: int) -> tuple[dict[str, Slot], dict[str, Slot]]:
        style = self.style
        return _slots((style.noise + 1, *style.generator, width - 1)), _slots(
            (width, *style.discriminator, 1)
        )

    def _fake(self, flat: Tensor, labels: Tensor) -> Tensor:
        noise = torch.randn(labels.shape[1], self.style.noise, generator=self.noise, device=self.device)
        seeds = torch.cat([labels, noise.expand(len(labels), -1, -1)], dim=2)
        raw = _layers(self.layouts[0].views(flat), seeds, self.settings.style)
        if self.settings.style == "paper":
            return torch.cat([labels, raw.sigmoid() * (self.is_number + self.is_option)], dim=2)
        return torch.cat([labels, raw * self.is_number + self._options(raw) * self.is_option], dim=2)

    def _options(self, raw: Tensor) -> Tensor:
        """Straight-through Gumbel-softmax within each choice: one-hot forwards, a softmax backwards."""
        uniform = torch.rand(raw.shape[1:], generator=self.noise, device=self.device).clamp_(1e-6, 1 - 1e-6)
        scores, choice = raw - (-uniform.log()).log(), self.choice.expand_as(raw)
        totals = raw.new_zeros(*raw.shape[:2], raw.shape[2] + 1)
        scores = scores - totals.scatter_reduce(
            2, choice, scores.detach(), "amax", include_self=False
        ).gather(2, choice)
        odds = scores.exp()
        soft = odds / totals.scatter_add(2, choice, odds).gather(2, choice)
        return soft + (1 + scores.sign() - soft).detach()

    def _judge(self, flat: Tensor, rows: Tensor) -> Tensor:
        return _layers(self.layouts[1].views(flat), rows, self.settings.style)[..., 0]

    def _moment_gap(self, fake: Tensor) -> Tensor:
        """‖E[xxᵀ] − real‖², from two half-batches: one batch squared would also reward low variance."""
        first, second = (
            half.transpose(1, 2) @ half / half.shape[1] - self.moments for half in fake.chunk(2, dim=1)
        )
        return (first * second).sum()

    def training_step(self, epoch: int) -> None:
        size, steps = (
            self.settings.batch_size,
            min(STEPS_PER_EPOCH, self.settings.steps - epoch * STEPS_PER_EPOCH),
        )
        for rows in minibatches(self.streams, steps, size, self.device):
            real, generator, discriminator = (
                gather(self.table, rows),
                self.generator.leaf(),
                self.discriminator.leaf(),
            )
            fake = self._fake(generator, real[..., :1])
            on_real, on_fake = self._judge(discriminator, torch.cat([real, fake.detach()], dim=1)).chunk(
                2, dim=1
            )
            self.discriminator.step((softplus(-on_real) + softplus(on_fake)).sum() / size, discriminator)
            # The non-saturating loss, −log D(G(z)).
            loss = softplus(-self._judge(self.discriminator.weights, fake)).sum() / size
            if self.style.moment_weight:
                loss = loss + self.style.moment_weight * self._moment_gap(fake)
            self.generator.step(loss, generator)

    def generators(self) -> list[Generator]:
        weights = self.layouts[0].unpack(self.generator.average, self.generator_slots)
        return [
            Generator(each.codec, self.settings.style, w)
            for each, w in zip(self.members, weights, strict=True)
        ]
