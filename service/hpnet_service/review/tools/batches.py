"""Claiming many images, in an order that doesn't tell which are audits."""

import secrets

import sqlalchemy as sa

from hpnet_service.audits import draws
from hpnet_service.review import leases
from hpnet_service.review.documents import Claim
from hpnet_service.review.tools.reports import is_person_of, oldest_held
from hpnet_service.storage.queue import Priority, Queue
from hpnet_service.storage.tables import items, skips

_FIRST_REJECTED = Priority.REJECTED.place(0)


def claim(queue: Queue, tool: str, count: int) -> list[Claim]:
    """A coin gives each place to an audit or to a rejection, as long as both kinds wait.

    Audits so pass a long backlog, and yet no place is known to hold one.
    """
    chance = secrets.SystemRandom()
    passed_over = sa.exists().where(skips.c.item == items.c.id, is_person_of(tool))
    with queue.locked() as transaction:
        free = (
            sa.select(items)
            .where(items.c.leased_until < transaction.now, ~passed_over)
            .where(items.c.queued_at >= oldest_held(queue, transaction.now))
            .order_by(items.c.place)
            .limit(count)
            .with_for_update(skip_locked=True)
        )
        audits, others = (
            transaction.connection.execute(free.where(kind)).all()
            for kind in (items.c.place < _FIRST_REJECTED, items.c.place >= _FIRST_REJECTED)
        )
        heads = chance.getrandbits(count).bit_count()
        chosen = [*audits[:heads], *others, *audits[heads:]][:count]
        chance.shuffle(chosen)
        for item in chosen:
            if item.reason == "untrained":
                draws.enrol(transaction, item)
        return [
            leases.hold(queue, transaction, item.id, tool, secrets.token_hex(16)) for item in chosen
        ]
