"""What a reviewer does: claim an image, then label, skip or release it, and maybe undo that."""

import secrets
import time

import sqlalchemy as sa

from hpnet_service.audits import verdicts
from hpnet_service.errors import StaleLease
from hpnet_service.review import labels
from hpnet_service.review.documents import Claim, Item, LeasedChoice
from hpnet_service.storage.queue import Priority, Queue, Row, Transaction, read_totals
from hpnet_service.storage.tables import images, items, skips

_SKIP_SECONDS = 3600

_candidate = items.alias("candidate")
_skipped_at = sa.select(skips.c.at).where(
    skips.c.item == _candidate.c.id, skips.c.who == sa.bindparam("who")
)
_next = (
    sa.select(_candidate.c.id)
    .where(_candidate.c.place.is_not(None), _candidate.c.leased_until < sa.bindparam("now"))
    .where(sa.func.coalesce(_skipped_at.scalar_subquery(), 0) < sa.bindparam("skipped_before"))
    .order_by(_candidate.c.place)
    .limit(1)
    .with_for_update(skip_locked=True)
)
CLAIM = items.update().where(items.c.id == _next.scalar_subquery()).returning(items)


def claim(queue: Queue, who: str) -> Claim | None:
    with queue.database.write() as connection:
        now = time.time()
        search = {"who": who, "now": now, "skipped_before": now - _SKIP_SECONDS}
        item = connection.execute(CLAIM, search | _new_lease(queue, who, now)).first()
        if item is None:
            return None
        totals = read_totals(connection)
    return _claim(queue, item, totals.backlog)


def label(queue: Queue, key: str, who: str, choice: LeasedChoice) -> Item:
    with queue.locked() as transaction:
        return labels.give(transaction, _held(transaction, key, who, choice.lease), who, choice)


def release(queue: Queue, key: str, who: str, lease: str) -> None:
    with queue.locked() as transaction:
        _held(transaction, key, who, lease)
        transaction.change(key, lease=None, leased_until=0)


def skip(queue: Queue, key: str, who: str, lease: str) -> None:
    """An audit keeps its place for the next reviewer, until it is skipped a second time."""
    with queue.locked() as transaction:
        item = _held(transaction, key, who, lease)
        handed_on = item.audit and not _skipped(transaction, key)
        back = Priority.SKIPPED.place(transaction.totals.ticket())
        transaction.change(key, place=item.place if handed_on else back, leased_until=0)
        _forget_skip(transaction, key, who)
        transaction.connection.execute(skips.insert().values(item=key, who=who, at=transaction.now))
        if item.audit:
            verdicts.leave(transaction, key, "skipped" if handed_on else "unknown")


def undo(queue: Queue, key: str, who: str, lease: str) -> Claim:
    """Take back a label or a skip, and hold the image again."""
    with queue.locked() as transaction:
        item = transaction.item(key)
        stored = sa.select(images.c.size).where(images.c.digest == item.digest)
        if (item.lease, item.holder) != (lease, who) or not transaction.connection.scalar(stored):
            raise StaleLease(
                "It is too late to undo: the image has since been claimed, corrected or erased."
            )
        if item.state == "labelled":
            labels.record(transaction, item, "queued", who)
        else:
            _forget_skip(transaction, key, who)
            if item.audit:
                verdicts.leave(
                    transaction, key, "skipped" if _skipped(transaction, key) else "waiting"
                )
        place = Priority.of(item.audit).place(item.ticket)
        transaction.change(key, place=place, **_new_lease(queue, who, transaction.now))
        return _claim(queue, transaction.item(key), transaction.totals.backlog)


def _held(transaction: Transaction, key: str, who: str, lease: str) -> Row:
    item = transaction.item(key)
    if (item.lease, item.holder) != (lease, who) or item.leased_until < transaction.now:
        raise StaleLease(
            "The lease has expired or been used, so nothing was changed. Claim an image again."
        )
    return item


def _skipped(transaction: Transaction, key: str) -> bool:
    return bool(transaction.connection.scalar(sa.select(sa.exists().where(skips.c.item == key))))


def _forget_skip(transaction: Transaction, key: str, who: str) -> None:
    transaction.connection.execute(skips.delete().where(skips.c.item == key, skips.c.who == who))


def _new_lease(queue: Queue, who: str, now: float) -> dict[str, object]:
    until = now + queue.settings.review_lease_seconds
    return {"lease": secrets.token_hex(16), "holder": who, "leased_until": until}


def _claim(queue: Queue, item: Row, backlog: int) -> Claim:
    return Claim(
        id=item.id,
        lease=item.lease,
        expires_at=item.leased_until,
        lease_seconds=queue.settings.review_lease_seconds,
        class_list=item.class_list,
        suggestions=[] if item.audit else item.suggestions,
        reason=None if item.audit else item.reason,
        hardness=None if item.audit else item.hardness,
        audit=item.audit,
        reference=item.reference,
        queued_at=item.queued_at,
        backlog=backlog,
    )
