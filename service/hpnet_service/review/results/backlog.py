"""The bound on webhook events that wait for a receiver which is away."""

import logging

import sqlalchemy as sa

from hpnet_service.review.metrics import ReviewMetrics
from hpnet_service.storage.queue import Queue
from hpnet_service.storage.tables import deliveries, items, results

SPARE_EVENTS = 100_000
"""Beyond one for each image that may wait."""
_AT_ONCE = 500

ONE = sa.and_(
    deliveries.c.result == sa.bindparam("of"), deliveries.c.revision == sa.bindparam("change")
)
# The feed has every id whose item has changed. The other events only say that an image waits.
_FIRST_TO_GO = (
    sa.select(deliveries.c.result.label("of"), deliveries.c.revision.label("change"))
    .join_from(deliveries, results, results.c.id == deliveries.c.result)
    .join(items, items.c.id == results.c.item)
    .order_by(items.c.revision.is_(None), results.c.at, deliveries.c.revision)
)

log = logging.getLogger(__name__)


def trim(queue: Queue, metrics: ReviewMetrics) -> bool:
    """Drop the oldest events beyond the bound. True if more must go."""
    most = queue.settings.review_max_items + SPARE_EVENTS
    with queue.database.read() as connection:
        count = connection.execute(sa.select(sa.func.count()).select_from(deliveries)).scalar_one()
        metrics.undelivered.set(count)
        if count <= most:
            return False
        query = _FIRST_TO_GO.limit(min(count - most, 100 * _AT_ONCE))
        keys = [dict(row) for row in connection.execute(query).mappings()]
    for start in range(0, len(keys), _AT_ONCE):
        with queue.database.write() as connection:
            connection.execute(deliveries.delete().where(ONE), keys[start : start + _AT_ONCE])
    metrics.deliveries.labels("dropped").inc(len(keys))
    metrics.undelivered.set(count - len(keys))
    log.warning("Dropped %d undelivered webhook events. Read them from /results.", len(keys))
    return count - len(keys) > most
