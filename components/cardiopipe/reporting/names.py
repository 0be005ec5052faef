"""What a reader sees things called."""

from collections.abc import Sequence

from cardiopipe.core.evidence import HeldOut, Subgroup

OURS = "This model"
NETWORK = "network:"
METRICS = {
    "roc_auc": "ROC AUC",
    "pr_auc": "Precision-recall AUC",
    "brier": "Brier score ↓",
    "log_loss": "Log-loss ↓",
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity (recall)",
    "specificity": "Specificity",
    "precision": "Precision (PPV)",
    "npv": "Negative predictive value",
    "f1": "F1",
    "mcc": "Matthews correlation",
    "g_measure": "G-measure",
    "fnr": "False negative rate ↓",
    "fpr": "False positive rate ↓",
    "fdr": "False discovery rate ↓",
}
MODELS = {
    "network": "Network alone",
    "logistic": "Logistic regression",
    "boosted": "Boosted trees",
    "svm": "SVM",
    "linear-svm": "Linear SVM",
    "ann": "Plain neural network",
    "forest": "Random forest",
    "knn": "Nearest neighbours",
    "bagging": "Bagged trees",
    "rule": "Threshold rule",
}
STEPS = {
    "cluster": "K-modes cluster",
    "select": "Feature selection",
    "augment": "Synthetic rows",
    "reduce": "PCA",
}


def subgroup_name(group: Subgroup) -> str:
    return f"{group.column} {group.level}"


def held_out_name(part: HeldOut) -> str:
    return f"site {part.name}" if part.kind == "site" else part.name


def threshold(risk: float) -> str:
    return f"{risk * 100:.3g}%"


def listed(items: Sequence[str], word: str) -> str:
    return f"{', '.join(items[:-1])} {word} {items[-1]}" if len(items) > 1 else "".join(items)
