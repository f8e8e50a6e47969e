"""The stored bytes: showing them, and letting go of those that were exported or have expired."""

import io
import time

import sqlalchemy as sa

from hpnet.images import picture
from hpnet.images.preprocess import Levels
from hpnet_service.audits import draws
from hpnet_service.errors import NotFound
from hpnet_service.review import labels
from hpnet_service.review.documents import Purged
from hpnet_service.storage.queue import STORED, SYSTEM, Queue
from hpnet_service.storage.tables import audits, images, items, totals

_AT_ONCE = 100
"""Long jobs give up the lock after this many images."""

_OF_IMAGE = items.c.digest == images.c.digest
_UNEXPORTED = (items.c.state == "labelled") & items.c.exported.is_distinct_from(items.c.revision)
_UNPURGED = audits.c.serial > sa.select(totals.c.audits_purged).scalar_subquery()
_NEEDED = sa.exists().where(
    _OF_IMAGE,
    (items.c.state == "queued")
    | (_UNEXPORTED & ~items.c.audit)
    | sa.exists().where(audits.c.item == items.c.id, _UNPURGED),
)
"""An audit stays until an export has it, with a label or without."""
_LEARNT = sa.exists().where(_OF_IMAGE, (items.c.state == "labelled") | items.c.audit)


def original(queue: Queue, item: str) -> bytes:
    query = sa.select(images.c.data).where(_OF_IMAGE, items.c.id == item)
    with queue.database.read() as connection:
        data: bytes | None = connection.scalar(query)
    if data is None:
        raise NotFound("No image is stored under this id. It may have been purged or deleted.")
    return data


def preview(queue: Queue, item: str, longest: int, levels: Levels | None) -> bytes:
    """A JPEG of the image as the networks' decoder sees it."""
    buffer = io.BytesIO()
    picture(original(queue, item), longest, levels).save(buffer, "JPEG", quality=92, subsampling=0)
    return buffer.getvalue()


def purge(queue: Queue) -> Purged:
    """Erase the images whose present labels have all been exported, unless a learner needs them.

    Audits go in the order drawn, so that those left for the next export are a fair sample too.
    """
    with queue.database.reserve_released():
        queue.database.checkpoint()
        _pass_exported_audits(queue)
        with queue.database.read() as connection:
            spare = sa.select(images.c.digest, _LEARNT & draws.learning()).where(~_NEEDED)
            found = connection.execute(spare).all()
        digests = [digest for digest, learnt in found if not learnt]
        sizes: list[int] = []
        for start in range(0, len(digests), _AT_ONCE):
            some = images.c.digest.in_(digests[start : start + _AT_ONCE])
            with queue.locked() as transaction, queue.database.sparing(transaction.connection):
                erase = images.delete().where(some, ~_NEEDED).returning(images.c.size)
                sizes += transaction.connection.scalars(erase)
            queue.database.checkpoint()
        queue.database.shrink()
    return Purged(images=len(sizes), bytes=sum(sizes), kept=len(found) - len(digests))


def _pass_exported_audits(queue: Queue) -> None:
    relabelled = sa.select(sa.func.min(audits.c.serial)).where(
        audits.c.item == items.c.id, _UNPURGED, _UNEXPORTED, STORED
    )
    with queue.locked() as transaction:
        last = transaction.totals.audits_exported
        if first_kept := transaction.connection.scalar(relabelled):
            last = min(last, first_kept - 1)
        transaction.totals.audits_purged = max(last, transaction.totals.audits_purged)


def expire(queue: Queue, seconds: float) -> int:
    """Take out some of the images that have waited longer than this, and say how many.

    An audit keeps its bytes, since the export counts it as an error.
    """
    now = time.time()
    old = sa.select(items).where(items.c.queued_at < now - seconds, items.c.leased_until < now)
    with queue.locked() as transaction:
        query = old.order_by(items.c.queued_at).limit(_AT_ONCE).with_for_update()
        expired = transaction.connection.execute(query).all()
        for item in expired:
            labels.record(transaction, item, "expired", SYSTEM)
        theirs = images.c.digest.in_([item.digest for item in expired])
        transaction.connection.execute(images.delete().where(theirs, ~_NEEDED))
    return len(expired)
