"""From a request to the queue: sampling, group commits, and never waiting long for the database."""

import asyncio
import logging
import math
import random
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace
from queue import SimpleQueue

from hpnet.answers import Answer
from hpnet.inference.decision import Decision
from hpnet_service.audits.sampler import Sampler
from hpnet_service.models.active import ActiveModel
from hpnet_service.review.intake.admission import admit
from hpnet_service.review.intake.arrivals import Admitted, Arrival
from hpnet_service.review.metrics import ReviewMetrics
from hpnet_service.storage.queue import Queue
from hpnet_service.upload import Upload

_GROUP_IMAGES = 512
_GROUP_BYTES = 8 * 2**20
"""Reviewers wait for the same lock, so a group is kept short."""
_GATHER_SECONDS = 0.025
"""A commit costs as much as ten images in it, so under load the next one waits for company."""
_PROBE_SECONDS = 0.25

_Request = tuple[Sequence[Arrival], Future[list[Admitted] | None]]

log = logging.getLogger(__name__)


class Intake:
    """One thread commits all that arrived during its last commit. A lone image waits for none."""

    def __init__(self, queue: Queue, metrics: ReviewMetrics) -> None:
        self._queue, self._settings, self._metrics = queue, queue.settings, metrics
        self._requests: SimpleQueue[_Request | None] = SimpleQueue()
        self._stuck_at = math.inf
        """From then on the database counts as away, and nobody waits for it."""
        self.sampler = Sampler(queue, metrics.audits_missed.labels("daily_limit"))
        self._random = random.Random()
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._write, name="hpnet-intake", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._requests.put(None)
        self._thread.join(self._settings.review_wait_seconds)

    def select(
        self,
        upload: Upload,
        answer: Answer,
        decision: Decision,
        active: ActiveModel,
        application: str | None = None,
    ) -> Arrival | None:
        """What to store for a request, if anything."""
        settings, rejected = self._settings, decision.reason is not None
        drawn = self.sampler.draw()
        wanted = (
            rejected and settings.review and self._random.random() < settings.review_sample_rate
        )
        if wanted or drawn:
            return Arrival(upload, answer, decision.guesses, active, wanted, drawn, application)
        if rejected:
            self._metrics.not_queued.labels("sampled" if settings.review else "off").inc()
        return None

    async def save(self, arrivals: Sequence[Arrival]) -> set[str]:
        """The answer ids of the rejections that are on disk in time. Accepted images don't wait."""
        future: Future[list[Admitted] | None] = Future()
        if time.monotonic() < self._stuck_at:
            self._requests.put((arrivals, future))
        else:
            self._count_audits(arrivals, None)
            future.set_result(None)
        if all(arrival.answer.status == "accepted" for arrival in arrivals):
            return set()
        try:
            async with asyncio.timeout(self._settings.review_wait_seconds):
                admitted = await asyncio.wrap_future(future)
        except TimeoutError:
            admitted = None
        queued = set()
        for index, arrival in enumerate(arrivals):
            if arrival.answer.status == "accepted":
                continue
            if admitted and not admitted[index].refused:
                queued.add(arrival.answer.id)
                self._metrics.queued.inc()
            else:
                cause = admitted[index].refused if admitted else "database"
                self._metrics.not_queued.labels(cause if arrival.wanted else "sampled").inc()
        return queued

    def _write(self) -> None:
        while self._step():
            pass

    def _step(self) -> bool:
        group: list[_Request] = []
        count = size = 0
        while request := self._requests.get():
            arrivals, future = request
            if future.set_running_or_notify_cancel():
                group.append(request)
                count += len(arrivals)
                size += sum(len(arrival.upload.file) for arrival in arrivals)
            elif drawn := [replace(each, wanted=False) for each in arrivals if each.drawn]:
                # Its response has said `not_queued`. Only rejections wait for one, so dropping
                # its audits too would leave the easy images in the sample.
                group.append((drawn, Future()))
            if self._requests.empty() or count >= _GROUP_IMAGES or size >= _GROUP_BYTES:
                break
        if group:
            self._commit(group)
        if len(group) > 1:
            self._stopped.wait(_GATHER_SECONDS)
        return request is not None

    def _commit(self, group: list[_Request]) -> None:
        self._stuck_at = time.monotonic() + self._settings.review_wait_seconds
        try:
            outcomes = iter(
                admit(self._queue, [each for arrivals, _ in group for each in arrivals])
            )
        except Exception as error:
            self._stuck_at, outcomes = 0, None
            cause = getattr(error.__cause__, "orig", error.__cause__ or error)
            log.error("Can't store images for review: %r", cause)
        for arrivals, future in group:
            admitted = [next(outcomes) for _ in arrivals] if outcomes else None
            self._count_audits(arrivals, admitted)
            future.set_result(admitted)
        if not outcomes:
            self._await_database()
        self._stuck_at = math.inf

    def _await_database(self) -> None:
        """Try it with empty transactions, so that no request pays for finding it still away."""
        while not self._stopped.wait(_PROBE_SECONDS):
            while not self._requests.empty() and (request := self._requests.get()):
                self._count_audits(request[0], None)
                if request[1].set_running_or_notify_cancel():
                    request[1].set_result(None)
            try:
                self._queue.database.checkpoint()  # the log may have had no room to grow
                self._queue.database.check_room()
                with self._queue.locked():
                    return
            except Exception:
                continue
        self._requests.put(None)  # in case the loop above took the one from `stop`

    def _count_audits(self, arrivals: Sequence[Arrival], admitted: list[Admitted] | None) -> None:
        for index, arrival in enumerate(arrivals):
            if not arrival.drawn:
                continue
            cause = admitted[index].audit_missed if admitted else "database"
            (self._metrics.audits_missed.labels(cause) if cause else self._metrics.audits).inc()
