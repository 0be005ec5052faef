"""Which column is the outcome, and which of its values means the event."""

import re
from collections.abc import Sequence

import pandas as pd

from cardiopipe.cohorts.cells import PLAIN_NUMBER, TRUTH, own_name, spell, token
from cardiopipe.cohorts.kinds import Profile
from cardiopipe.core.errors import UserError
from cardiopipe.core.schema import Outcome

OUTCOME_NAMES = {"target", "outcome", "label"}
# Anywhere but in the last column, these could be a feature, such as a history of heart disease.
LAST_COLUMN_NAMES = {"class", "y", "output", "num", "cardio", "disease", "heartdisease", "chd", "deathevent"}
EVENT = {"positive", "pos", "+", "present", "presence", "disease", "diseased", "sick", "ill", "abnormal"} | {
    *("case", "event", "dead", "died", "death", "deceased", "expired", "t")
}
NO_EVENT = {"negative", "neg", "-", "-1", "absent", "absence", "healthy", "well", "normal", "none"} | {
    *("control", "alive", "survived", "living", "f")
}
SHOWN_VALUES = 6


def find_target(frame: pd.DataFrame, target: str | None) -> str:
    if target is not None:
        return own_name(frame, target)
    letters = {str(name): Profile(str(name), frame[name]).letters for name in frame.columns}
    named = [name for name, key in letters.items() if key in OUTCOME_NAMES]
    named = named or [name for name in list(letters)[-1:] if letters[name] in LAST_COLUMN_NAMES]
    if len(named) != 1:
        raise UserError(
            f"It is not clear which column is the outcome. Name it with --target: {', '.join(letters)}."
        )
    return named[0]


def infer_outcome(name: str, cells: pd.Series, positive: str | Sequence[str] | None) -> Outcome:
    levels = list(Profile(name, cells).levels())
    if len(levels) < 2:
        problem = "has one class only" if levels else "is empty"
        raise UserError(
            f"The outcome '{name}' {problem}. A model needs patients with it and patients without: "
            "add them, or name another column with --target."
        )
    events = []
    for value in [positive] if isinstance(positive, str) else positive or ():
        events.append(spell(pd.Series([value]), levels)[1][0])
        if events[-1] not in levels and len(levels) <= SHOWN_VALUES:
            raise UserError(
                f"The outcome '{name}' is never '{value}'. Give --positive {' or '.join(levels)}."
            )
    others = [level for level in levels if level not in events]
    if len(levels) > 2 and not (events and {*events} <= {*levels} and _is_cut(levels, others)):
        shown = f" ({', '.join(levels)})" if len(levels) <= SHOWN_VALUES else ""
        raise UserError(
            f"The outcome '{name}' has {len(levels):,} different values{shown}, and must have two. "
            "Give --positive once for each value that means the event, or recode it as 0 and 1, leaving "
            "unknown outcomes empty, or name another column with --target."
        )
    if not others:
        raise UserError(f"Every value of the outcome '{name}' is given to --positive. Leave one out.")
    if not events:
        event = evident_event(levels)
        if event is None:
            raise UserError(
                f"The outcome '{name}' is {' or '.join(levels)}. Say which means the event with --positive."
            )
        others.remove(event)
    positives = tuple(level for level in levels if level not in others)
    return Outcome(name=name, positive=positives, negative=tuple(others))


def _is_cut(levels: list[str], others: list[str]) -> bool:
    """Whether the values that were not named surely mean no event: one value, or the lowest grades."""
    # Below a grade of 0, a negative number is a code for an unknown outcome.
    grades = all(PLAIN_NUMBER.fullmatch(level) and float(level) >= 0 for level in levels)
    return len(others) <= 1 or (grades and others == levels[: len(others)])


def evident_event(levels: list[str]) -> str | None:
    """Which of two values reads as the event, if either does."""
    for yes, no in (levels, levels[::-1]):
        event, other = token(yes), token(no)
        # "Not healthy" beside "healthy" is the event, so a negation counts only beside a word for one.
        negated = re.fullmatch(rf"(no|not|non|without)[ _-]?{re.escape(event)}", other) is not None
        means_event = event in EVENT or TRUTH.get(event) is True or (negated and "disease" in event)
        if means_event and (negated or other in NO_EVENT or TRUTH.get(other) is False):
            return yes
    return None
