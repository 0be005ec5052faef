"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

StudyName = Annotated[str, Argument(metavar="STUDY", help="A study of params.yaml.")]
Out = Annotated[
    Path | None, Option("--output", "-o", metavar="OUT", help="Write here, not to standard output.")
]
Quick = Annotated[bool, Option("--quick", help="Shrink the search, never the rules of evidence.")]
