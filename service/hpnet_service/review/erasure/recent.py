"""The erasures of the last minutes, for images that were on their way to the database meanwhile.

Those wait in the memory of any worker of any replica, so each intake looks here before it stores.
A row has the SHA-256 of a file, of a reference, or of a prefix of some `length`: never the text.
"""

import hashlib
import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import sqlalchemy as sa

from hpnet_service.keys import UNNAMED
from hpnet_service.review.results.search import Selection
from hpnet_service.storage.queue import Queue, Row, Transaction
from hpnet_service.storage.tables import erasures

KEPT_SECONDS = 600
"""Far longer than an intake holds an image."""

_SINCE = sa.select(erasures).where(erasures.c.at >= sa.bindparam("since"))


def note_selection(transaction: Transaction, selection: Selection) -> None:
    row = erasures.insert().values(
        at=transaction.now,
        kind="reference",
        digest=_digest(selection.text),
        length=len(selection.prefix) if selection.prefix else None,
        application=selection.application,
    )
    transaction.connection.execute(row)


def note_images(transaction: Transaction, digests: Collection[str]) -> None:
    rows = [{"at": transaction.now, "kind": "image", "digest": digest} for digest in digests]
    transaction.connection.execute(erasures.insert(), rows)


def drop_old(queue: Queue) -> None:
    """A short reference could be guessed from its digest."""
    old = erasures.c.at < time.time() - KEPT_SECONDS
    with queue.database.read() as connection:
        found = connection.scalar(sa.select(sa.exists().where(old)))
    if found:
        with queue.database.write() as connection:
            connection.execute(erasures.delete().where(old))


@dataclass(frozen=True)
class Recent:
    """Each method asks whether something was erased after the time `since`."""

    rows: list[Row]

    @classmethod
    def read(cls, transaction: Transaction, since: float) -> Self:
        return cls(list(transaction.connection.execute(_SINCE, {"since": since})))

    def image(self, digest: str, since: float) -> bool:
        return any(r.digest == digest and r.kind == "image" and r.at >= since for r in self.rows)

    def reference(self, text: str | None, application: str | None, since: float) -> bool:
        return text is not None and any(
            row.kind == "reference"
            and row.at >= since
            and row.application in (None, application or UNNAMED)
            and row.digest == _digest(text[: row.length])
            for row in self.rows
        )


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
