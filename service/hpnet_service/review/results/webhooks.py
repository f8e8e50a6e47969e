"""Delivering events to the operator's URL, signed as in Standard Webhooks, until they arrive."""

import base64
import hmac
import logging
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import httpx2
import sqlalchemy as sa

from hpnet.client import is_remote
from hpnet.schemas import Event, Result
from hpnet_service.review.metrics import ReviewMetrics
from hpnet_service.review.results.feed import as_announced
from hpnet_service.storage.queue import Queue
from hpnet_service.storage.tables import deliveries

_CONNECTIONS = 8
_AT_ONCE = 32
_TIMEOUT_SECONDS = 10
_LEASE_SECONDS = 120
"""If this replica dies while sending, another takes over after this long."""
_LONGEST_PAUSE = 3600
_ONE = sa.and_(
    deliveries.c.result == sa.bindparam("of"), deliveries.c.revision == sa.bindparam("change")
)

log = logging.getLogger(__name__)


class Webhooks:
    def __init__(
        self, queue: Queue, metrics: ReviewMetrics, url: str, stopped: threading.Event
    ) -> None:
        self._database, self._metrics, self._stopped = queue.database, metrics, stopped
        self._url, self._key = url, queue.settings.webhook_key
        self._http = httpx2.Client(timeout=_TIMEOUT_SECONDS, trust_env=is_remote(url))
        self._pool = ThreadPoolExecutor(_CONNECTIONS, "hpnet-webhook")

    def close(self) -> None:
        self._pool.shutdown()
        self._http.close()

    def deliver(self) -> bool:
        """Send some of the events that are due. True if more should follow at once."""
        due = self._take()
        if not due:
            return False
        faults = list(self._pool.map(self._send, [result for result, _ in due]))
        with self._database.write() as connection:
            for (result, attempts), fault in zip(due, faults, strict=True):
                if fault:
                    pause = min(2 ** min(attempts, 20), _LONGEST_PAUSE) * random.uniform(0.5, 1)
                    later = {"due": time.time() + pause, "attempts": attempts + 1}
                    connection.execute(deliveries.update().where(_ONE), _key(result) | later)
                else:
                    connection.execute(deliveries.delete().where(_ONE), _key(result))
        if failed := [fault for fault in faults if fault]:
            log.warning("%d webhook events will be sent again: %s", len(failed), failed[0])
        return len(due) == _AT_ONCE and len(failed) < len(due)

    def _take(self) -> list[tuple[Result, int]]:
        now = time.time()
        is_due = deliveries.c.due <= now
        with self._database.read() as connection:
            if not connection.scalar(sa.select(sa.exists().where(is_due))):
                return []
        query = as_announced(deliveries).add_columns(deliveries.c.attempts).where(is_due)
        query = query.order_by(deliveries.c.due).limit(_AT_ONCE)
        with self._database.write() as connection:
            rows = connection.execute(query.with_for_update(of=deliveries, skip_locked=True))
            due = [(Result(**row), row["attempts"]) for row in rows.mappings()]
            if due:
                lease = deliveries.update().where(_ONE).values(due=now + _LEASE_SECONDS)
                connection.execute(lease, [_key(result) for result, _ in due])
        return due

    def _send(self, result: Result) -> str | None:
        """What went wrong, if anything. It never quotes the URL, which may hold a secret."""
        if self._stopped.is_set():
            return "the server is stopping"
        body = Event.of(result).model_dump_json().encode()
        identity, timestamp = f"msg_{result.id}_{result.revision}", str(int(time.time()))
        signature = hmac.digest(self._key, f"{identity}.{timestamp}.".encode() + body, "sha256")
        headers = {
            "content-type": "application/json",
            "webhook-id": identity,
            "webhook-timestamp": timestamp,
            "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
        }
        try:
            with self._http.stream("POST", self._url, content=body, headers=headers) as response:
                fault = None if response.is_success else f"status {response.status_code}"
                # Reading a short body to its end keeps the connection; a long one is dropped.
                list(islice(response.iter_raw(), 4))
        except httpx2.HTTPError as error:
            fault = type(error).__name__
        self._metrics.deliveries.labels("failed" if fault else "delivered").inc()
        return fault


def _key(result: Result) -> dict[str, object]:
    return {"of": result.id, "change": result.revision}
