"""Fits the model that the hold-out scores, and then the final model on every patient."""

import logging
from math import ceil

import numpy as np
import torch

from cardiopipe.cohorts.folds import FoldPlan
from cardiopipe.core.imaging import ScanPreparation, ScanTraining
from cardiopipe.core.recipe import TrainSettings
from cardiopipe.core.records import Array
from cardiopipe.core.scans import PHASES, VIEWS, Scans
from cardiopipe.imaging.backbone import Backbone
from cardiopipe.imaging.classifier_training import Teacher
from cardiopipe.imaging.dcnn_training import train_grader
from cardiopipe.imaging.ejection import Line, simpson
from cardiopipe.imaging.features import Features
from cardiopipe.imaging.model import EchoModel, Ventricle, find_cavities
from cardiopipe.imaging.novelty import Novelty
from cardiopipe.imaging.plan import HELD_OUT, TRAINING, VALIDATION
from cardiopipe.imaging.results import Fitted, Tuned
from cardiopipe.imaging.unet import Outliner, UNet
from cardiopipe.imaging.unet_training import VIEWS_PER_STEP, train_unet
from cardiopipe.models.blend import Blend
from cardiopipe.models.executors import map_stacks
from cardiopipe.models.logistic import sigmoid

# A few outlined views need more passes than `epochs` gives them.
FEWEST_STEPS = 600
# The final model starts from trained weights, at this share of the learning rate.
FINAL_RATE = 0.25
# The training patients who join the validation patients in fitting the EF's line.
CALIBRATED = 200
# The vaguest outline that is trusted: a multiple of the validation frames' median, and at least this.
OF_USUAL_VAGUENESS, LEAST_VAGUEST = 3.5, 0.5

log = logging.getLogger(__name__)


def fit_models(
    scans: Scans,
    features: Features,
    backbone: Backbone,
    plan: FoldPlan,
    tuned: Tuned,
    preparation: ScanPreparation,
    settings: TrainSettings,
    seed: int,
) -> Fitted:
    """`plan` indexes the patients who have an EF. The others can still teach the U-Nets."""
    known = np.flatnonzero(~np.isnan(scans.ef))
    features, ef = features.take(known), scans.ef[known]
    labels = (ef < preparation.threshold).astype(np.int8)
    inner, whole = plan.sets[plan.set_without(HELD_OUT, VALIDATION)], plan.sets[plan.set_without()]
    validation = plan.rows_of(VALIDATION)

    log.info("training the paper's networks")
    teacher = Teacher(features, labels, tuned.settings, tuned.epochs, tuned.patience, seed)
    table = teacher.paper_table(tuned.channels, inner, plan.rows_of(HELD_OUT))
    graders = map_stacks(
        lambda rows: train_grader(features.channels, ef, rows, tuned.settings, tuned.epochs, seed),
        [inner, whole],
    )

    assert settings.scans
    seen = ~np.isin(scans.groups, scans.groups[known[plan.folds != TRAINING]])
    outliners = _outliners(scans, seen, backbone, settings.scans, settings.repeats, seed)
    checked = scans.take(known[validation])
    embeddings = features.embeddings[:, :, :, 0]
    logits = tuned.prcnn.logits(features.sequences(tuned.channels)[validation])
    scored = EchoModel(
        preparation=preparation,
        novelty=Novelty.fit(embeddings[inner.rows], embeddings[validation]),
        channels=tuned.channels,
        prcnn=tuned.prcnn,
        calibration=Blend.fit({"prcnn": logits}, labels[validation]),
        grader=graders[0],
        ventricle=_calibrated(outliners[0], scans, known[inner.rows], known[validation])
        if outliners
        else None,
        served="prcnn",
        threshold=float(labels[inner.rows].mean())
        if settings.threshold == "prevalence"
        else settings.threshold,
    )
    risks = scored.assess(checked, features.take(validation)).risks
    # Its calibration was fitted on these very patients, and would flatter it.
    risks["prcnn"] = sigmoid(logits)
    briers = {name: float(np.mean((risk - labels[validation]) ** 2)) for name, risk in risks.items()}
    scored = scored.model_copy(update={"served": min(briers, key=briers.__getitem__)})

    final = {
        "prcnn": teacher.train(
            "prcnn", tuned.channels, tuned.prcnn.network.width, whole, tuned.settings.repeats
        ),
        "grader": graders[1],
        "ventricle": scored.ventricle and scored.ventricle.model_copy(update={"outliner": outliners[1]}),
    }
    return Fitted(scored=scored, final=scored.model_copy(update=final), briers=briers, table=table)


def _outliners(
    scans: Scans, seen: Array, backbone: Backbone, settings: ScanTraining, repeats: int, seed: int
) -> list[Outliner]:
    """That of the training patients, and the final one. Without masks there are none."""
    training, every = np.argwhere(scans.outlined & seen[:, None]), np.argwhere(scans.outlined)
    if not len(training):
        return []
    steps = min(
        max(ceil(settings.epochs * len(training) / VIEWS_PER_STEP), FEWEST_STEPS), settings.most_steps
    )
    further, size, rate = round(settings.final_share * steps), settings.size, settings.learning_rate
    log.info("training %d U-Nets on %d outlined views", repeats, len(training))

    def train(repeat: int) -> tuple[dict[str, Array], dict[str, Array]]:
        own_seed = int(np.random.SeedSequence([seed, repeat]).generate_state(1)[0])
        torch.manual_seed(own_seed)
        network = UNet(backbone.build())
        scored = train_unet(network, scans, training, size, steps, rate, own_seed)
        return scored, train_unet(
            network, scans, every, size, further, FINAL_RATE * rate, own_seed
        ) if further else scored

    return [
        Outliner(architecture=backbone.architecture, size=size, members=members)
        for members in zip(*map_stacks(train, range(repeats)), strict=True)
    ]


def _calibrated(outliner: Outliner, scans: Scans, training: Array, validation: Array) -> Ventricle:
    patients = np.append(validation, training[:CALIBRATED])

    def measure(part: Array) -> Array:
        """Each patient's EF from either view and from all, then the vagueness of the four outlines."""
        rows = []
        for patient in part:
            (cavities,), (vague,) = find_cavities(outliner, scans.take(patient[None]))
            both = simpson(cavities[scans.present[patient]])
            rows.append([*(simpson(view[None]) for view in cavities), both, *vague.ravel()])
        return np.array(rows)

    found = np.vstack(map_stacks(measure, np.array_split(patients, ceil(len(patients) / 32))))
    singles, whole, vague = np.split(found, [len(VIEWS), len(VIEWS) + 1], axis=1)
    present, ef, unseen = scans.present[patients], scans.ef[patients], np.isin(patients, validation)
    owners = np.nonzero(present)[0]
    lines = Line.fit(singles[present], ef[owners], unseen[owners]), Line.fit(whole[:, 0], ef, unseen)
    usual = np.median(vague[present.repeat(len(PHASES), axis=1) & unseen[:, None]])
    return Ventricle(
        outliner=outliner, lines=lines, vaguest=float(max(OF_USUAL_VAGUENESS * usual, LEAST_VAGUEST))
    )
