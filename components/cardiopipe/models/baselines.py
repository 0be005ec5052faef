"""Logistic regression and boosted trees, which stand beside every score and may join the blend.

They see every feature, encoded the standard way whatever the recipe, so that the comparison is fair.
"""

from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np

from cardiopipe.core.cohort import Cohort
from cardiopipe.core.recipe import EncodeSettings
from cardiopipe.core.records import Array, Record
from cardiopipe.features.encoding import Encoder
from cardiopipe.models.logistic import fit_logistic, with_intercept


def standard_encoder(rows: Cohort) -> Encoder:
    return Encoder.fit(rows.values, rows.about, EncodeSettings())


class Logistic(Record):
    encoder: Encoder
    coefficients: Array

    @classmethod
    def fit(cls, rows: Cohort) -> Self:
        encoder = standard_encoder(rows)
        matrix = with_intercept(encoder.transform(rows.values))
        return cls(
            encoder=encoder, coefficients=fit_logistic(matrix, rows.labels, np.ones((1, len(rows))))[0]
        )

    def logits(self, values: Array) -> Array:
        return self.encoder.transform(values) @ self.coefficients[:-1] + self.coefficients[-1]


class Boosted(Record):
    encoder: Encoder
    # The bytes of CatBoost's own model format.
    trees: Array

    @classmethod
    def fit(cls, rows: Cohort, seed: int) -> Self:
        from catboost import CatBoostClassifier

        encoder = standard_encoder(rows)
        model = CatBoostClassifier(
            iterations=300,
            # More rows bear deeper trees and longer steps.
            depth=int(np.clip(np.log2(len(rows)) / 2, 4, 7)),
            learning_rate=min(0.2, 0.02 * (len(rows) / 300) ** 0.2),
            border_count=64,
            random_seed=seed,
            thread_count=1,
            verbose=False,
            allow_writing_files=False,
        ).fit(encoder.transform(rows.values), rows.labels)
        # The metadata holds a time and a random id, which would change the model's hash on every run.
        metadata = model.get_metadata()
        for key in list(metadata.keys()):
            del metadata[key]
        with TemporaryDirectory() as folder:
            model.save_model(file := str(Path(folder) / "trees.cbm"))
            return cls(encoder=encoder, trees=np.fromfile(file, dtype=np.uint8))

    @cached_property
    def _model(self) -> Any:
        from catboost import CatBoost

        return CatBoost().load_model(blob=self.trees.tobytes())

    def logits(self, values: Array) -> Array:
        matrix = np.asfortranarray(self.encoder.transform(values), dtype=np.float32)
        return self._model.predict(matrix, prediction_type="RawFormulaVal", thread_count=1)
