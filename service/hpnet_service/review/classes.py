"""The class lists that images were queued under, which outlive a swap of the model."""

import hashlib
import json
from functools import lru_cache

import sqlalchemy as sa

from hpnet_service.errors import NotFound
from hpnet_service.review.documents import ClassList
from hpnet_service.review.store import Store, Transaction
from hpnet_service.storage.tables import class_lists

_KEPT = sa.select(class_lists.c.id).where(class_lists.c.id == sa.bindparam("key"))


@lru_cache(8)
def class_list_id(classes: tuple[str, ...]) -> str:
    """Models with the same classes share their items, in whatever order they list them."""
    return hashlib.sha256(json.dumps(sorted(classes)).encode()).hexdigest()[:32]


def keep(transaction: Transaction, classes: tuple[str, ...]) -> None:
    key, connection = class_list_id(classes), transaction.connection
    if not connection.scalar(_KEPT, {"key": key}):
        connection.execute(class_lists.insert(), {"id": key, "classes": classes})


def class_list(store: Store, key: str) -> ClassList:
    with store.database.read() as connection:
        return ClassList(id=key, classes=classes_of(connection, key))


def classes_of(connection: sa.Connection, key: str) -> list[str]:
    found = connection.scalar(sa.select(class_lists.c.classes).where(class_lists.c.id == key))
    if found is None:
        raise NotFound("No image was queued under a class list with this id.")
    return list(found)
