"""The body-area network's part of a report: its tables, its sentences, and network.json."""

from dataclasses import dataclass
from typing import Any

from cardiopipe.bodynet.results import Plan, Tally, Transmission
from cardiopipe.bodynet.vitals import TITLES
from cardiopipe.core.bodynet import VITALS
from cardiopipe.core.recipe import NetworkSettings
from cardiopipe.evaluation.losses import LossScores, UnderLoss
from cardiopipe.evaluation.scores import Scores
from cardiopipe.reporting.names import METRICS, MODELS, NETWORK, OURS
from cardiopipe.reporting.page import UNDEFINED, counted, number, percent
from cardiopipe.reporting.table import Cell, Table, Text, share, signed
from cardiopipe.reporting.wording import Statement, with_interval

CAUSES = {
    "out_of_attempts": "Out of attempts",
    "late": "Too late",
    "tampered": "Tampered",
    "replayed": "Replayed",
}


@dataclass(frozen=True)
class NetworkReport:
    settings: NetworkSettings
    transmission: Transmission
    losses: LossScores
    # Whether so little arrived that the models learned from the readings as measured.
    starved: bool

    @property
    def plans(self) -> dict[Plan, str]:
        """The ways of choosing channels that are shown, with their titles."""
        selection = self.settings.selection
        alone: dict[Plan, str] = {"sampler": f"{selection.sampler} alone"} if selection.refine else {}
        return {"selected": "Selected", **alone, "assignment": "Hungarian reference", "random": "Random"}

    @property
    def thresholds(self) -> str:
        triage, signs = self.transmission.triage, []
        for vital in VITALS:
            ends = [f"{side} {end:g}" for side, end in getattr(triage.thresholds, vital) if end is not None]
            signs += [f"{TITLES[vital]} {' or '.join(ends)}"] * bool(ends)
        why = ", which suit this cohort's breathing rates" if self.settings.patients == "auto" else ""
        return (
            f"Readings were judged by the {triage.patients} thresholds{why}. Critical: "
            f"{'; '.join(signs) or 'none'}. The threshold rule flags a patient with at least "
            f"{counted(triage.thresholds.signs, 'critical reading')}."
        )

    @property
    def selection(self) -> str:
        found, selection = self.transmission, self.settings.selection
        refined = f", and then by moves and swaps ({found.refinement:,} more)" if selection.refine else ""
        evaluations = counted(len(found.convergence[selection.sampler]), "evaluation")
        return (
            f"Sensing left {found.candidates} of {counted(self.settings.channels, 'channel')} as candidates. "
            f"Each of {counted(self.settings.hubs, 'hub')} was given one by {selection.sampler} "
            f"({evaluations}){refined}."
        )

    def conclusion(self, scores: Scores) -> list[Statement]:
        tally, plans = self.transmission.traffic["selected"]["all"], self.losses.plans
        selected, random, lost = plans["selected"], plans["random"], tally.readings - tally.delivered
        text = f"On the selected channels, the simulated network lost {lost:,} of {tally.readings:,} readings"
        text += f", which changed the AUC by {with_interval(selected.change, signed=True)}." if lost else "."
        text += (
            f" Random channels would lose {percent(random.lost, 1)}, for an AUC of "
            f"{number(random.auc.value)}. "
        )
        won = self.losses.won_back
        opening = "Selection wins back" if won.low > 0 else "Selection gives no clear gain in AUC:"
        text += f"{opening} {with_interval(won, signed=True)}."
        statements = [Statement(text, caution=2 * lost > tally.readings)]
        rule, ours = scores.own.others["rule"].metrics, scores.own.model.metrics
        text = (
            f"The plain threshold rule is right for {percent(rule['accuracy'].value, 1)} of patients, finds "
            f"{percent(rule['sensitivity'].value)} of those with the outcome and wrongly flags "
            f"{percent(rule['fpr'].value)} of the rest. "
            f"This model is right for {percent(ours['accuracy'].value, 1)}."
        )
        statements.append(Statement(text))
        if self.starved:
            text = (
                "Too few readings arrived to learn from. The models were fitted to the readings as measured, "
                "and scored on those that arrived."
            )
            statements.append(Statement(text, caution=True))
        return statements

    def tables(self, scores: Scores) -> dict[str, Table]:
        found, plans = self.transmission, self.plans
        priorities = [
            (Text(title, priority), *_by_priority(found.traffic[plan][priority]))
            for plan, title in plans.items()
            for priority in ("critical", "routine")
        ]
        frames = [(title, *_frames(found.traffic[plan]["all"])) for plan, title in plans.items()]
        costs = [
            (title, number(found.objective[plan], 4), *_under_loss(self.losses.plans[plan]))
            for plan, title in plans.items()
        ]
        searches = [(name, len(best), number(best[-1], 4)) for name, best in found.convergence.items()]
        under_loss = ("Readings lost", "ROC AUC", "Change from no loss", "Accuracy", "Sensitivity")
        delays = ("Mean delay, ms", "95th percentile, ms")
        return {
            "channels": Table(("Channels", "Objective ↓", *under_loss), costs, ours=3),
            "packet-loss": Table(under_loss, list(map(_under_loss, self.losses.curve)), ours=1),
            "priorities": Table(("Channels", "Readings", "Delivered", "Mean attempts", *delays), priorities),
            "frames": Table(("Channels", "Sent", "Delivered", *CAUSES.values(), "Collisions"), frames),
            "optimizers": Table(("Optimizer", "Evaluations", "Best objective ↓"), searches),
            "classifiers": _classifiers(scores),
        }

    def summary(self) -> dict[str, Any]:
        """The contents of network.json."""
        found, plans = self.transmission, self.losses.plans
        return found.model_dump(include={"objective", "channels", "candidates", "traffic"}) | {
            "thresholds": found.triage.patients,
            "optimizers": {name: float(best[-1]) for name, best in found.convergence.items()},
            "roc_auc": {plan: each.auc.value for plan, each in plans.items()},
            "packet_loss": [{"lost": each.lost, "roc_auc": each.auc.value} for each in self.losses.curve],
        }


def _by_priority(tally: Tally) -> list[Cell]:
    figures = ((tally.mean_attempts, 2), (tally.mean_delay_ms, 1), (tally.p95_delay_ms, 1))
    return [
        tally.readings,
        UNDEFINED if tally.delivery is None else percent(tally.delivery, 2),
        *(UNDEFINED if figure is None else number(figure, digits) for figure, digits in figures),
    ]


def _frames(tally: Tally) -> list[Cell]:
    return [tally.sent, tally.delivered, *(tally.dropped[cause] for cause in CAUSES), tally.collisions]


def _under_loss(each: UnderLoss) -> list[Cell]:
    return [
        percent(each.lost, 2),
        each.auc,
        signed(each.change),
        share(each.accuracy),
        share(each.sensitivity),
    ]


def _classifiers(scores: Scores) -> Table:
    models = {OURS: scores.own.model} | {
        MODELS.get(name, name.removeprefix(NETWORK)): other
        for name, other in scores.own.others.items()
        if name != "network"
    }
    shares = ("accuracy", "sensitivity", "specificity", "precision")
    rows: list[tuple[Cell, ...]] = [
        (name, each.auc, *(share(each.metrics[metric]) for metric in shares), each.metrics["mcc"])
        for name, each in models.items()
    ]
    return Table(("Model", *(METRICS[metric] for metric in ("roc_auc", *shares, "mcc"))), rows)
