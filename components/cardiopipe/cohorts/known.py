"""The public cohorts that a study can name. To add one, describe it in `catalogue/` and list it here."""

from cardiopipe.cohorts.catalogue import kaggle_cardio, newborn_vitals, uci_echo, uci_heart
from cardiopipe.cohorts.catalogue.entry import KnownCohort

KNOWN: dict[str, KnownCohort] = {
    cohort.schema.name: cohort
    for cohort in (
        uci_heart.CLEVELAND,
        uci_heart.HUNGARIAN,
        uci_heart.SWITZERLAND,
        uci_heart.LONG_BEACH,
        uci_heart.ALL_SITES,
        uci_heart.STATLOG,
        kaggle_cardio.KAGGLE_CARDIO,
        uci_echo.UCI_ECHO,
        newborn_vitals.NEWBORN_VITALS,
    )
}
