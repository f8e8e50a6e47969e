"""What the database's files still hold of rows that were erased.

SQLite zeroes a deleted row, but not the old pages in its log, nor the copies that it leaves behind
when it moves rows between pages. Only writing the file anew is sure to lose those.
"""

from contextlib import suppress
from typing import Literal

import sqlalchemy as sa

from hpnet.errors import HpnetError
from hpnet_service.errors import DatabaseAway
from hpnet_service.storage.database import pragma
from hpnet_service.storage.queue import Queue, read_totals

REWRITTEN_BYTES = 64 * 2**20
"""A larger file is written anew only on request, since nothing can be queued meanwhile."""
_READERS_MILLISECONDS = 500


def overwrite(queue: Queue) -> bool:
    """Do what is quick about the erasures so far. True if no remnant of them is left."""
    database, clean = queue.database, False
    if not database.sqlite:
        return False
    with suppress(DatabaseAway):  # the erasure stands, and a chore tries this again
        with database.read() as connection:
            totals = read_totals(connection)
            small = _used_bytes(connection) <= REWRITTEN_BYTES
        if totals.erasures == totals.erasures_overwritten:
            return small
        with database.alone() as connection:
            if not _empty_log(connection):
                return False
            if clean := small and database.has_room(3 * _used_bytes(connection)):
                _rewrite(connection, "MEMORY")
                if not _empty_log(connection):
                    return False
        if clean or not small:
            with queue.locked() as transaction:
                transaction.totals.erasures_overwritten = totals.erasures
        return clean
    return False


def compact(queue: Queue) -> None:
    """Write anew all that can hold an image or a reference, however long it takes."""
    with queue.database.alone() as connection:
        if not queue.database.sqlite:  # the planner's statistics quote references too
            connection.exec_driver_sql("VACUUM (FULL, ANALYZE) images, items, results, erasures")
            return
        _rewrite(connection, "FILE")
        if not _empty_log(connection):
            raise HpnetError("Another program is reading the database. Try again when it is done.")


def _rewrite(connection: sa.Connection, draft: Literal["MEMORY", "FILE"]) -> None:
    connection.exec_driver_sql(f"PRAGMA temp_store = {draft}")
    try:
        connection.exec_driver_sql("VACUUM")
    finally:
        connection.exec_driver_sql("PRAGMA temp_store = DEFAULT")


def _used_bytes(connection: sa.Connection) -> int:
    pages = pragma(connection, "page_count") - pragma(connection, "freelist_count")
    return pages * pragma(connection, "page_size")


def _empty_log(connection: sa.Connection) -> bool:
    """False if a reader still needs it. Writers wait while this does, so it soon gives up."""
    usual = pragma(connection, "busy_timeout")
    pragma(connection, f"busy_timeout = {_READERS_MILLISECONDS}")
    try:
        return not pragma(connection, "wal_checkpoint(TRUNCATE)")
    finally:
        pragma(connection, f"busy_timeout = {usual}")
