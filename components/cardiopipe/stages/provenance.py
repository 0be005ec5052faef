"""What `evaluate` records of how a model was made, for tables and scans alike."""

import hashlib
import json
import shutil

from cardiopipe.core.cohort import Cohort
from cardiopipe.core.evidence import Evidence, Run
from cardiopipe.core.hashes import hash_code, hash_files
from cardiopipe.registry.manifest import PARAMS, REPORT
from cardiopipe.stages.context import Context


def record_run(context: Context, scored: Cohort, evidence: Evidence) -> None:
    """Call it once the report and the bundle are written."""
    bundle = context.folder() / "bundle"
    _run(context, scored, evidence).save(context.reports / Run.FILE)
    (bundle / PARAMS).write_text(_settings(context), encoding="utf-8")
    # Each version keeps its report. `register` publishes it, with the gate's decision.
    shutil.move(context.reports / REPORT, bundle / REPORT)


def lineage(context: Context) -> dict[str, str]:
    return {
        "data": hash_files(context.folder("prepare").iterdir()),
        "parameters": hashlib.sha256(_settings(context).encode()).hexdigest(),
        "code": hash_code(),
    }


def _run(context: Context, cohort: Cohort, evidence: Evidence) -> Run:
    recipe, own = context.recipe, evidence.predictions
    searched = {"select": recipe.select.use != "never", "tune": bool(evidence.searches)}
    return Run(
        recipe=evidence.recipe,
        samplers={step: getattr(recipe, step).sampler for step, used in searched.items() if used},
        provisional=evidence.provisional,
        seed=evidence.seed,
        resamples=recipe.evaluate.resamples,
        keys=cohort.keys,
        **{part: getattr(own, part) for part in ("rows", "labels", "groups", "folds", "risk")},
    )


def _settings(context: Context) -> str:
    """Every parameter that shapes the model, as JSON."""
    tree = context.params.model_dump(mode="json", include={"seed", "split"})
    return json.dumps(tree | {"recipe": context.recipe.model_dump(mode="json")}, indent=2) + "\n"
