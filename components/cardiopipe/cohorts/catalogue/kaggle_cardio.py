"""The Kaggle cardiovascular set. It states no licence, so it is downloaded and never bundled."""

from cardiopipe.cohorts.catalogue.entry import KnownCohort, Original, category, number
from cardiopipe.core.schema import Ordering, Outcome, Schema

YEAR = 365.25
AGE_EDGES = tuple(years * YEAR for years in range(35, 61, 5))

KAGGLE_CARDIO = KnownCohort(
    Schema(
        name="kaggle-cardio",
        title="Kaggle Cardiovascular Disease",
        credit="Svetlana Ulianova (2019), Kaggle: sulianova/cardiovascular-disease-dataset.",
        features=(
            number("age", "Age in days", "days", 18 * YEAR, 110 * YEAR, edges=AGE_EDGES),
            category("gender", "Sex (1 female, 2 male, judging by height and smoking)", 1, 2),
            number("height", "Height", "cm", 120, 220),
            number("weight", "Weight", "kg", 30, 300),
            number("ap_hi", "Systolic blood pressure", "mmHg", 60, 250),
            number("ap_lo", "Diastolic blood pressure", "mmHg", 30, 200),
            category("cholesterol", "Cholesterol (1 normal, 2 above normal, 3 well above)", 1, 2, 3),
            category("gluc", "Glucose (1 normal, 2 above normal, 3 well above)", 1, 2, 3),
            category("smoke", "Smokes (0 no, 1 yes)", 0, 1),
            category("alco", "Drinks alcohol (0 no, 1 yes)", 0, 1),
            category("active", "Physically active (0 no, 1 yes)", 0, 1),
        ),
        outcome=Outcome(
            name="cardio", positive=("1",), negative=("0",), description="Cardiovascular disease"
        ),
        id="id",
        rules=(Ordering(greater="ap_hi", lesser="ap_lo"),),
        left_out={"id": "It is an identifier."},
    ),
    (
        Original(
            "kaggle-cardio/cardio_train.csv",
            "21a705d23381b0dfd6a6416da701b490744f1fc3b47e9ff3db3968c420ffa10c",
            url="https://www.kaggle.com/api/v1/datasets/download/sulianova/cardiovascular-disease-dataset",
            zipped=True,
        ),
    ),
)
