"""A few numbers for each patient's scans: what drift is judged on, and what the tabular baselines see."""

import numpy as np

from cardiopipe.core.cohort import UNLABELLED, Cohort
from cardiopipe.core.records import Array
from cardiopipe.core.scans import PHANTOM, PHANTOM_TITLE, Scans
from cardiopipe.core.schema import Column, Outcome, Schema
from cardiopipe.imaging.features import Features

STATISTICS = {
    "views": "Views with both phases",
    "brightness": "Mean grey level within the sector",
    "contrast": "Its standard deviation",
    "grain": "Mean difference between neighbouring pixels",
    "sector": "Share of the frame that is not black",
    "bright share": "Mean membership of the brightest cluster",
    "dark change": "Fall in membership of the darkest cluster, from diastole to systole",
}
# Embeddings are projected on fixed directions. Nothing is fitted, so training rows look like new ones.
DIRECTIONS = 8


def scan_schema(name: str, threshold: float) -> Schema:
    meanings = STATISTICS | {
        f"embedding {number}": "A projection of the backbone's features"
        for number in range(1, DIRECTIONS + 1)
    }
    outcome = Outcome(
        name=f"ef below {threshold:g}",
        positive=("1",),
        negative=("0",),
        description=f"an ejection fraction below {threshold:g}%",
    )
    columns = tuple(Column(name=name, kind="number", description=text) for name, text in meanings.items())
    return Schema(
        name=name,
        title=PHANTOM_TITLE * (name == PHANTOM),
        simulated=name == PHANTOM,
        features=columns,
        outcome=outcome,
        id="patient",
        group="group",
    )


def summarise(scans: Scans, features: Features) -> Array:
    """Patients × the features of `scan_schema`."""
    rows = []
    for frames, present, channels in zip(scans.frames, scans.present, features.channels, strict=True):
        grey = frames[present] / 255
        lit = grey[grey > 0] if grey.any() else grey
        _, dark, bright = channels.mean(axis=(0, 3, 4)).T / 255
        grain = np.abs(np.diff(grey)).mean()
        rows.append(
            (present.sum(), lit.mean(), lit.std(), grain, (grey > 0).mean(), bright.mean(), dark[0] - dark[1])
        )
    embeddings = features.embeddings[:, :, :, 0].mean(axis=(1, 2), dtype=float)
    # RandomState's stream is frozen, so a stored reference keeps its meaning in later releases of NumPy.
    directions = np.random.RandomState(0).standard_normal((embeddings.shape[1], DIRECTIONS))
    return np.hstack([rows, embeddings @ directions / np.sqrt(len(directions))])


def as_cohort(scans: Scans, features: Features, schema: Schema, threshold: float) -> Cohort:
    labels = np.where(np.isnan(scans.ef), UNLABELLED, scans.ef < threshold).astype(np.int8)
    values = summarise(scans, features)
    return Cohort(
        about=schema, values=values, labels=labels, rows=scans.rows, keys=scans.keys, groups=scans.groups
    )
