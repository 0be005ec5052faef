"""Optuna with one Lightning fit for each candidate and training set, on PyTorch's own layers.

It has our folds, inputs, spaces, minibatches per epoch and rule for stopping. Each core runs its own fits.
"""

import copy
import gc
import logging
import warnings
from functools import cache
from itertools import product
from math import ceil
from multiprocessing import get_context
from multiprocessing.pool import AsyncResult, ThreadPool
from threading import Lock
from time import time
from typing import Any

import lightning
import numpy as np
import optuna
import torch
from lightning.pytorch.callbacks import EarlyStopping
from threadpoolctl import threadpool_limits
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as log_loss
from torch.utils.data import BatchSampler, DataLoader, RandomSampler, TensorDataset

from benchmarks.rows.tuning import PEER_TRIALS, TRIALS, problem
from benchmarks.sides import Found, cores, repeated
from cardiopipe.cohorts.folds import Outer
from cardiopipe.core.network import Network
from cardiopipe.core.parallel import parallel_map
from cardiopipe.features.menus import Choice
from cardiopipe.models.stacking import Stacker
from cardiopipe.models.trainer import LEAST_GAIN
from cardiopipe.search.tuning import Space

ACTIVATIONS = {"relu": nn.ReLU, "elu": nn.ELU, "tanh": nn.Tanh}


class BiLstm(nn.LSTM):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__(inputs, width, batch_first=True, bidirectional=True)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x)[0]


def layers(network: Network, inputs: int) -> nn.Sequential:
    activate, first, second = ACTIVATIONS[network.activation], network.width, network.width2

    def drop() -> nn.Module:
        return nn.Dropout(network.dropout)

    if network.architecture == "dense":
        body = [nn.Linear(inputs, first), activate()]
        body += [nn.Linear(first, second), activate()] if second else []
        return nn.Sequential(*body, drop(), nn.Linear(second or first, 1))
    if network.architecture == "cnn":
        body, outputs = [nn.Unflatten(1, (1, inputs))], inputs * second
        for before, after in ((1, first), (first, second)):
            body += [nn.Conv1d(before, after, network.kernel, padding=network.kernel // 2), activate()]
    else:
        body = [nn.Unflatten(1, (inputs, 1)), BiLstm(1, first), drop(), BiLstm(2 * first, second), drop()]
        outputs = inputs * 2 * second
    head = [nn.Linear(outputs, network.head), activate(), drop(), nn.Linear(network.head, 1)]
    return nn.Sequential(*body, nn.Flatten(), *head)


class Classifier(lightning.LightningModule):
    def __init__(self, network: Network, inputs: int) -> None:
        super().__init__()
        self.network, self.layers, self.least = network, layers(network, inputs), np.inf

    def training_step(self, batch: list[Tensor]) -> Tensor:
        return log_loss(self.layers(batch[0])[:, 0], batch[1])

    def validation_step(self, batch: list[Tensor]) -> None:
        self.log("loss", loss := self.training_step(batch))
        if loss < self.least:
            self.least, self.best = loss, copy.deepcopy(self.layers.state_dict())

    def configure_optimizers(self) -> torch.optim.Optimizer:
        rate, decay = self.network.learning_rate, self.network.weight_decay
        return torch.optim.AdamW(self.parameters(), rate, weight_decay=decay)


class Fits:
    def __init__(self, family: str) -> None:
        self.family = family
        self.cohort, self.plan, self.menus, settings = problem(family)
        self.space = Space(settings.networks[settings.compare[0]])
        self.stacker = Stacker(self.cohort, self.plan, self.menus, settings.epochs, settings.patience, 0)
        logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        warnings.simplefilter("ignore")
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)

    def losses(self, proposed: dict[str, Any], index: int) -> dict[int, float]:
        """Trains on one training set, and sums the loss on each fold that it leaves out."""
        network, training = Network(**self.space.fixed | proposed), self.plan.sets[index]
        inputs = self.menus.inputs(index, Choice(reduce=self.menus.bases.use == "always"))
        schedule = self.stacker.schedule(network)

        def tensors(rows: np.ndarray) -> tuple[Tensor, Tensor]:
            matrix = inputs.transform(self.cohort.values[rows])
            return torch.from_numpy(matrix), torch.from_numpy(self.cohort.labels[rows]).float()

        # As in ours, the candidates of a training set share a seed, so that none wins by a lucky one.
        torch.manual_seed(index)
        model, fit = Classifier(network, inputs.width), TensorDataset(*tensors(training.fit))
        order = RandomSampler(fit, num_samples=schedule.steps_per_epoch * network.batch_size)
        lightning.Trainer(
            accelerator="cpu",
            min_epochs=schedule.warm_up_epochs + schedule.patience,
            max_epochs=schedule.epochs,
            callbacks=EarlyStopping("loss", LEAST_GAIN, schedule.patience),
            gradient_clip_val=5,
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            num_sanity_val_steps=0,
        ).fit(
            model,
            # Whole batches are indexed at once, which is several times faster than row by row.
            DataLoader(fit, batch_size=None, sampler=BatchSampler(order, network.batch_size, False)),
            DataLoader([tensors(training.stop)], batch_size=None),
        )
        model.layers.load_state_dict(model.best)
        with torch.inference_mode():
            folds = {fold: tensors(self.plan.rows_of(fold)) for fold in training.left_out}
            return {
                fold: model.eval().training_step(rows).item() * len(rows[1]) for fold, rows in folds.items()
            }


def nested_search(family: str, repeats: int) -> Found:
    """The same candidates as ours. As in ours, a fit that two outer folds need is made once."""
    fits = Fits(family)
    plan = fits.plan

    def search(seed: int) -> list[float]:
        study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed))
        trials = [study.ask(fits.space.searched) for _ in range(TRIALS)]
        jobs = list(product(trials, {index for outer in plan.outers for index, _ in plan.inner(outer)}))
        found = parallel_map(lambda job: fits.losses(job[0].params, job[1]), jobs)
        losses = dict(zip(jobs, found, strict=True))
        return [
            min(sum(losses[trial, index][fold] for index, fold in inner) for trial in trials)
            / sum(len(plan.rows_of(fold)) for _, fold in inner)
            for inner in map(plan.inner, plan.outers)
        ]

    seconds, losses = repeated(search, repeats)
    return {"seconds": seconds, "quality": {"log-loss": losses}}


