"""Putting an item's change into the feed and the webhook's outbox, for each request that sent it.

One image can have any number of requests. The change's own transaction covers the first page of
them, and a chore covers the rest, so that none holds the lock for long.
"""

import sqlalchemy as sa

from hpnet_service.storage.queue import Queue, Transaction
from hpnet_service.storage.tables import announcements, deliveries, feed, results

FIRST_PAGE = 100
_LATER_PAGE = 1000

_PAGE = (
    sa.select(results.c.id, results.c.ticket)
    .where(results.c.item == sa.bindparam("item"), results.c.id > sa.bindparam("reached"))
    .order_by(results.c.id)
    .limit(sa.bindparam("size"))
)
_OLDEST = sa.select(announcements).order_by(announcements.c.revision).limit(1)


def announce(transaction: Transaction, item: str, revision: int) -> None:
    """It replaces an unfinished announcement, so no id gets an older state after a newer one."""
    _announce_page(transaction, item, revision, transaction.totals.tickets, "", FIRST_PAGE)


def go_on(queue: Queue) -> bool:
    """Announce one more page. False if there was none."""
    with queue.database.read() as connection:
        if connection.execute(_OLDEST).first() is None:
            return False
    with queue.locked() as transaction:
        if row := transaction.connection.execute(_OLDEST).first():
            _announce_page(
                transaction, row.item, row.revision, row.ticket, row.reached, _LATER_PAGE
            )
    return True


def _announce_page(
    transaction: Transaction, item: str, revision: int, ticket: int, reached: str, size: int
) -> None:
    """Requests with a later `ticket` came after the change, and were told as they came."""
    execute = transaction.connection.execute
    page = execute(_PAGE, {"item": item, "reached": reached, "size": size}).all()
    if events := [{"result": r.id, "revision": revision} for r in page if r.ticket <= ticket]:
        execute(feed.insert(), events)
        if transaction.webhooks:
            execute(deliveries.insert(), [event | {"due": transaction.now} for event in events])
    if reached or len(page) == size:
        execute(announcements.delete().where(announcements.c.item == item))
    if len(page) == size:
        rest = {"item": item, "revision": revision, "ticket": ticket, "reached": page[-1].id}
        execute(announcements.insert(), rest)
