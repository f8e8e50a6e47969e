"""The decision log: a JSON line for every image, which no request waits to have written."""

import asyncio
import hashlib
import logging
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol

from pydantic_core import to_json

from hpnet.answers import Answer
from hpnet.errors import ImageError
from hpnet_service import errors, logs
from hpnet_service.metrics import Metrics
from hpnet_service.models.active import ActiveModel
from hpnet_service.telemetry.output import Output

MOST_WAITING = 20_000
"""Lines that a worker holds while the output is stalled: about 10 MB."""
_FLUSH_SECONDS = 0.2
_LAST_FLUSH_SECONDS = 5
_QUICK_BYTES = 512 * 1024
"""More are hashed on a thread, so that the loop goes on answering."""

log = logging.getLogger(__name__)


class Sent(Protocol):
    data: bytes | ImageError
    reference: str | None


def _digests(uploads: Sequence[Sent]) -> list[str | None]:
    return [
        hashlib.sha256(each.data).hexdigest() if isinstance(each.data, bytes) else None
        for each in uploads
    ]


class DecisionLog:
    def __init__(self, path: Path, metrics: Metrics) -> None:
        self._output, self._dropped = Output(path), metrics.decision_log_dropped
        self._lines: deque[bytes] = deque()
        self._unwritten = 0
        """Of the lines that the thread has taken."""
        self._failing = False
        self._stopped = threading.Event()

    @contextmanager
    def running(self) -> Iterator[None]:
        thread = threading.Thread(target=self._work, name="hpnet-decisions", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._stopped.set()
            thread.join(_LAST_FLUSH_SECONDS)
            if left := len(self._lines) + self._unwritten:
                log.error("The decision log is stalled, and loses its last %d lines.", left)

    async def record(
        self,
        uploads: Sequence[Sent],
        outcomes: Sequence[Answer | ImageError],
        active: ActiveModel,
        application: str | None,
    ) -> None:
        size = 0
        for upload in uploads:
            size += len(upload.data) if isinstance(upload.data, bytes) else 0
        quick = size < _QUICK_BYTES
        digests = _digests(uploads) if quick else await asyncio.to_thread(_digests, uploads)
        if len(self._lines) + self._unwritten >= MOST_WAITING:
            self._dropped.labels("stalled").inc(len(uploads))
            return
        now, request_id, trace_id = datetime.now(UTC), logs.request_id.get(), logs.trace_id.get()
        for upload, outcome, digest in zip(uploads, outcomes, digests, strict=True):
            if isinstance(outcome, ImageError):
                answer, error = None, errors.describe(outcome).detail
            else:
                answer, error = outcome, None
            line = {
                "time": now,
                "id": answer and answer.id,
                "reference": upload.reference,
                "digest": digest,
                "status": answer.status if answer else "error",
                "label": answer and answer.label,
                "confidence": answer and answer.confidence,
                "hardness": answer and answer.hardness,
                "threshold": answer and answer.threshold,
                "reason": answer and answer.reason,
                "route": answer and answer.route,
                "review": answer and answer.review,
                "error": error,
                "model": active.model.bundle.id,
                "policy_version": active.version,
                "application": application,
                "request_id": request_id,
                "trace_id": trace_id,
            }
            self._lines.append(to_json(line) + b"\n")

    def _work(self) -> None:
        while not self._stopped.wait(_FLUSH_SECONDS):
            self._flush()
        self._flush()
        self._output.close()

    def _flush(self) -> None:
        if not (count := len(self._lines)):
            return
        self._unwritten = count
        try:
            for written in self._output.write([self._lines.popleft() for _ in range(count)]):
                self._unwritten -= written
        except OSError as error:
            self._dropped.labels("write_failed").inc(self._unwritten)
            if not self._failing:
                log.error("Can't write the decision log, so its lines are dropped: %s", error)
            self._unwritten, self._failing = 0, True
        else:
            if self._failing:
                log.warning("The decision log is being written again.")
            self._failing = False
