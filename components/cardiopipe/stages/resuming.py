"""The journal from which a killed `tune` resumes."""

import hashlib
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import version

from cardiopipe.core.hashes import hash_code, hash_files
from cardiopipe.search.journal import Journal
from cardiopipe.stages.context import Context


@contextmanager
def resumable(context: Context, upstream: Iterable[str]) -> Iterator[Journal]:
    """Around a search of the `upstream` stages' results, and the writing of its own."""
    # Outside the stage's output, which DVC deletes before it runs the stage again.
    journals = context.workspace.root / ".cardiopipe" / "tuning" / context.name
    yield Journal(journals / f"{_identity(context, upstream)}.json")
    shutil.rmtree(journals, ignore_errors=True)


def _identity(context: Context, upstream: Iterable[str]) -> str:
    """A hash of the search's data, settings and code."""
    libraries = [version(name) for name in ("numpy", "optuna", "torch")]
    data = (file for stage in upstream for file in context.folder(stage).glob("*.safetensors"))
    parts = context.params.seed, context.recipe.tune, libraries, hash_files(data), hash_code()
    return hashlib.sha256(repr(parts).encode()).hexdigest()
