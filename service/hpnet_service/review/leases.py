"""What a reviewer does: claim an image, then label, skip or release it, and maybe undo that.

A lease holds until it is used or the image is claimed again: its end only lets others claim. A
label, skip or undo can be repeated, since a caller whose reply was lost can't know if it arrived.
"""

import hashlib
import secrets
import time

import sqlalchemy as sa

from hpnet_service.audits import draws, verdicts
from hpnet_service.errors import StaleLease
from hpnet_service.review import labels
from hpnet_service.review.documents import Claim, Counts, Item, LeasedChoice
from hpnet_service.storage.queue import Priority, Queue, Row, Transaction, read_totals
from hpnet_service.storage.tables import images, items, skips

_SKIP_SECONDS = 3600
_CLOCK_SKEW = 60
"""In seconds: the next claim may reach a replica whose clock is behind."""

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
        lease = _lease(queue, secrets.token_hex(16), who, now)
        item = connection.execute(CLAIM, search | lease).first()
        if item is None:
            return None
        totals = read_totals(connection)
    if item.reason == "untrained" and not item.audit:
        with queue.locked() as transaction:
            draws.enrol(transaction, transaction.item(item.id))
            item = transaction.item(item.id)
    return _claim(queue, item, totals.backlog)


def counts(queue: Queue, who: str) -> Counts:
    skipped = sa.select(sa.func.count()).where(_withheld(who, time.time()))
    with queue.database.read() as connection:
        waiting = read_totals(connection).backlog
        return Counts(waiting=waiting, skipped=connection.execute(skipped).scalar_one())


def recall(queue: Queue, who: str) -> None:
    """Offer a reviewer again what they skipped. The skips are aged, since audits count them."""
    with queue.locked() as transaction:
        aged = skips.update().values(at=transaction.now - _SKIP_SECONDS - _CLOCK_SKEW)
        transaction.connection.execute(aged.where(_withheld(who, transaction.now)))


def renew(queue: Queue, key: str, who: str, lease: str) -> Claim:
    """The caller becomes the holder, so that work begun under a revoked token can be saved."""
    with queue.locked() as transaction:
        item = transaction.item(key)
        _check_held(item, item.holder, lease)
        return hold(queue, transaction, key, who, lease)


def label(queue: Queue, key: str, who: str, choice: LeasedChoice) -> tuple[Item, bool]:
    """The item, and whether the label is new."""
    with queue.locked() as transaction:
        item = transaction.item(key)
        if is_theirs(item, who, choice.lease) and item.state == "labelled":
            given = labels.latest(transaction, item)
            if (given.label, given.proposed) == (choice.label, choice.proposed):
                return given, False
        _check_held(item, who, choice.lease)
        return labels.give(transaction, item, who, choice), True


def release(queue: Queue, key: str, who: str, lease: str) -> None:
    with queue.locked() as transaction:
        _check_held(transaction.item(key), who, lease)
        transaction.change(key, lease=None, leased_until=0)


def skip(queue: Queue, key: str, who: str, lease: str) -> None:
    with queue.locked() as transaction:
        item = transaction.item(key)
        if is_theirs(item, who, lease) and item.state == "queued" and not item.leased_until:
            return
        _check_held(item, who, lease)
        note_skip(transaction, item, who)


def undo(queue: Queue, key: str, who: str, lease: str) -> Claim:
    """Take back a label or a skip, and hold the image again."""
    # A new lease, so that a late copy of the undone label is refused, but one that a repeat finds.
    successor = hashlib.sha256(lease.encode(errors="replace")).hexdigest()[:32]
    with queue.locked() as transaction:
        item = transaction.item(key)
        if is_theirs(item, who, successor) and item.leased_until:
            return hold(queue, transaction, key, who, successor)
        stored = sa.select(images.c.size).where(images.c.digest == item.digest)
        if not is_theirs(item, who, lease) or not transaction.connection.scalar(stored):
            raise StaleLease(
                "It is too late to undo: the image has since been claimed, corrected or erased."
            )
        if item.state == "labelled":
            labels.record(transaction, item, "queued", who)
        else:
            take_back_skip(transaction, item, who)
        transaction.change(key, place=Priority.of(item.audit).place(item.ticket))
        return hold(queue, transaction, key, who, successor)


def hold(queue: Queue, transaction: Transaction, key: str, who: str, lease: str) -> Claim:
    transaction.change(key, **_lease(queue, lease, who, transaction.now))
    return _claim(queue, transaction.item(key), transaction.totals.backlog)


def note_skip(transaction: Transaction, item: Row, who: str) -> None:
    """An audit keeps its place for the next reviewer, until it is skipped a second time."""
    handed_on = item.audit and not _skipped(transaction, item.id)
    back = Priority.SKIPPED.place(transaction.totals.ticket())
    transaction.change(item.id, place=item.place if handed_on else back, leased_until=0)
    _forget_skip(transaction, item.id, who)
    transaction.connection.execute(skips.insert().values(item=item.id, who=who, at=transaction.now))
    if item.audit:
        verdicts.leave(transaction, item.id, "skipped" if handed_on else "unknown")


def take_back_skip(transaction: Transaction, item: Row, who: str) -> None:
    _forget_skip(transaction, item.id, who)
    if item.audit:
        still = _skipped(transaction, item.id)
        verdicts.leave(transaction, item.id, "skipped" if still else "waiting")


def is_theirs(item: Row, who: str, lease: str) -> bool:
    return (item.lease, item.holder) == (lease, who)


def _check_held(item: Row, who: str, lease: str) -> None:
    """Using a lease sets `leased_until` to 0."""
    if not is_theirs(item, who, lease) or not item.leased_until:
        raise StaleLease(
            "The lease has been used or the image claimed again, so nothing was changed. Claim "
            "another image."
        )


def _withheld(who: str, now: float) -> sa.ColumnElement[bool]:
    return (skips.c.who == who) & (skips.c.at >= now - _SKIP_SECONDS)


def _skipped(transaction: Transaction, key: str) -> bool:
    return bool(transaction.connection.scalar(sa.select(sa.exists().where(skips.c.item == key))))


def _forget_skip(transaction: Transaction, key: str, who: str) -> None:
    transaction.connection.execute(skips.delete().where(skips.c.item == key, skips.c.who == who))


def _lease(queue: Queue, lease: str, who: str, now: float) -> dict[str, object]:
    until = now + queue.settings.review_lease_seconds
    return {"lease": lease, "holder": who, "leased_until": until}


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