def pruned_search(family: str, repeats: int, alone: bool) -> Found:
    """`seconds` runs until every study has its best trial."""
    fits = _fits_of(family)
    outers = [None] if alone else fits.plan.outers
    whole, found = repeated(lambda seed: _pruned_studies(fits, outers, seed), repeats)
    losses, shares = zip(*found, strict=True)
    return {"seconds": np.multiply(whole, shares).tolist(), "whole": whole, "quality": {"log-loss": losses}}


def _pruned_studies(fits: Fits, outers: list[Outer], seed: int) -> tuple[float, float]:
    """The mean of the studies' best losses, and the share of the time that it took to reach.

    The studies share a seed, and so the fits of their opening trials. Their threads keep every core fed.
    """
    # A study's pruner is the median pruner by default.
    studies = {outer: optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed)) for outer in outers}
    workers, lock = ceil(cores() / len(outers)), Lock()

    @cache
    def fit(index: int, **proposed: Any) -> AsyncResult:
        return pool.apply_async(_losses, (fits.family, proposed, index))

    def search(outer: Outer, worker: int) -> None:
        study = studies[outer]
        for _ in range(worker, PEER_TRIALS, workers):
            with lock:
                trial, total, rows = study.ask(fits.space.searched), 0.0, 0
            for step, (index, fold) in enumerate(fits.plan.inner(outer)):
                with lock:
                    losses = fit(index, **trial.params)
                total, rows = total + losses.get()[fold], rows + len(fits.plan.rows_of(fold))
                trial.report(total / rows, step)
                if trial.should_prune():
                    study.tell(trial, state=optuna.trial.TrialState.PRUNED)
                    break
            else:
                study.tell(trial, total / rows)

    start = time()
    # The workers are set up as ours are.
    with (
        threadpool_limits(1),
        get_context("fork").Pool(cores(), gc.freeze) as pool,
        ThreadPool(len(outers) * workers) as threads,
    ):
        threads.starmap(search, product(outers, range(workers)))
    bests = [study.best_trial for study in studies.values()]
    reached = max(trial.datetime_complete for trial in bests).timestamp()
    return float(np.mean([trial.value for trial in bests])), (reached - start) / (time() - start)


# Made before the pool forks, so that its workers inherit the rows.
_fits_of = cache(Fits)


def _losses(family: str, proposed: dict[str, Any], index: int) -> dict[int, float]:
    return _fits_of(family).losses(proposed, index)
