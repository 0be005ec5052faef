"""Keeps text as text in a CSV file that a spreadsheet opens."""

import re
from typing import Any

FORMULA = re.compile(r"\s*[=+\-@]")
# Signed numbers and grades such as `++` start like formulas, but compute nothing.
HARMLESS = re.compile(r"[+-]+|[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def as_text(cell: Any) -> Any:
    is_formula = isinstance(cell, str) and FORMULA.match(cell) and not HARMLESS.fullmatch(cell)
    return f"'{cell}" if is_formula else cell
