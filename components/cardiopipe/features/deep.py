"""Deep features: the code of an autoencoder and the last hidden layer of a 1D-CNN, z-scored."""

from typing import Literal, Self

import numpy as np

from cardiopipe.core.records import Array, Record

Extractor = Literal["autoencoder", "cnn"]
TITLES: dict[Extractor, str] = {"autoencoder": "autoencoder", "cnn": "CNN"}
# So that a unit that was all but dead in training cannot swamp the others.
MOST_DEVIATIONS = 6


class DeepFeatures(Record):
    weights: dict[Extractor, dict[str, Array]]
    centre: Array
    scale: Array

    @classmethod
    def scaled_on(cls, matrix: Array, weights: dict[Extractor, dict[str, Array]]) -> Self:
        hidden = _hidden(weights, matrix)
        spread = hidden.std(axis=0)
        return cls(weights=weights, centre=hidden.mean(axis=0), scale=np.where(spread > 1e-6, spread, 1))

    @property
    def names(self) -> list[str]:
        sizes = {kind: len(each["code.bias"]) for kind, each in self.weights.items()}
        return [f"{TITLES[kind]} {unit + 1}" for kind, size in sizes.items() for unit in range(size)]

    def transform(self, matrix: Array) -> Array:
        scores = (_hidden(self.weights, matrix) - self.centre) / self.scale
        return scores.clip(-MOST_DEVIATIONS, MOST_DEVIATIONS)


def _hidden(weights: dict[Extractor, dict[str, Array]], matrix: Array) -> Array:
    # Here, so that a study without deep features does not wait for PyTorch.
    from cardiopipe.features.extractors import extract

    return np.hstack([extract(kind, each, matrix) for kind, each in weights.items()], dtype=float)
