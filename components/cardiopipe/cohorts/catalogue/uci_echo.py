"""The UCI echocardiogram set: measurements after a heart attack."""

from cardiopipe.cohorts.catalogue.entry import KnownCohort, Layout, Original, category, number
from cardiopipe.core.schema import Outcome, Schema

FEATURES = (
    number("age-at-heart-attack", "Age at the heart attack", "years", 18, 110),
    category("pericardial-effusion", "Fluid around the heart (0 no, 1 yes)", 0, 1),
    number("fractional-shortening", "Fractional shortening", "", 0, 1),
    number("epss", "E-point septal separation", "mm", 0, 50),
    number("lvdd", "Left ventricular end-diastolic dimension", "cm", 2, 10),
    number("wall-motion-score", "Wall motion score", "", 1, 80),
    number("wall-motion-index", "Wall motion score per segment seen", "", 1, 5),
)
COLUMNS = ("survival", "still-alive", *(c.name for c in FEATURES), "mult", "name", "group", "alive-at-1")

UCI_ECHO = KnownCohort(
    Schema(
        name="uci-echo",
        title="UCI Echocardiogram",
        credit=(
            "E. Kinney (collector) and S. Salzberg (donor). "
            "UCI Machine Learning Repository, doi:10.24432/C5QW24, CC BY 4.0."
        ),
        features=FEATURES,
        # Flagged patients are older, have worse wall motion and far shorter follow-up, as if it meant death.
        outcome=Outcome(
            name="still-alive",
            positive=("1",),
            negative=("0",),
            description="Follow-up flag (the source's still-alive column, whose meaning is in doubt)",
        ),
        left_out=dict.fromkeys(("survival", "alive-at-1"), "It is part of the outcome.")
        | dict.fromkeys(("mult", "name", "group"), "The source says to ignore it."),
    ),
    (
        Original(
            "uci-echo/echocardiogram.data",
            "3d7dc4b3daef837f1b3b3c042e561697d6add718a2d6694de824faf1f1e340d4",
            Layout(COLUMNS),
            url="https://archive.ics.uci.edu/ml/machine-learning-databases/echocardiogram/echocardiogram.data",
        ),
    ),
)
