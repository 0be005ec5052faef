"""Harris hawks feature selection against mealpy's around scikit-learn, on Cleveland. Both use one core."""

from collections.abc import Iterator

import numpy as np

from benchmarks.cohorts import load_cohort
from benchmarks.lines import Line, Run, no_higher, speed
from benchmarks.sides import Found, ours, repeated, theirs
from cardiopipe.core.cohort import Cohort
from cardiopipe.core.recipe import SelectSettings
from cardiopipe.features.inputs import Design
from cardiopipe.models.baselines import standard_encoder
from cardiopipe.search.selection import BOX, MaskScorer, search_masks

NEEDS = ["mealpy==3.0.3", "scikit-learn==1.9.1"]
SETTINGS = SelectSettings(sampler="hho")
# Searches of equal worth differ by about this share, as the mean over the seeds.
TOLERANCE = 0.01


def compare(run: Run) -> Iterator[Line]:
    scorer, repeats = _scorer(load_cohort("cleveland")), run.repeats(10)
    arrays = {name: getattr(scorer, name) for name in ("labels", "owners", "folds")}
    np.savez(run.folder / "selection", matrix=scorer.matrix[:, :-1], **arrays)
    given = SETTINGS.model_dump(include={"evaluations", "population", "size_weight"})
    first = ours(own, run.folder, repeats=repeats)
    sides = (
        first,
        theirs("benchmarks.peers.selection:search", run.folder, NEEDS, box=BOX, fits=first["fits"], **given),
    )
    for side in sides:
        side["quality"] = {
            "fitness": [scorer.fitness(np.array(mask), SETTINGS.size_weight) for mask in side["masks"]]
        }
    yield no_higher(speed("mealpy, scikit-learn", 10, *sides), "fitness", TOLERANCE)


def own(repeats: int) -> Found:
    cohort = load_cohort("cleveland")
    features = len(cohort.about.features)

    def search(seed: int) -> tuple[list[bool], int]:
        return search_masks(scorer := _scorer(cohort), features, SETTINGS, seed)[0].tolist(), len(
            scorer.errors
        )

    seconds, found = repeated(search, repeats)
    return {"seconds": seconds, "masks": [mask for mask, _ in found], "fits": [fits for _, fits in found]}


def _scorer(cohort: Cohort) -> MaskScorer:
    return MaskScorer(cohort, Design(encoder=standard_encoder(cohort), centres=None), SETTINGS.error, seed=0)
