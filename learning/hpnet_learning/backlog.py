"""Answering the images that were queued while there was no model.

They are a fair sample of traffic, so the certificate holds for them. Each is judged once: what a
model has rejected is harder than traffic, and stays with people.
"""

import time
from dataclasses import asdict

import sqlalchemy as sa

from hpnet.errors import ImageError
from hpnet.inference.cores import parallel_map
from hpnet.inference.decision import Decision
from hpnet_learning.splits import Stored
from hpnet_service.models.active import ActiveModel
from hpnet_service.review import labels
from hpnet_service.review.documents import Choice
from hpnet_service.storage.queue import Queue, Row
from hpnet_service.storage.tables import items

_AT_ONCE = 64
_UNJUDGED = items.c.place.is_not(None) & (items.c.reason == "untrained") & ~items.c.audit


def unjudged(queue: Queue) -> list[Row]:
    """The next few, in the queue's order, which is random."""
    free = _UNJUDGED & (items.c.leased_until < time.time())
    query = sa.select(items.c.id, items.c.digest).where(free).order_by(items.c.place)
    with queue.database.read() as connection:
        return list(connection.execute(query.limit(_AT_ONCE)))


def judge(queue: Queue, active: ActiveModel, waiting: list[Row]) -> None:
    networks, stored = active.model.networks, Stored(queue.database)

    def decide(row: Row) -> Decision:
        try:
            return networks.decide([networks.decode(stored.read(row.digest))], active.policy)[0]
        except ImageError:
            return Decision(1, "hard", None, [])

    decisions = list(parallel_map(decide, waiting))
    with queue.locked() as transaction:
        for row, decision in zip(waiting, decisions, strict=True):
            item = transaction.item(row.id)
            if item.state != "queued" or item.audit or item.leased_until > transaction.now:
                continue  # a person has taken it meanwhile
            hints = [asdict(guess) for guess in decision.guesses]
            reason, who = decision.reason, active.model.bundle.id
            transaction.change(row.id, reason=reason, hardness=decision.hardness, suggestions=hints)
            if reason is None:
                answer = Choice(label=decision.guesses[0].label)
                labels.record(transaction, item, "answered", who, answer)
