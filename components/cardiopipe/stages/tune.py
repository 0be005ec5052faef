"""Searches for the best network of each outer fold and of the final model."""

import hashlib
import shutil
from importlib.metadata import version

from cardiopipe.core.hashes import hash_code, hash_files
from cardiopipe.core.suitability import require_suitable
from cardiopipe.search.journal import Journal
from cardiopipe.search.storage import trial_store
from cardiopipe.search.tuning import tune
from cardiopipe.stages.context import Context
from cardiopipe.stages.reading import read_menus, read_plan

UPSTREAM = ("prepare", "split", "encode", "cluster", "select", "augment", "reduce")


def run(context: Context) -> None:
    params = context.params
    cohort, plan = read_plan(context)
    # `prepare` checks this too, but does not rerun when only the networks change.
    require_suitable(context.study.recipe, context.recipe, cohort.about)
    # Outside the stage's output, which DVC deletes before it runs the stage again.
    journals = context.workspace.root / ".cardiopipe" / "tuning" / context.name
    journal = Journal(journals / f"{_identity(context)}.json")
    with trial_store(params.compute.optuna_storage, context.name) as store:
        context.write(
            tune(cohort, plan, read_menus(context), context.recipe.tune, params.seed, store, journal)
        )
    shutil.rmtree(journals, ignore_errors=True)


def _identity(context: Context) -> str:
    """A hash of the search's data, settings and code."""
    libraries = [version(name) for name in ("numpy", "optuna", "torch")]
    data = (file for stage in UPSTREAM for file in context.folder(stage).glob("*.safetensors"))
    parts = context.params.seed, context.recipe.tune, libraries, hash_files(data), hash_code()
    return hashlib.sha256(repr(parts).encode()).hexdigest()
