"""Delivering events to the operator's URL, signed as in Standard Webhooks, until they arrive."""

import asyncio
import base64
import hmac
import logging
import random
import threading
import time
from contextlib import suppress

import httpx2
import sqlalchemy as sa

from hpnet.client.connection import is_remote
from hpnet.schemas import Event, Result
from hpnet_service.review.metrics import ReviewMetrics
from hpnet_service.review.results.backlog import ONE
from hpnet_service.review.results.feed import as_announced
from hpnet_service.storage.queue import Queue
from hpnet_service.storage.tables import deliveries

_CONNECTIONS = 8
_AT_ONCE = 32
TIMEOUT_SECONDS = 10
"""For a whole attempt, since a timeout on each read never ends a reply that trickles."""
_BODY_SECONDS = 0.1
_LEASE_SECONDS = 120
"""If this replica dies while sending, another takes over after this long."""
_LONGEST_PAUSE = 3600

log = logging.getLogger(__name__)


class Webhooks:
    def __init__(
        self, queue: Queue, metrics: ReviewMetrics, url: str, stopped: threading.Event
    ) -> None:
        self._database, self._metrics, self._stopped = queue.database, metrics, stopped
        self._url, self._key = url, queue.settings.webhook_key
        self._tls = httpx2.create_ssl_context(trust_env=is_remote(url))

    def deliver(self) -> bool:
        """Send some of the events that are due. True if more should follow at once."""
        due = self._take()
        if not due:
            return False
        faults = asyncio.run(self._send_all([result for result, _ in due]))
        with self._database.write() as connection:
            for (result, attempts), fault in zip(due, faults, strict=True):
                if fault:
                    pause = min(2 ** min(attempts, 20), _LONGEST_PAUSE) * random.uniform(0.5, 1)
                    later = {"due": time.time() + pause, "attempts": attempts + 1}
                    connection.execute(deliveries.update().where(ONE), _key(result) | later)
                else:
                    connection.execute(deliveries.delete().where(ONE), _key(result))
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
                lease = deliveries.update().where(ONE).values(due=now + _LEASE_SECONDS)
                connection.execute(lease, [_key(result) for result, _ in due])
        return due

    async def _send_all(self, results: list[Result]) -> list[str | None]:
        """What went wrong with each, if anything. Stopping the server cuts the attempts short."""
        turns, remote = asyncio.Semaphore(_CONNECTIONS), is_remote(self._url)
        async with httpx2.AsyncClient(verify=self._tls, timeout=None, trust_env=remote) as http:

            async def in_turn(result: Result) -> str | None:
                async with turns:
                    return await self._send(http, result)

            tasks = [asyncio.create_task(in_turn(result)) for result in results]
            unfinished = set(tasks)
            while unfinished and not self._stopped.is_set():
                _, unfinished = await asyncio.wait(unfinished, timeout=0.1)
            for task in unfinished:
                task.cancel()
            await asyncio.wait(tasks)
        return ["the server is stopping" if task.cancelled() else task.result() for task in tasks]

    async def _send(self, http: httpx2.AsyncClient, result: Result) -> str | None:
        """The fault never quotes the URL, which may hold a secret."""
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
            async with (
                asyncio.timeout(TIMEOUT_SECONDS),
                http.stream("POST", self._url, content=body, headers=headers) as response,
            ):
                fault = None if response.is_success else f"status {response.status_code}"
                # Reading a short body to its end keeps the connection; a long one is dropped.
                with suppress(TimeoutError, httpx2.HTTPError):
                    async with asyncio.timeout(_BODY_SECONDS):
                        async for _ in response.aiter_raw():
                            pass
        except (httpx2.HTTPError, TimeoutError) as error:
            fault = type(error).__name__
        self._metrics.deliveries.labels("failed" if fault else "delivered").inc()
        return fault


def _key(result: Result) -> dict[str, object]:
    return {"of": result.id, "change": result.revision}
