"""What the stages from `encode` to `reduce` fit for every training set, for tuning to pick from."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cardiopipe.core.recipe import Step, Use
from cardiopipe.core.records import Array, Record
from cardiopipe.features.encoding import Encoder
from cardiopipe.features.inputs import Design, Inputs
from cardiopipe.features.pca import Basis

# A pool is made from no row past this many of its class: more than a GAN's minibatches visit by default.
MOST_REAL = 50_000


class Encoders(Record):
    each: tuple[Encoder, ...]


class Centres(Record):
    use: Use
    each: tuple[Array, ...] = ()

    def design(self, encoders: Encoders, index: int) -> Design:
        return Design(encoder=encoders.each[index], centres=self.each[index] if self.each else None)


class Masks(Record):
    use: Use
    # Masks × features, from the fittest to the sparsest.
    each: tuple[Array, ...] = ()

    def options(self, index: int) -> list[Array | None]:
        return [None, *(self.each[index] if self.each else ())]


class Pool(Record):
    """Synthetic patients, as features. A large training set draws on them more than once."""

    values: Array
    labels: Array
    per_real_row: float


class Pools(Record):
    use: Use
    each: tuple[Pool, ...] = ()


class Bases(Record):
    use: Use
    # By training set, then without and with the cluster id, then by mask.
    each: tuple[tuple[tuple[Basis, ...], ...], ...] = ()


def fit_bases(
    values: Array, design: Design, masks: list[Array | None], components: int | float
) -> tuple[tuple[Basis, ...], ...]:
    matrix = design.matrix(values)
    mean, covariance = matrix.mean(axis=0), np.atleast_2d(np.cov(matrix, rowvar=False))

    def basis(columns: Array) -> Basis:
        return Basis.fit(mean[columns], covariance[np.ix_(columns, columns)], components)

    return tuple(tuple(basis(design.columns(cluster, mask)) for mask in masks) for cluster in (False, True))


class Choice(Record):
    """How much of each step a candidate takes. 0 leaves the step out."""

    cluster: bool = False
    # Which mask, from 1.
    select: int = 0
    # The share of the pool's synthetic rows.
    augment: float = 0.0
    reduce: bool = False

    def toggled(self, step: Step, on: bool) -> Self:
        return self.model_validate(self.model_dump() | {step: (getattr(self, step) or 1) if on else 0})


@dataclass(frozen=True)
class Menus:
    encoders: Encoders
    centres: Centres
    masks: Masks
    pools: Pools
    bases: Bases

    def options(self) -> dict[Step, list[bool | int | float]]:
        """The values that each field of a choice may take."""
        masks = len(self.masks.options(0))
        steps: dict[Step, tuple[Use, list[bool | int | float]]] = {
            "cluster": (self.centres.use, [False, True]),
            "select": (self.masks.use, list(range(masks))),
            "augment": (self.pools.use, [0.0, 0.25, 1.0] if self.pools.use == "search" else [0.0, 1.0]),
            "reduce": (self.bases.use, [False, True]),
        }
        return {
            step: {"never": values[:1], "always": values[1:], "search": values}[use]
            for step, (use, values) in steps.items()
        }

    def inputs(self, index: int, choice: Choice) -> Inputs:
        design = self.centres.design(self.encoders, index)
        columns = design.columns(choice.cluster, self.masks.options(index)[choice.select])
        if columns[-1] < len(design.encoder.output_owners):
            design = Design(encoder=design.encoder, centres=None)
        basis = self.bases.each[index][choice.cluster][choice.select] if choice.reduce else None
        return Inputs(design=design, columns=columns, basis=basis)
