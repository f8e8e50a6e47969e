"""The one kind of transaction that changes the queue.

It holds the lock on the row of totals. That keeps the caps exact without counting rows, and makes
serial numbers commit in order, so that a reader of the feed never passes one that is yet to appear.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from typing import Any

import sqlalchemy as sa

from hpnet_service.errors import NotFound
from hpnet_service.settings import Settings
from hpnet_service.storage.database import Database
from hpnet_service.storage.tables import images, items, totals

Row = sa.Row[*tuple[Any, ...]]

STORED = sa.exists().where(images.c.digest == items.c.digest)
"""Whether an item's bytes are in the database."""

SYSTEM = "hpnet"
"""Who made a change that no person made."""


class Priority(IntEnum):
    """Audits go first, so that a long backlog never delays the alarm."""

    AUDIT = 0
    REJECTED = 1
    SKIPPED = 2

    @classmethod
    def of(cls, audit: bool) -> "Priority":
        return cls.AUDIT if audit else cls.REJECTED

    def place(self, ticket: int) -> int:
        return self << 56 | ticket


@dataclass
class Totals:
    tickets: int
    waiting: int
    """Rejected images that wait. Audits are counted apart, since they have room of their own."""
    waiting_bytes: int
    audits: int
    audit_bytes: int
    labelled: int
    expired: int
    verdicts: int
    """Rises whenever an audit's verdict changes."""
    verdicts_tested: int
    alarm_after: int
    """The last audit before the alarm's test began."""
    alarm_since: float | None
    acknowledged_by: str | None
    acknowledged_at: float | None
    audits_exported: int
    """The last audit that the last export reached."""
    audits_purged: int
    """The audits up to this one are in no later export."""
    draws_after: int
    """The last audit before the alarm last fired. Only later ones certify a learnt model."""
    erasures: int
    """Rises whenever something is erased."""
    erasures_overwritten: int

    @property
    def backlog(self) -> int:
        return self.waiting + self.audits

    def ticket(self) -> int:
        self.tickets += 1
        return self.tickets

    def count(self, state: str, audit: bool, size: int, by: int) -> None:
        """An item enters a state (`by` is 1) or leaves it (-1)."""
        if state == "queued" and audit:
            self.audits += by
            self.audit_bytes += by * size
        elif state == "queued":
            self.waiting += by
            self.waiting_bytes += by * size
        elif state == "labelled":
            self.labelled += by
        elif state == "expired":
            self.expired += by


_TOTALS = sa.select(*(totals.c[field.name] for field in fields(Totals)))
_LOCK = _TOTALS.with_for_update()
_SAVE = totals.update()
_ITEM = sa.select(items).where(items.c.id == sa.bindparam("item")).with_for_update()
_CHANGE = items.update().where(items.c.id == sa.bindparam("item"))
# A replica that freezes with the lock must not stop the others for long.
_PATIENCE = sa.select(
    sa.func.set_config("lock_timeout", "10s", True),
    sa.func.set_config("idle_in_transaction_session_timeout", "8s", True),
)


@dataclass(frozen=True)
class Transaction:
    connection: sa.Connection
    totals: Totals
    """Changes to it are saved with the rest."""
    now: float
    webhooks: bool

    def item(self, item: str) -> Row:
        """Locked too, since claims don't wait for the totals."""
        if (row := self.connection.execute(_ITEM, {"item": item}).first()) is None:
            raise NotFound("The queue has no item with this id.")
        return row

    def change(self, item: str, **values: object) -> None:
        self.connection.execute(_CHANGE, {"item": item, **values})


@dataclass(frozen=True)
class Queue:
    database: Database
    settings: Settings

    @contextmanager
    def locked(self) -> Iterator[Transaction]:
        with self.database.write() as connection:
            if not self.database.sqlite:
                connection.execute(_PATIENCE)
            before = Totals(*connection.execute(_LOCK).one())
            after, webhooks = replace(before), self.settings.webhook_url is not None
            yield Transaction(connection, after, time.time(), webhooks)
            if after != before:
                connection.execute(_SAVE, vars(after))


def read_totals(connection: sa.Connection) -> Totals:
    return Totals(*connection.execute(_TOTALS).one())
