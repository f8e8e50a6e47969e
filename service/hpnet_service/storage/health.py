"""Faults that a database can have while it still answers the next query."""

import logging
import sqlite3
import time
from typing import Literal

Fault = Literal["unwritable", "corrupt"]

_FAULTS: dict[int | str, Fault] = {
    sqlite3.SQLITE_FULL: "unwritable",
    sqlite3.SQLITE_IOERR: "unwritable",
    sqlite3.SQLITE_READONLY: "unwritable",
    sqlite3.SQLITE_CORRUPT: "corrupt",
    sqlite3.SQLITE_NOTADB: "corrupt",
    # PostgreSQL's disk_full, io_error, read_only_sql_transaction, data_ and index_corrupted.
    **dict.fromkeys(("53100", "58030", "25006"), "unwritable"),
    **dict.fromkeys(("XX001", "XX002"), "corrupt"),
}
_SECONDS: dict[Fault, float] = {"unwritable": 300, "corrupt": 3600}
"""How long a fault counts after it was last met."""

log = logging.getLogger(__name__)


def fault_of(error: BaseException | None) -> Fault | None:
    """From a driver's error. The low byte of SQLite's code is its kind."""
    code = getattr(error, "sqlstate", None) or getattr(error, "sqlite_errorcode", 0) & 0xFF
    return _FAULTS.get(code)


class Health:
    def __init__(self) -> None:
        self._until: dict[Fault, float] = dict.fromkeys(_SECONDS, 0)

    @property
    def sound(self) -> bool:
        return time.monotonic() >= max(self._until.values())

    def met(self, fault: Fault, cause: object) -> None:
        if time.monotonic() >= self._until[fault]:
            log.error("The database is %s: %s", fault, cause)
        self._until[fault] = time.monotonic() + _SECONDS[fault]

    def writable(self) -> None:
        """An image was stored. Smaller writes succeed on a full disk too."""
        self._until["unwritable"] = 0
