"""A simulated population with Cleveland's kinds of columns, and a model to watch on it."""

from dataclasses import dataclass

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cardiopipe.core.cohort import Cohort
from cardiopipe.core.schema import Column, Outcome, Schema

# Mean, standard deviation, and the plausible range.
NUMBERS = {
    "age": (54, 9, 1, 120),
    "pressure": (131, 17, 40, 300),
    "cholesterol": (246, 50, 50, 900),
    "pulse": (150, 23, 30, 300),
    "depression": (1.1, 1.1, -5, 30),
}
CATEGORIES = {
    "sex": (0.32, 0.68),
    "pain": (0.08, 0.16, 0.28, 0.48),
    "sugar": (0.85, 0.15),
    "ecg": (0.5, 0.01, 0.49),
    "angina": (0.67, 0.33),
    "slope": (0.47, 0.46, 0.07),
    "vessels": (0.59, 0.22, 0.12, 0.07),
    "scan": (0.55, 0.06, 0.39),
}
SCHEMA = Schema(
    name="ward",
    features=(
        *(Column(name=name, kind="number", low=low, high=high) for name, (*_, low, high) in NUMBERS.items()),
        *(
            Column(name=name, kind="category", levels=tuple("abcd"[: len(p)]))
            for name, p in CATEGORIES.items()
        ),
    ),
    outcome=Outcome(name="ill", positive=("1",), negative=("0",)),
)
AT = {name: index for index, name in enumerate(SCHEMA.names)}


def patients(random, rows):
    """With ties, a skewed column, a rare level, and gaps in two columns."""
    columns = [random.normal(mean, sd, rows).round() for mean, sd, *_ in list(NUMBERS.values())[:-1]]
    columns.append(random.exponential(1.1, rows).round(1))
    columns += [random.choice(len(shares), rows, p=shares) for shares in CATEGORIES.values()]
    values = np.column_stack(columns)
    values[random.random(rows) < 0.02, AT["vessels"]] = np.nan
    values[random.random(rows) < 0.1, AT["cholesterol"]] = np.nan
    return values


@dataclass
class Fitted:
    schema: Schema
    reference: Cohort
    reference_risk: np.ndarray
    pipeline: object

    def risk(self, values):
        return self.pipeline.predict_proba(values)[:, 1]


def fit(values, labels, schema=SCHEMA, groups=None, classifier=None):
    classifier = LogisticRegression() if classifier is None else classifier
    pipeline = make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler(), classifier)
    risk = cross_val_predict(pipeline, values, labels, method="predict_proba")[:, 1]
    keys = np.arange(len(values), dtype=np.uint64)
    groups = keys if groups is None else groups
    cohort = Cohort(about=schema, values=values, labels=labels, rows=keys + 1, keys=keys, groups=groups)
    return Fitted(schema, cohort, risk, pipeline.fit(values, labels))


def trained(random, rows, signal=1.0, **options):
    values = patients(random, rows)
    logit = (
        (values[:, AT["age"]] - 54) / 9 + (values[:, AT["depression"]] - 1.1) + values[:, AT["pain"]] - 2.2
    )
    return fit(values, (random.logistic(size=rows) < signal * logit).astype(np.int8), **options)


def shifted(values, name):
    """By one standard deviation."""
    values[:, AT[name]] += NUMBERS[name][1]
    return values


def in_another_unit(values):
    values[:, AT["cholesterol"]] /= 38.67
    return values


def emptied(values):
    values[:, AT["vessels"]] = np.nan
    return values


def swapped(values, name, first, second):
    column = values[:, AT[name]]
    values[:, AT[name]] = np.select([column == first, column == second], [second, first], column)
    return values
