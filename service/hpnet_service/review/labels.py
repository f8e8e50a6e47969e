"""An item's state and label, and the class lists, which outlive a swap of the model."""

import hashlib
import json
from functools import lru_cache

import sqlalchemy as sa

from hpnet.schemas import ItemState
from hpnet_service.audits import verdicts
from hpnet_service.errors import InvalidRequest, NotFound
from hpnet_service.review.documents import Choice, ClassList, Item
from hpnet_service.review.results import announcements, feed
from hpnet_service.storage.queue import Priority, Queue, Row, Transaction
from hpnet_service.storage.tables import class_lists, items, labels, skips

_KEPT = sa.select(class_lists.c.id).where(class_lists.c.id == sa.bindparam("key"))
_APPEND = labels.insert().returning(labels.c.revision)
_CHANGES = sa.select(items.c.id, items.c.class_list, items.c.audit, *feed.LABELLING).join_from(
    items, labels, labels.c.item == items.c.id, isouter=True
)
_UNSKIP = skips.delete().where(skips.c.item == sa.bindparam("item"))


def record(
    transaction: Transaction, item: Row, state: ItemState, who: str, choice: Choice | None = None
) -> Item:
    """Every change of state goes through here. It ends any lease, which can still be undone."""
    connection, now, waits = transaction.connection, transaction.now, state == "queued"
    label, proposed = (choice.label, choice.proposed) if choice else (None, None)
    change = {"state": state, "label": label, "proposed": proposed, "at": now}
    revision = connection.execute(_APPEND, {**change, "item": item.id, "who": who}).scalar_one()
    transaction.change(
        item.id,
        state=state,
        revision=revision,
        place=Priority.of(item.audit).place(item.ticket) if waits else None,
        queued_at=now if waits else None,
        lease=item.lease if item.holder == who else None,
        leased_until=0,
    )
    connection.execute(_UNSKIP, {"item": item.id})
    transaction.totals.count(item.state, item.audit, item.size, -1)
    transaction.totals.count(state, item.audit, item.size, 1)
    if item.audit and state == "labelled":
        verdicts.judge(transaction, item.id, label)
    elif item.audit:
        verdicts.leave(transaction, item.id, "waiting" if waits else "unknown")
    announcements.announce(transaction, item.id, revision)
    about = {"id": item.id, "class_list": item.class_list, "audit": item.audit}
    return Item.model_validate({**change, **about, "by": who, "revision": revision})


def give(transaction: Transaction, item: Row, who: str, choice: Choice) -> Item:
    allowed = (None, *classes_of(transaction.connection, item.class_list))
    if choice.label not in allowed:
        raise InvalidRequest(
            "The label is not one of the classes that this image was queued under. They are at "
            f"/review/classes/{item.class_list}. For a new class, send `none_of_these` and "
            "`proposed`."
        )
    return record(transaction, item, "labelled", who, choice)


def correct(queue: Queue, item: str, who: str, choice: Choice) -> Item:
    """An admin's label. It needs no lease, and voids a reviewer's."""
    with queue.locked() as transaction:
        given = give(transaction, transaction.item(item), who, choice)
        transaction.change(item, lease=None)
        return given


def latest(transaction: Transaction, item: Row) -> Item:
    query = _CHANGES.where(labels.c.revision == item.revision)
    return Item(**transaction.connection.execute(query).mappings().one())


def history(queue: Queue, item: str) -> list[Item]:
    query = _CHANGES.where(items.c.id == item).order_by(labels.c.revision)
    with queue.database.read() as connection:
        rows = connection.execute(query).mappings().all()
    if not rows:
        raise NotFound("The queue has no item with this id.")
    return [Item(**row) for row in rows if row["revision"]]


@lru_cache(8)
def class_list_id(classes: tuple[str, ...]) -> str:
    """Models with the same classes share their items, in whatever order they list them."""
    return hashlib.sha256(json.dumps(sorted(classes)).encode()).hexdigest()[:32]


def keep_classes(transaction: Transaction, classes: tuple[str, ...]) -> None:
    key, connection = class_list_id(classes), transaction.connection
    if not connection.scalar(_KEPT, {"key": key}):
        connection.execute(class_lists.insert(), {"id": key, "classes": classes})


def class_list(queue: Queue, key: str) -> ClassList:
    with queue.database.read() as connection:
        return ClassList(id=key, classes=classes_of(connection, key))


def classes_of(connection: sa.Connection, key: str) -> list[str]:
    found = connection.scalar(sa.select(class_lists.c.classes).where(class_lists.c.id == key))
    if found is None:
        raise NotFound("No image was queued under a class list with this id.")
    return list(found)
