"""The parts of one serving process, and the way of a request's images through them."""

import logging
import threading
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress

from starlette.requests import Request

from hpnet.answers import Answer
from hpnet.errors import BundleError, ImageError
from hpnet.images import MAX_PIXELS
from hpnet.inference.cores import usable_cores
from hpnet.inference.decision import Decision
from hpnet_service.classify.scheduler import Capacity, Scheduler
from hpnet_service.http.auth import Access, Role
from hpnet_service.http.bodies import Bodies
from hpnet_service.http.uploads import Upload
from hpnet_service.metrics import Metrics
from hpnet_service.models.active import ActiveModel
from hpnet_service.models.catalogue import Catalogue
from hpnet_service.models.history import History
from hpnet_service.models.replica import Replica
from hpnet_service.process.workers import Workers
from hpnet_service.review.admission import Arrival
from hpnet_service.review.queue import ReviewQueue
from hpnet_service.settings import Settings
from hpnet_service.storage.database import Database

_POLL_SECONDS = 0.5
GPU_LANES = 2
"""While one batch is on the GPU, the other's inputs are stacked or its outputs are read."""

log = logging.getLogger(__name__)


class Service:
    def __init__(self, settings: Settings, serving: ActiveModel, siblings: Workers) -> None:
        self.settings = settings
        self.database = Database(settings)
        self.access = Access(settings, self.database)
        self.metrics = Metrics(siblings.folder)
        cores, on_gpu = siblings.share(usable_cores()), serving.model.networks.device == "cuda"
        with suppress(BundleError):  # a worker that replaces another may outlive the files
            serving.model.networks.widen(cores)
        self.replica = Replica(
            serving, History(self.database), Catalogue(settings, cores), siblings
        )
        self.review = ReviewQueue(self.database, settings, self.metrics, self.replica)
        self.bodies = Bodies(siblings.share(settings.max_upload_mib * 2**20))
        capacity = Capacity(
            threads=cores + GPU_LANES if on_gpu else cores,
            lanes=GPU_LANES if on_gpu else cores,
            queue=siblings.share(settings.max_queue),
            wait_seconds=settings.max_wait_seconds,
            pixels=siblings.share(min(MAX_PIXELS, 48_000_000)),
        )
        self.scheduler = Scheduler(capacity, self.metrics)
        self.draining = False
        self._siblings, self._stopped = siblings, False

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self.replica.catch_up()
        self.publish()
        self.scheduler.start()
        self.review.start()
        watcher = threading.Thread(target=self._watch, name="hpnet-watcher", daemon=True)
        watcher.start()
        self._siblings.report(self.replica.serving.version)
        try:
            yield
        finally:
            self._stopped = True
            self._siblings.wake()
            self.scheduler.stop()
            self.review.stop()
            watcher.join(timeout=5)
            self.database.close()

    async def check_key(self, request: Request) -> None:
        if not self.access.open:
            await self.access.require(Role.APPLICATION, request.headers.get("authorization"))

    async def receive(self, request: Request) -> bytes:
        """The body of a request to classify. Refusals come first, before it is read."""
        await self.check_key(request)
        self.scheduler.admit()
        return await self.bodies.read(request)

    async def classify(
        self, uploads: Sequence[Upload], gone: Callable[[], bool]
    ) -> list[Answer | ImageError]:
        """Every route that classifies ends here. All uploads meet one model and one policy."""
        serving = self.replica.serving
        files = [upload.data for upload in uploads if isinstance(upload.data, bytes)]
        futures = iter(self.scheduler.submit(files, serving, gone))
        results = [await next(futures) if isinstance(u.data, bytes) else u.data for u in uploads]
        outcomes: list[Answer | ImageError] = []
        arrivals: list[Arrival] = []
        for upload, result in zip(uploads, results, strict=True):
            if isinstance(result, Decision):
                assert isinstance(upload.data, bytes)
                outcomes.append(answer := self._answer(serving, result, upload))
                if arrival := self.review.intake.select(upload.data, answer, result, serving):
                    arrivals.append(arrival)
            elif isinstance(result, ImageError):
                self.metrics.unreadable.inc()
                outcomes.append(result)
            else:
                raise result
        if arrivals:
            await self.review.intake.store(arrivals)
        return outcomes

    def _answer(self, serving: ActiveModel, decision: Decision, upload: Upload) -> Answer:
        self.metrics.decision(decision, serving)
        self.review.traffic.count(serving.version, decision.reason is not None)
        answer = decision.answer(serving.model.bundle.id, serving.policy, serving.version)
        if upload.reference is not None:
            answer.reference = upload.reference
        return answer

    def publish(self) -> None:
        """Set the gauges. That happens on a timer and for each scrape, never for each image."""
        self.metrics.serving(self.replica.serving)
        self.metrics.queue_depth.set(self.scheduler.pending)
        self.metrics.upload_bytes.set(self.bodies.held)
        self.metrics.database_up.set(self.replica.database_answers)
        self.metrics.in_step.set(self.replica.in_step)

    def _watch(self) -> None:
        while True:
            self._siblings.sleep(_POLL_SECONDS)
            if self._stopped:
                return
            try:
                self.replica.follow()
            except Exception:
                self.replica.database_up = False
                log.exception("Can't read the policy.")
            self.publish()
