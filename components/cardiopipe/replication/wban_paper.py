"""The body-area network paper: five optimizers and five other classifiers, on simulated newborns."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from cardiopipe.core.errors import UserError
from cardiopipe.core.recipe import Baseline
from cardiopipe.replication.bench import Bench, Honest
from cardiopipe.replication.claims import Claim, Figure, Ladder, Replication
from cardiopipe.replication.protocol import baseline_accuracy, run_all
from cardiopipe.replication.wban_protocol import SingleSplits

CITATION = "Veerabaku et al., Biomedicines 2023, doi:10.3390/biomedicines11041167"
FRACTIONS, USUAL_FRACTION = (0.65, 0.7, 0.85), 0.7
UNTUNED_WIDTH = 64
QUICK_TUNING = {"trials": 2, "epochs": 5}


class Row(NamedTuple):
    accuracy: float
    sampler: str
    architecture: str
    tuned: bool = True


OURS = "IDOX + M-BiLSTM"
TABLE = {
    OURS: Row(97.70, "idox", "bilstm"),
    "GWO + M-BiLSTM": Row(92.80, "gwo", "bilstm"),
    "Dragonfly + M-BiLSTM": Row(94.00, "dragonfly", "bilstm"),
    "DOX + M-BiLSTM": Row(95.40, "dox", "bilstm"),
    "SFO-TSA + M-BiLSTM": Row(96.70, "sailfish-tunicate", "bilstm"),
    "TS-SFO + RNN (a GRU)": Row(96.89, "sailfish-tunicate", "gru"),
    "LSTM": Row(92.60, "idox", "lstm", tuned=False),
    "BiLSTM": Row(95.10, "idox", "bilstm", tuned=False),
}
BASELINES: dict[Baseline, tuple[str, float]] = {"ann": ("Neural network", 94.70), "knn": ("KNN", 94.80)}
OTHER_SCORES = {
    "sensitivity": ("sensitivity", 98.84),
    "specificity": ("specificity", 97.59),
    "precision": ("precision", 79.44),
    "f1": ("F1", 88.08),
    "mcc": ("MCC × 100", 87.46),
}


def replicate_wban(bench: Bench) -> Replication:
    recipe = (bench.params.quickened() if bench.quick else bench.params).recipes["wban"]
    if not (recipe.prepare.network and recipe.encode.deep and "bilstm" in recipe.tune.networks):
        raise UserError(
            "To replicate the paper, the wban recipe needs prepare.network, encode.deep and its bilstm "
            "network. Copy them from a new workspace."
        )
    if bench.quick:
        recipe = recipe.model_copy(update={"tune": recipe.tune.model_copy(update=QUICK_TUNING)})
    newborns = bench.cohort("newborn-vitals")
    samplers = list(dict.fromkeys(row.sampler for row in TABLE.values()))
    # A quick run has time for one honest study.
    studies = {name: _honest(bench, name) for name in samplers[: 1 if bench.quick else None]}
    protocol = SingleSplits.prepared(
        newborns,
        recipe,
        [(name, USUAL_FRACTION) for name in samplers] + [("idox", share) for share in FRACTIONS],
        repeats=1 if bench.quick else 3,
        seed=bench.seed,
    )

    def rerun(row: Row, fraction: float = USUAL_FRACTION) -> Callable[[], dict[str, Figure]]:
        return partial(protocol.scores, row.sampler, fraction, _network(bench, row))

    experiments: dict[str, Callable[[], Any]] = {title: rerun(row) for title, row in TABLE.items()}
    fractions = {f"Train on {share:.0%}": share for share in FRACTIONS}
    experiments |= {
        title: rerun(TABLE[OURS], share) for title, share in fractions.items() if share != USUAL_FRACTION
    }
    splits = [each.split for each in protocol.cases["idox", USUAL_FRACTION]]
    experiments |= {name: partial(baseline_accuracy, name, splits, bench.seed) for name in BASELINES}
    found, ours = run_all(experiments), studies["idox"]

    def honest(title: str, metric: str = "accuracy") -> Figure | None:
        if (study := studies.get(TABLE[title].sampler)) is None:
            return None
        return study.figure(f"network:{title}" if f"network:{title}" in study.models else "network", metric)

    claims = [
        Claim(title, row.accuracy, found[title]["accuracy"], honest(title)) for title, row in TABLE.items()
    ]
    claims[1:1] = [
        Claim(f"{OURS}, {title}", value, found[OURS][metric], honest(OURS, metric))
        for metric, (title, value) in OTHER_SCORES.items()
    ]
    claims += [
        Claim(title, value, found[name], ours.accuracy[name]) for name, (title, value) in BASELINES.items()
    ]
    rungs = [(title, found.get(title, found[OURS])["accuracy"]) for title in fractions]
    rungs += [
        ("Nested cross-validation", ours.accuracy[f"network:{OURS}"]),
        ("The plain threshold rule, with no learning", ours.accuracy["rule"]),
    ]
    losses = ", ".join(f"{name} {share:.1%}" for name, share in protocol.lost.items())
    remarks = [
        "The newborns are simulated, and their label is a rule on the three inputs. That rule is wrong only "
        "where a reading was lost, so no figure here says anything about heart disease.",
        "Each optimizer chooses the channels, the features and the hidden size, at equal evaluations and "
        f"with no refinement. The readings that their channels lost: {losses}.",
        f"The paper does not define its other classifiers. The LSTM and BiLSTM have {UNTUNED_WIDTH} units "
        "and read IDOX's features; the neural network and KNN read the vital signs. Three methods that it "
        "only quotes (PSO-GA, ATSA and PF-HHO) were not run.",
    ]
    return Replication("wban", CITATION, claims, [Ladder(f"{OURS} on simulated newborns", rungs)], remarks)


def _network(bench: Bench, row: Row) -> dict[str, Any]:
    """The recipe's search space, for the row's architecture."""
    space = bench.params.recipes["wban"].tune.model_dump()["networks"]["bilstm"]
    return space | {"architecture": row.architecture} | ({} if row.tuned else {"width": UNTUNED_WIDTH})


def _honest(bench: Bench, sampler: str) -> Honest:
    network = bench.params.recipes["wban"].prepare.model_dump()["network"]
    network["selection"] |= {"sampler": sampler, "refine": False, "compare": []}
    networks = {title: _network(bench, row) for title, row in TABLE.items() if row.sampler == sampler}
    return bench.honest(
        "wban",
        bench.cohort("newborn-vitals"),
        prepare={"network": network},
        select={"sampler": sampler},
        tune={"sampler": sampler, "networks": networks, "compare": list(networks)}
        | (QUICK_TUNING if bench.quick else {}),
        train={"ablate": [], "repeats": 1},
        evaluate={"baselines": list(BASELINES) if sampler == "idox" else []},
    )
