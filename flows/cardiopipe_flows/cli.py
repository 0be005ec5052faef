"""The `cardiopipe` command."""

import io
import sys
from typing import Annotated

import typer
from typer import Option

from cardiopipe.core.brisk import run_briskly
from cardiopipe.core.errors import UserError, storage_explained
from cardiopipe_flows.commands import cohorts, models, research, running, watching
from cardiopipe_flows.dvc_calls import StageError

# Typer's own tracebacks can print local variables, which may hold patients.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

for commands in (cohorts, running, models, watching, research):
    app.add_typer(commands.app)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"cardiopipe {version('cardiopipe')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Heart-disease risk models from patient tables. Research software, not a medical device."""


def main() -> None:
    run_briskly(_explained)


def _explained() -> None:
    # Names and CSV may hold any letter, whatever the locale.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    try:
        with storage_explained():
            app()
    except UserError as error:
        _stop(str(error), 2)
    except OSError as error:
        _stop(f"{error.filename}: {error.strerror}." if error.filename else str(error), 2)
    except StageError as error:
        _stop(str(error), 1)


def _stop(message: str, status: int) -> None:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(status)
