"""The decision log: a JSON line for every image, which no request waits to have written."""

import asyncio
import logging
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from pydantic_core import to_json

from hpnet.answers import Answer
from hpnet.errors import ImageError
from hpnet_service import errors
from hpnet_service.metrics import Metrics
from hpnet_service.models.active import ActiveModel
from hpnet_service.telemetry import logs
from hpnet_service.telemetry.output import Output
from hpnet_service.upload import Upload

MOST_WAITING = 20_000
"""Lines that a worker holds while the output is stalled: about 10 MB."""
_FLUSH_SECONDS = 0.2
_LAST_FLUSH_SECONDS = 5
_GROUP_REQUESTS, _GROUP_SECONDS = 32, 0.05
"""Lines are made in groups, since a lone one finds the processor's caches cold."""
_QUICK_BYTES = 512 * 1024
"""More are hashed on a thread, so that the loop goes on answering."""

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Request:
    uploads: Sequence[Upload]
    outcomes: Sequence[Answer | ImageError]
    active: ActiveModel
    application: str | None
    time: float
    request_id: str | None
    trace_id: str | None


def _line(request: _Request, upload: Upload, outcome: Answer | ImageError) -> bytes:
    if isinstance(outcome, ImageError):
        answer, error = None, errors.describe(outcome).detail
    else:
        answer, error = outcome, None
    fields = {
        "time": datetime.fromtimestamp(request.time, UTC),
        "id": answer and answer.id,
        "reference": upload.reference,
        "digest": upload.digest() if isinstance(upload.data, bytes) else None,
        "status": answer.status if answer else "error",
        "label": answer and answer.label,
        "confidence": answer and answer.confidence,
        "hardness": answer and answer.hardness,
        "threshold": answer and answer.threshold,
        "reason": answer and answer.reason,
        "route": answer and answer.route,
        "review": answer and answer.review,
        "error": error,
        "model": request.active.model.bundle.id,
        "policy_version": request.active.version,
        "application": request.application,
        "request_id": request.request_id,
        "trace_id": request.trace_id,
    }
    return to_json(fields) + b"\n"


class DecisionLog:
    """Call it from one event loop."""

    def __init__(self, path: Path, metrics: Metrics) -> None:
        self._output, self._dropped = Output(path), metrics.decision_log_dropped
        self._group: list[_Request] = []
        self._group_bytes = 0
        self._timer: asyncio.TimerHandle | None = None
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
            self._end_group()
            self._stopped.set()
            thread.join(_LAST_FLUSH_SECONDS)
            if left := len(self._lines) + self._unwritten:
                log.error("The decision log is stalled, and loses its last %d lines.", left)

    async def record(
        self,
        uploads: Sequence[Upload],
        outcomes: Sequence[Answer | ImageError],
        active: ActiveModel,
        application: str | None,
    ) -> None:
        ids = logs.request_id.get(), logs.trace_id.get()
        request = _Request(uploads, outcomes, active, application, time.time(), *ids)
        size = sum(len(each.data) for each in uploads if isinstance(each.data, bytes))
        if size >= _QUICK_BYTES:
            self._end_group()
            await asyncio.to_thread(self._add, request)
            return
        if not self._group:
            self._timer = asyncio.get_running_loop().call_later(_GROUP_SECONDS, self._end_group)
        self._group.append(request)
        self._group_bytes += size
        full = len(self._group) >= _GROUP_REQUESTS or self._group_bytes >= _QUICK_BYTES
        if full or len(uploads) > 1:
            self._end_group()

    def _end_group(self) -> None:
        if self._timer:
            self._timer.cancel()
        group, self._group, self._group_bytes = self._group, [], 0
        for request in group:
            self._add(request)

    def _add(self, request: _Request) -> None:
        if len(self._lines) + self._unwritten >= MOST_WAITING:
            self._dropped.labels("stalled").inc(len(request.uploads))
            return
        for upload, outcome in zip(request.uploads, request.outcomes, strict=True):
            self._lines.append(_line(request, upload, outcome))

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
