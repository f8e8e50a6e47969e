"""Erasing images, and the references that they were sent with.

No result, label or audit loses its row. So the feed tells applications what was deleted, a wrong
answer stays wrong, and the learner knows which draws it lacks.
"""

import logging
from collections.abc import Collection

import sqlalchemy as sa

from hpnet.schemas import Erased
from hpnet_service.review import labels
from hpnet_service.review.erasure import recent
from hpnet_service.review.results.search import Selection
from hpnet_service.storage import remnants
from hpnet_service.storage.queue import STORED, Queue, Transaction
from hpnet_service.storage.tables import images, items, results

_AT_ONCE = 100
"""A long erasure gives up the lock after this many results."""

_SENT = results.join(items, items.c.id == results.c.item)

log = logging.getLogger(__name__)


def preview(queue: Queue, selection: Selection) -> Erased:
    theirs = sa.select(items.c.digest).select_from(_SENT).where(selection.condition).correlate(None)
    stored = sa.select(images.c.digest).where(images.c.digest.in_(theirs))
    sizes = stored.with_only_columns(sa.func.count(), sa.func.sum(images.c.size))
    sharing = items.c.digest.in_(stored), selection.condition.is_not(True)
    drawn = sa.select(sa.func.count(items.c.digest.distinct())).where(items.c.audit)
    count = sa.select(sa.func.count())
    with queue.database.read() as connection:
        found, size = connection.execute(sizes).one()
        return Erased(
            results=connection.execute(count.where(selection.condition)).scalar_one(),
            images=found,
            bytes=size or 0,
            shared=connection.execute(count.select_from(_SENT).where(*sharing)).scalar_one(),
            audits=connection.execute(drawn.where(items.c.digest.in_(stored))).scalar_one(),
            dry_run=True,
        )


def erase(queue: Queue, selection: Selection, who: str) -> Erased:
    """A reference goes in one transaction with its image, so a second try finishes a broken one."""
    with queue.database.reserve_released():
        queue.database.checkpoint()
        with queue.locked() as transaction:
            recent.note_selection(transaction, selection)
            so_far = results.c.ticket <= transaction.totals.tickets
        counts = preview(queue, selection)
        sent = sa.select(results.c.id, items.c.digest).select_from(_SENT)
        while _erase_some(queue, sent.where(selection.condition, so_far), who):
            queue.database.checkpoint()
        overwritten = remnants.overwrite(queue)
    facts = {"who": who, "results": counts.results, "images": counts.images}
    log.info("Erased by reference.", extra={"facts": facts})
    return counts.model_copy(update={"dry_run": False, "overwritten": overwritten})


def erase_item(queue: Queue, item: str, who: str) -> None:
    """Only the image. The requests that sent it keep their references."""
    with queue.locked() as transaction:
        digests = [transaction.item(item).digest]
        erase_images(transaction, digests, who)
        recent.note_images(transaction, digests)
    remnants.overwrite(queue)


def erase_images(transaction: Transaction, digests: Collection[str], who: str) -> None:
    """Under every class list, and whoever sent them. Those that wait become `deleted`."""
    execute, theirs = transaction.connection.execute, items.c.digest.in_(digests)
    waiting = sa.select(items).where(theirs, items.c.state == "queued")
    for item in execute(waiting.with_for_update()).all():
        labels.record(transaction, item, "deleted", who)
    # A purge has taken its audits out of the sample fairly, and they stay out.
    execute(items.update().where(theirs).values(reference=None, erased=items.c.erased | STORED))
    execute(images.delete().where(images.c.digest.in_(digests)))
    transaction.totals.erasures += 1


def _erase_some(queue: Queue, sent: sa.Select[str, str], who: str) -> bool:
    """False if none was left."""
    with queue.locked() as transaction:
        if rows := transaction.connection.execute(sent.limit(_AT_ONCE)).all():
            theirs = results.c.id.in_([row.id for row in rows])
            transaction.connection.execute(results.update().where(theirs).values(reference=None))
            erase_images(transaction, digests := {row.digest for row in rows}, who)
            recent.note_images(transaction, digests)
    return bool(rows)
