"""Refits each fold's best candidates on its whole training set, then blends and calibrates on inner folds."""

import logging
from collections.abc import Mapping

from cardiopipe.cohorts.folds import FoldPlan, Outer
from cardiopipe.core.cohort import Cohort
from cardiopipe.core.errors import UserError
from cardiopipe.core.evidence import LearningCurve
from cardiopipe.core.parallel import parallel_map
from cardiopipe.core.recipe import Step, TrainSettings
from cardiopipe.features.menus import Menus
from cardiopipe.features.stand_ins import stand_ins_of
from cardiopipe.models.baselines import Boosted, Logistic
from cardiopipe.models.blend import Part, RiskModel
from cardiopipe.models.fitted import FittedNetwork
from cardiopipe.models.stacking import Request, Stacker
from cardiopipe.search.blending import blend_for
from cardiopipe.search.candidates import Candidate, Tuning
from cardiopipe.search.winners import FoldModels, StepPair, Winners

log = logging.getLogger(__name__)

# An inner set's baselines serve only to weigh the blend, which more rows than these would not change.
MOST_INNER_ROWS = 100_000


def refit(
    cohort: Cohort, plan: FoldPlan, menus: Menus, tuning: Tuning, settings: TrainSettings, seed: int
) -> Winners:
    outcomes = dict(zip(plan.outers, tuning.outcomes, strict=True))
    winners = {outer: min(found, key=lambda name: found[name].best_loss) for outer, found in outcomes.items()}
    steps = [step for step in settings.ablate if any(menus.options()[step])]

    def repeats(index: int, candidate: Candidate) -> list[Request]:
        # Repeat 0 is the one that won the search, so it is flattered on the inner folds.
        return [Request(index, candidate.network, candidate.choice, i + 1) for i in range(settings.repeats)]

    def outer_repeats(outer: Outer, name: str, step: Step | None = None, on: bool = True) -> list[Request]:
        best = outcomes[outer][name].best
        choice = best.choice.toggled(step, on) if step else best.choice
        return repeats(plan.set_without(outer), Candidate(network=best.network, choice=choice))

    def ablated(outer: Outer) -> list[tuple[str, Step]]:
        return [(name, step) for name in outcomes[outer] for step in steps if outer in range(plan.count)]

    wanted = []
    for outer, found in outcomes.items():
        wanted += [outer_repeats(outer, name) for name in found]
        wanted += [
            outer_repeats(outer, name, step, on) for name, step in ablated(outer) for on in (True, False)
        ]
        wanted += [repeats(index, found[winners[outer]].best) for index, _ in plan.inner(outer)]
    requests = list(dict.fromkeys(request for each in wanted for request in each))
    log.info("training %d networks", len(requests))
    stacker = Stacker(cohort, plan, menus, tuning.epochs, tuning.patience, seed)
    trained = stacker.train(requests, lambda _, model, history: (model, history))

    def network(requests: list[Request]) -> FittedNetwork:
        models = [model for request in requests if (model := trained[request][0])]
        if not models:
            raise UserError(
                "The tuned network diverged when refitted. Lower its learning_rate in params.yaml."
            )
        return FittedNetwork.averaging(models)

    log.info("fitting logistic regression and boosted trees")
    logistic, boosted = _baselines(cohort, plan, settings, seed)

    def parts(index: int, candidate: Candidate) -> dict[str, Part]:
        baselines: dict[str, Mapping[int, Part]] = {"logistic": logistic, "boosted": boosted}
        partners: dict[str, Part] = {name: baselines[name][index] for name in settings.blend}
        return {"network": network(repeats(index, candidate)), **partners}

    def fold_models(outer: Outer) -> FoldModels:
        own, best = plan.set_without(outer), outcomes[outer][winners[outer]].best
        sets = [own, *(index for index, _ in plan.inner(outer))]
        blend, prevalence = blend_for(cohort, plan, outer, {index: parts(index, best) for index in sets})
        networks = {name: network(outer_repeats(outer, name)) for name in outcomes[outer]}
        served = RiskModel(
            network=networks[winners[outer]],
            logistic=logistic[own],
            boosted=boosted[own],
            blend=blend,
            threshold=prevalence if settings.threshold == "prevalence" else settings.threshold,
            stand_ins=stand_ins_of(cohort, plan.sets[own].rows),
        )
        pairs = tuple(
            StepPair(
                network=name,
                step=step,
                with_step=network(outer_repeats(outer, name, step, True)),
                without_step=network(outer_repeats(outer, name, step, False)),
            )
            for name, step in ablated(outer)
        )
        return FoldModels(served=served, winner=winners[outer], networks=networks, ablations=pairs)

    histories = {name: trained[outer_repeats(None, name)[0]][1] for name in outcomes[None]}
    curves = tuple(
        LearningCurve(network=name, training=each.training_losses, stopping=each.stopping_losses)
        for name, each in histories.items()
    )
    *folds, final = map(fold_models, plan.outers)
    return Winners(
        folds=tuple(folds[: plan.count]), holdouts=tuple(folds[plan.count :]), final=final, curves=curves
    )


def _baselines(
    cohort: Cohort, plan: FoldPlan, settings: TrainSettings, seed: int
) -> tuple[dict[int, Logistic], dict[int, Boosted]]:
    # Imported once here, and not again in each worker.
    import catboost  # noqa: F401

    def fit(index: int) -> tuple[Logistic, Boosted]:
        training = plan.sets[index]
        rows = cohort.take(training.rows[: MOST_INNER_ROWS if len(training.left_out) > 1 else None])
        return Logistic.fit(rows), Boosted.fit(rows, seed)

    needed = [i for i, each in enumerate(plan.sets) if settings.blend or len(each.left_out) < 2]
    logistic, boosted = zip(*parallel_map(fit, needed), strict=True)
    return dict(zip(needed, logistic, strict=True)), dict(zip(needed, boosted, strict=True))
