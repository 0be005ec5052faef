"""The stacked trainer against Optuna with one Lightning fit for each candidate and fold, on Cleveland."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from optuna.storages import InMemoryStorage
from optuna.trial import TrialState

from benchmarks.cohorts import UP_TO_TRAIN, auto_params, load_cohort, run_auto
from benchmarks.lines import Line, Run, no_higher, speed
from benchmarks.sides import CHECKOUT, Found, now, ours, repeated, theirs
from cardiopipe.cohorts.folds import FoldPlan, Outer
from cardiopipe.core.cohort import Cohort
from cardiopipe.core.params import read_tree
from cardiopipe.core.recipe import STEPS, TuneSettings
from cardiopipe.features.menus import Menus
from cardiopipe.search.storage import TrialStore
from cardiopipe.search.tuning import tune
from cardiopipe.stages.reading import read_menus, read_plan

PEER = "benchmarks.peers.lightning_fits"
# The recipe and the network whose search each family runs.
FAMILIES = {"dense": ("auto", "dense"), "conv": ("gan", "cnn"), "recurrent": ("gan", "bilstm")}
TRIALS = 10
# The peer's budget in `time-to-score`, and ours, which may be too few to reach its score.
PEER_TRIALS, MOST_TRIALS = 20, 100
# The sides draw different weights and minibatches, so equally good searches differ by about this share.
LOSS_TOLERANCE = 0.02

Problem = tuple[Cohort, FoldPlan, Menus, TuneSettings]


def dense(run: Run) -> Iterator[Line]:
    yield _same_candidates(run, "dense", 20, run.repeats(2))


def convolutional(run: Run) -> Iterator[Line]:
    yield _same_candidates(run, "conv", 6, run.repeats(2))


def recurrent(run: Run) -> Iterator[Line]:
    yield _same_candidates(run, "recurrent", 2, run.repeats(1))


def time_to_score(run: Run) -> Iterator[Line]:
    for family in FAMILIES:
        repeats = run.repeats(1 if family == "recurrent" else 3)
        yield _time_to(run, family, repeats, alone=False) | {"case": family}
        # No study runs one search alone, but it shows what is left of the gain when stacks are small.
        if run.full:
            yield _time_to(run, family, repeats, alone=True) | {"case": f"{family}, one search alone"}


def _time_to(run: Run, family: str, repeats: int, *, alone: bool) -> Line:
    peer = theirs(f"{PEER}:pruned_search", run.folder, family=family, repeats=repeats, alone=alone)
    own = ours(search_until, run.folder, family=family, scores=peer["quality"]["log-loss"], alone=alone)
    reached = np.less_equal(own["quality"]["log-loss"], peer["quality"]["log-loss"])
    # A score that was never reached makes that repeat's ratio 0.
    counted = peer | {"seconds": reached * peer["seconds"]}
    found = speed("Optuna's TPE and median pruner, Lightning", 4, own, counted)
    found["seconds"]["peer"] = float(np.median(peer["seconds"]))
    whole = f"the peer's whole search takes {np.median(peer['whole']):.0f} s"
    return found | {"note": f"reached in {reached.sum()} of {len(reached)}; {whole}"}


def _same_candidates(run: Run, family: str, target: float, repeats: int) -> Line:
    own = ours(nested_search, run.folder, family=family, repeats=repeats)
    peer = theirs(f"{PEER}:nested_search", run.folder, family=family, repeats=repeats)
    return no_higher(speed("Optuna, Lightning", target, own, peer), "log-loss", LOSS_TOLERANCE)


def problem(family: str, **changes: Any) -> Problem:
    """A recipe's encoding and search, less what the peer lacks: the menus' steps and the linear prior."""
    name, network = FAMILIES[family]
    recipe = read_tree(CHECKOUT / "params.yaml")["recipes"][name]
    recipe["tune"]["networks"][network].pop("linear_prior", None)
    sections = {"encode": recipe["encode"], "tune": recipe["tune"] | {"compare": [network]} | changes}
    sections |= {f"{step}.use": "never" for step in STEPS}
    # As in its recipe, the Bi-LSTM reads five principal components.
    params = auto_params(0, sections | ({"reduce": recipe["reduce"]} if family == "recurrent" else {}))
    context = run_auto(Path("tuning"), load_cohort("cleveland"), params, UP_TO_TRAIN[:-2])
    return *read_plan(context), read_menus(context), context.recipe.tune


def nested_search(family: str, repeats: int) -> Found:
    given = problem(family, sampler="random", trials=TRIALS)
    seconds, found = repeated(lambda seed: tune(*given, seed), repeats)
    losses = [each.best_loss for tuning in found for outer in tuning.outcomes for each in outer.values()]
    return {"seconds": seconds, "quality": {"log-loss": losses}}


class _OneSearch(FoldPlan):
    @property
    def outers(self) -> list[Outer]:
        return [None]


class _ReachedError(Exception):
    pass


class _Watch(InMemoryStorage):
    """Ends the searches once the mean of their best losses reaches a score."""

    def __init__(self, score: float) -> None:
        super().__init__()
        self.score, self.study_of, self.bests = score, {}, {}

    @property
    def best(self) -> float:
        return float(np.mean(list(self.bests.values())))

    def create_new_trial(self, study_id: int, template_trial: Any = None) -> int:
        trial_id = super().create_new_trial(study_id, template_trial)
        self.study_of[trial_id] = study_id
        self.bests.setdefault(study_id, np.inf)
        return trial_id

    def set_trial_state_values(self, trial_id: int, state: TrialState, values: Any = None) -> bool:
        if state == TrialState.COMPLETE:
            study = self.study_of[trial_id]
            self.bests[study] = min(self.bests[study], *values)
        if self.best <= self.score:
            raise _ReachedError
        return super().set_trial_state_values(trial_id, state, values)


def search_until(family: str, scores: list[float], alone: bool) -> Found:
    cohort, plan, menus, settings = problem(family, trials=MOST_TRIALS)
    plan = _OneSearch(**dict(plan)) if alone else plan
    seconds, losses = [], []
    for seed, score in enumerate(scores):
        watch, start = _Watch(score), now()
        with suppress(_ReachedError):
            tune(cohort, plan, menus, settings, seed, TrialStore(watch, "benchmark"))
        seconds.append(now() - start)
        losses.append(watch.best)
    return {"seconds": seconds, "quality": {"log-loss": losses}}
