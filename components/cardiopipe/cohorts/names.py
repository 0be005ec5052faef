"""What a column's name suggests. Most names only suggest: the cells must agree."""

import re

from cardiopipe.cohorts.cells import tidy

_PERSON = "patient(en|e)?|paciente|paziente|person|subject|subj|participant|individual|member"
_SHORT_PERSON = "pat|pt|nhs"
_RECORD = "record|rec|case|study|row|serial|chart|file|hosp(ital)?|account|acct|site|cent(er|re)|hadm"
# Alone or with `number`, these may also count or measure something.
_EPISODE = "sample|visit|stay|encounter|admission"
_NUMBERED = "id|identifier|no|nr|nbr|num|number|nummer|numero|code|key|ref|reference"
_PERSONAL = rf"(({_PERSON}|{_SHORT_PERSON}|med(ical)? ?rec(ord)?|mrn?|ur) ?({_NUMBERED})|mrn|ssn|usubjid)"
_PERSONAL += rf"|({_PERSON}|pat|pt) ?name|(id|no|nr) ({_PERSON}|pat|pt)"


def _ending(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(.* |unique)?({pattern})")


PERSON = re.compile(rf"{_ending(_PERSONAL).pattern}|(unique ?)?({_PERSON}|{_SHORT_PERSON})|pid|urn")
SURE = re.compile(
    _ending(rf"{_PERSONAL}|({_RECORD}) ?({_NUMBERED})|({_EPISODE}) ?(id|identifier|key)|[gu]uid").pattern
    + r"|id|(first|last|full|sur)? ?name|e? ?mail"
)
# `patient` may also name a yes/no column.
LIKELY = re.compile(rf"(unique ?)?({_PERSON})|(tele)?phone( ?({_NUMBERED}))?|unnamed \d+")
# PT is also a clotting time, and LV ID a diameter.
POSSIBLE = re.compile(rf"{_SHORT_PERSON}|pid|urn|{_RECORD}|idx|s ?(l|r)? ?no|id .*|.* id")
EPISODE = re.compile(rf"({_EPISODE})( ?({_NUMBERED}))?|index")
DATE_WORDS = {"date", "datetime", "timestamp", "dob", "birthdate", "birthday"}
SITE_WORDS = {"hospital", "site", "centre", "center", "clinic", "institution", "facility", "country", "ward"}


def name_words(name: str) -> list[str]:
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", tidy(name)).replace("#", " no ")
    return re.findall(r"[^\W_]+", spaced.casefold())


def is_named(name: str, *patterns: re.Pattern[str]) -> bool:
    phrase = " ".join(name_words(name))
    return any(pattern.fullmatch(phrase) for pattern in patterns)


def may_name_an_id(name: str) -> bool:
    """For a column that is known to be no feature."""
    words = name_words(name)
    return "id" in words[:1] + words[-1:] or is_named(name, SURE, PERSON)
