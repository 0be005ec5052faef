"""The four UCI heart-disease sites, and Statlog, which is 270 of Cleveland's patients."""

from cardiopipe.cohorts.catalogue.entry import FOLDER, KnownCohort, Layout, Original, category, number
from cardiopipe.core.schema import Outcome, Schema

CREDIT = (
    "Andras Janosi (Budapest), William Steinbrunn (Zurich), Matthias Pfisterer (Basel) and Robert Detrano "
    "(Long Beach and Cleveland). UCI Machine Learning Repository, doi:{doi}, CC BY 4.0."
)
FEATURES = (
    number("age", "Age", "years", 18, 110),
    category("sex", "Sex (0 female, 1 male)", 0, 1),
    category("cp", "Chest pain (1 typical angina, 2 atypical, 3 non-anginal, 4 asymptomatic)", 1, 2, 3, 4),
    number("trestbps", "Resting systolic blood pressure", "mmHg", 60, 260, missing_codes=(0,)),
    number("chol", "Serum cholesterol", "mg/dl", 50, 1000, missing_codes=(0,)),
    category("fbs", "Fasting blood sugar above 120 mg/dl (0 no, 1 yes)", 0, 1),
    category("restecg", "Resting ECG (0 normal, 1 ST-T abnormality, 2 LV hypertrophy)", 0, 1, 2),
    number("thalach", "Highest heart rate in exercise", "beats/min", 40, 240),
    category("exang", "Angina in exercise (0 no, 1 yes)", 0, 1),
    number("oldpeak", "ST depression in exercise, against rest", "mm", -5, 10),
    category("slope", "ST slope at peak exercise (1 up, 2 flat, 3 down)", 1, 2, 3),
    category("ca", "Major vessels coloured by fluoroscopy", 0, 1, 2, 3),
    category("thal", "Thallium scan (3 normal, 6 fixed defect, 7 reversible defect)", 3, 6, 7),
)
OUTCOME = Outcome(
    name="num",
    positive=("1", "2", "3", "4"),
    negative=("0",),
    description="Coronary disease on angiography",
)
COLUMNS = (*(column.name for column in FEATURES), OUTCOME.name)


def _cohort(name: str, title: str, *originals: Original, doi: str = "10.24432/C52P4X") -> KnownCohort:
    schema = Schema(name=name, title=title, credit=CREDIT.format(doi=doi), features=FEATURES, outcome=OUTCOME)
    return KnownCohort(schema, originals)


def _site(name: str, title: str, file: str, sha256: str) -> KnownCohort:
    original = Original(f"uci-heart/{file}", sha256, Layout(COLUMNS), bundled=FOLDER / f"{name}.csv")
    return _cohort(name, title, original)


CLEVELAND = _site(
    "cleveland",
    "Cleveland Clinic Foundation",
    "processed.cleveland.data",
    "a74b7efa387bc9d108d7d0115d831fe9b414b29ae7124f331b622b4efa0427c8",
)
HUNGARIAN = _site(
    "hungarian",
    "Hungarian Institute of Cardiology, Budapest",
    "processed.hungarian.data",
    "d1ad108f785768cd3d7e82dc522e6f5a61eea93cccfb3a46ee8076f73fc3d796",
)
SWITZERLAND = _site(
    "switzerland",
    "University Hospitals of Zurich and Basel",
    "processed.switzerland.data",
    "834a405ccf5b66ab4056bb77794adc8df0b7125186454c0a1d002d33c6c3b314",
)
LONG_BEACH = _site(
    "long-beach",
    "Veterans Affairs Medical Center, Long Beach",
    "processed.va.data",
    "e7c93d8d0d2acdadfa4c5e8de768e2191e7f618b952e29623f1f0d5949ff6b8f",
)
ALL_SITES = _cohort(
    "uci-heart",
    "UCI Heart Disease, all four sites",
    *(site.originals[0] for site in (CLEVELAND, HUNGARIAN, SWITZERLAND, LONG_BEACH)),
)
STATLOG = _cohort(
    "statlog",
    "Statlog (Heart)",
    Original(
        "statlog/heart.dat",
        "f5f3b4204c285bafadd85cb735f38b47689f2be7047feb172dcbeab648110bf9",
        Layout(COLUMNS, separator=" ", outcome_codes={1: 0, 2: 1}),
        bundled=FOLDER / "statlog.csv",
    ),
    doi="10.24432/C57303",
)
