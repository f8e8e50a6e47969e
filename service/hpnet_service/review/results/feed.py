"""What the application learns: one result, or the feed of all changes."""

import sqlalchemy as sa

from hpnet.schemas import Result, Results
from hpnet_service.errors import NotFound
from hpnet_service.keys import UNNAMED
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
    *results.c["id", "reference", "application", "item", "audit", "model", "policy_version"],
    results.c.at.label("received_at"),
    *LABELLING,
)
PRESENT = (
    sa.select(*_RESULT)
    .join_from(results, items, items.c.id == results.c.item)
    .outerjoin(labels, labels.c.revision == items.c.revision)
)
"""Each `Result` as it stands."""


def within(scope: str | None) -> sa.ColumnElement[bool]:
    """The results of one application, or with None those of all."""
    if scope is None:
        return sa.true()
    return sa.func.coalesce(results.c.application, UNNAMED) == scope


def as_announced(events: sa.Table) -> sa.Select[*tuple[object, ...]]:
    """Each row of `feed` or `deliveries`, with the fields of its `Result` at that time."""
    return (
        sa.select(*_RESULT)
        .join_from(events, results, results.c.id == events.c.result)
        .outerjoin(labels, labels.c.revision == events.c.revision)
    )


def result(queue: Queue, key: str, scope: str | None) -> Result:
    """Another application's id gets the very answer of an unknown one."""
    query = PRESENT.where(results.c.id == key, within(scope))
    with queue.database.read() as connection:
        row = connection.execute(query).mappings().first()
    if row is None:
        raise NotFound("No result has this id. Only answers that said `queued` are sure of one.")
    return Result(**row)


def after(queue: Queue, cursor: int, limit: int, scope: str | None) -> Results:
    """The cursor passes other applications' changes too, so that none is read twice."""
    query = as_announced(feed).add_columns(feed.c.position).order_by(feed.c.position)
    with queue.database.read() as connection:
        last = connection.scalar(sa.select(sa.func.max(feed.c.position))) or 0
        query = query.where(feed.c.position > cursor, feed.c.position <= last, within(scope))
        rows = connection.execute(query.limit(limit + 1)).mappings().all()
    page, more = rows[:limit], len(rows) > limit
    return Results(
        results=[Result(**row) for row in page],
        cursor=str(page[-1]["position"] if more else max(cursor, last)),
        more=more,
    )
