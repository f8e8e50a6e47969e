"""What the application learns: one result, or the feed of all changes."""

import sqlalchemy as sa

from hpnet.schemas import Result, Results
from hpnet_service.errors import NotFound
from hpnet_service.storage.queue import Queue
from hpnet_service.storage.tables import feed, items, labels, results

LABELLING = (
    sa.func.coalesce(labels.c.state, "queued").label("state"),
    labels.c.label,
    labels.c.proposed,
    labels.c.who.label("by"),
    labels.c.at,
    sa.func.coalesce(labels.c.revision, 0).label("revision"),
)
"""The fields of `Labelling`, also where an outer join found no label."""
_RESULT = (
    *results.c["id", "reference", "item", "audit", "model", "policy_version"],
    results.c.at.label("received_at"),
    *LABELLING,
)


def as_announced(events: sa.Table) -> sa.Select[*tuple[object, ...]]:
    """Each row of `feed` or `deliveries`, with the fields of its `Result` at that time."""
    return (
        sa.select(*_RESULT)
        .join_from(events, results, results.c.id == events.c.result)
        .outerjoin(labels, labels.c.revision == events.c.revision)
    )


def result(queue: Queue, key: str) -> Result:
    query = (
        sa.select(*_RESULT)
        .join_from(results, items, items.c.id == results.c.item)
        .outerjoin(labels, labels.c.revision == items.c.revision)
        .where(results.c.id == key)
    )
    with queue.database.read() as connection:
        row = connection.execute(query).mappings().first()
    if row is None:
        raise NotFound("No result has this id. Only answers that said `queued` are sure of one.")
    return Result(**row)


def after(queue: Queue, cursor: int, limit: int) -> Results:
    query = as_announced(feed).add_columns(feed.c.position).where(feed.c.position > cursor)
    with queue.database.read() as connection:
        rows = connection.execute(query.order_by(feed.c.position).limit(limit + 1)).mappings().all()
    page = rows[:limit]
    return Results(
        results=[Result(**row) for row in page],
        cursor=str(page[-1]["position"] if page else cursor),
        more=len(rows) > limit,
    )
