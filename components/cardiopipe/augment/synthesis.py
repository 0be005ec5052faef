"""Synthetic patients for a study, in its cohort's own columns and units."""

import numpy as np
import pandas as pd

from cardiopipe.core.cohort import Cohort
from cardiopipe.core.errors import UserError
from cardiopipe.core.params import load_params
from cardiopipe.core.recipe import GanSettings
from cardiopipe.core.workspace import Workspace
from cardiopipe.registry.manifest import REFERENCE, Manifest, Reference
from cardiopipe.registry.store import Registry

MOST_ROWS = 2_000_000


def synthesize(workspace: Workspace, study: str, n: int, seed: int | None = None) -> pd.DataFrame:
    """From a GAN with the recipe's settings, fitted to the rows of the study's newest stored model."""
    params = load_params(workspace.params)
    settings, registry = params.recipe(study).augment, Registry(workspace.registry(study))
    if params.recipe(study).prepare.scans:
        raise UserError(f"'{study}' reads scans, and only the rows of a table can be synthesized.")
    if not 1 <= n <= MOST_ROWS:
        raise UserError(f"Cannot make {n:,} rows. Ask for 1 to {MOST_ROWS:,}.")
    if not (versions := registry.versions()):
        raise UserError(f"Study '{study}' has no validated rows yet. Run `cardiopipe run {study}` first.")
    Manifest.verified(folder := registry.path(versions[-1]))
    return synthetic_table(
        Reference.load(folder / REFERENCE).cohort, settings, n, params.seed if seed is None else seed
    )


def synthetic_table(cohort: Cohort, settings: GanSettings, n: int, seed: int) -> pd.DataFrame:
    from cardiopipe.augment.gan import fit_generators

    rng, schema = np.random.default_rng(seed), cohort.about
    shuffled = cohort.take(rng.permutation(len(cohort)))
    (generator,) = fit_generators([shuffled], settings, seed)
    labels = rng.permutation(np.resize(shuffled.labels, n))
    blocks = [generator.sample(block, rng) for block in np.array_split(labels, n // 100_000 + 1)]
    table = {
        column.name: pd.Categorical.from_codes(np.nan_to_num(cells, nan=-1).astype(int), list(column.levels))
        if column.kind == "category"
        else pd.Series(cells).convert_dtypes()
        for column, cells in zip(schema.measured, np.vstack(blocks).T, strict=True)
    }
    outcome = schema.outcome
    return pd.DataFrame(table | {outcome.name: np.where(labels, outcome.positive[0], outcome.negative[0])})
