"""A database in which Optuna's own tools can follow the tuning trials."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from secrets import token_hex

from optuna.exceptions import OptunaError, StorageInternalError
from optuna.storages import BaseStorage, RDBStorage

from cardiopipe.core.compute import lacks_extra
from cardiopipe.core.errors import UserError


@dataclass(frozen=True)
class TrialStore:
    storage: BaseStorage
    # Begins the name of each Optuna study of one run.
    prefix: str


def open_store(url: str, study: str) -> TrialStore:
    from sqlalchemy.exc import SQLAlchemyError

    try:
        storage = RDBStorage(url, engine_kwargs={"pool_pre_ping": True})
    except ImportError:
        raise lacks_extra("optuna_storage") from None
    except RuntimeError:
        raise UserError(
            "The database of compute.optuna_storage is from another version of Optuna. "
            "Run `optuna storage upgrade --storage URL`, or set it to null."
        ) from None
    except (SQLAlchemyError, OptunaError):
        # The URL may hold a password.
        raise UserError(
            "The database of compute.optuna_storage cannot be opened. Check that it runs and that the URL "
            "is like postgresql+psycopg://USER@HOST/DATABASE, or set it to null."
        ) from None
    return TrialStore(storage, f"{study}/{datetime.now(UTC):%Y-%m-%dT%H:%M:%S}-{token_hex(2)}")


@contextmanager
def trial_store(url: str | None, study: str) -> Iterator[TrialStore | None]:
    """The store at `url`, if there is one, for the length of a search."""
    if not url:
        yield None
        return
    from sqlalchemy.exc import SQLAlchemyError

    try:
        yield open_store(url, study)
    except (SQLAlchemyError, StorageInternalError):
        raise UserError(
            "The database of compute.optuna_storage stopped answering during the search. Start it, or set "
            "that to null, and run again: the search resumes where it was."
        ) from None
