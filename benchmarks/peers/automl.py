"""Logistic regression, CatBoost, FLAML and AutoGluon on a table that `rows.automl` wrote."""

from collections.abc import Callable
from tempfile import mkdtemp

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.metrics import roc_auc_score

from benchmarks.sides import Found, cores, per_call, repeated

Risks = Callable[[pd.DataFrame], np.ndarray]
# Below this many rows, one validation split is too noisy to choose a model by.
FEW_ROWS = 10_000


def logistic(features: pd.DataFrame, labels: pd.Series, seconds: float, seed: int) -> Risks:
    from sklearn.compose import make_column_selector, make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    numbers = make_pipeline(StandardScaler(), SimpleImputer(strategy="median", add_indicator=True))
    encoder = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore"),
    )
    model = make_pipeline(encoder, LogisticRegression(max_iter=1000)).fit(features, labels)
    return lambda rows: model.predict_proba(rows)[:, 1]


def catboost(features: pd.DataFrame, labels: pd.Series, seconds: float, seed: int) -> Risks:
    from catboost import CatBoostClassifier

    categories = list(features.select_dtypes("category"))
    model = CatBoostClassifier(
        cat_features=categories, one_hot_max_size=16, random_seed=seed, thread_count=cores(), verbose=False
    ).fit(features, labels)
    return lambda rows: model.predict_proba(rows)[:, 1]


def flaml(features: pd.DataFrame, labels: pd.Series, seconds: float, seed: int) -> Risks:
    from flaml import AutoML

    model = AutoML(task="classification", metric="roc_auc", n_jobs=cores(), seed=seed, verbose=0)
    model.fit(features, labels, time_budget=seconds)
    return lambda rows: model.predict_proba(rows)[:, 1]


def autogluon(features: pd.DataFrame, labels: pd.Series, seconds: float, seed: int) -> Risks:
    from autogluon.tabular import TabularPredictor

    # Its default models, none of which is downloaded. Folds take turns, since Ray's start-up is the budget.
    bagging = {"num_bag_folds": 5, "ag_args_ensemble": {"fold_fitting_strategy": "sequential_local"}}
    model = TabularPredictor("label", eval_metric="roc_auc", path=mkdtemp(dir="."), verbosity=0).fit(
        features.assign(label=labels),
        time_limit=seconds,
        num_cpus=cores(),
        num_gpus=0,
        **(bagging if len(labels) < FEW_ROWS else {}),
    )
    return lambda rows: model.predict_proba(rows)[1].to_numpy()


def _read(table: str, categories: list[str]) -> tuple[pd.DataFrame, pd.Series, pd.Series]:
    frame = pd.read_csv(table)
    frame[categories] = frame[categories].fillna(-1).astype(int).astype("category")
    return frame.drop(columns=["label", "fold"]), frame["label"], frame["fold"]


def aucs(labels: ArrayLike, risk: ArrayLike, folds: ArrayLike) -> Found:
    """Pooled, as our reports give it; and within folds, where risks on different scales cost nothing."""
    table = pd.DataFrame({"y_true": labels, "y_score": risk})
    within = [roc_auc_score(**fold) for _, fold in table.groupby(np.asarray(folds))]
    return {"auc": roc_auc_score(**table), "within folds": np.mean(within)}


def out_of_fold(peer: str, table: str, categories: list[str], seconds: float, seed: int) -> Found:
    """The folds share `seconds`. Repeated rows count once, or they would leak into the peer's validation."""
    features, labels, folds = _read(table, categories)
    risk, distinct, count = (
        np.empty(len(labels)),
        ~features.assign(label=labels).duplicated(),
        folds.nunique(),
    )

    def score(fold: int) -> None:
        training = distinct & (folds != fold)
        risks = globals()[peer](features[training], labels[training], seconds / count, seed)
        risk[folds == fold] = risks(features[folds == fold])

    return {"seconds": sum(repeated(score, count)[0]), **aucs(labels, risk, folds)}


def flaml_predictions(
    table: str, categories: list[str], seconds: float, sizes: list[int], repeats: int
) -> Found:
    features, labels, _ = _read(table, categories)
    risks = flaml(features, labels, seconds, seed=0)
    return {
        str(size): per_call(risks, features.sample(size, replace=True, random_state=0), repeats)
        for size in sizes
    }
