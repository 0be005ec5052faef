"""Scores a study's fold models on what each choice of channels, and each rate of loss, lets through."""

import numpy as np

from cardiopipe.bodynet.chance import branch, uniform
from cardiopipe.bodynet.results import Transmission
from cardiopipe.bodynet.simulation import row_streams
from cardiopipe.cohorts.series import Windows
from cardiopipe.core.cohort import UNLABELLED
from cardiopipe.core.evidence import Predictions
from cardiopipe.core.parallel import parallel_map
from cardiopipe.core.records import Array
from cardiopipe.evaluation.losses import LossScores
from cardiopipe.features.derived import complete
from cardiopipe.search.evidence import Results
from cardiopipe.stages.context import Context

RATES = (0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)
# A branch of each row's random numbers that the simulation does not use.
LOSS_BRANCH = 100


def score_losses(
    context: Context, results: Results, own: Predictions, windows: Windows, transmission: Transmission
) -> LossScores:
    readings, places, seed = windows.readings, transmission.triage.places, context.params.seed
    taken, labelled = ~np.isnan(readings.values[:, places]), windows.last_readings().labels != UNLABELLED

    def without(lost: Array) -> tuple[float, Array]:
        values = readings.values.copy()
        values[:, places] = np.where(lost, np.nan, values[:, places])
        risk = results.risks(complete(windows.summarise(values)[labelled], results.cohort.about))
        return float((lost & taken).sum() / max(1, taken.sum())), risk

    # One draw for all rates, so that each loses what the lower ones do, and the curve is smooth.
    draws = uniform(branch(row_streams(readings, seed), LOSS_BRANCH)[:, None], np.arange(len(places)))
    scored = parallel_map(without, [*(draws < rate for rate in RATES), *transmission.lost.values()])
    return LossScores.of(
        own,
        scored[: len(RATES)],
        dict(zip(transmission.lost, scored[len(RATES) :], strict=True)),
        resamples=context.recipe.evaluate.resamples,
        seed=seed,
    )
