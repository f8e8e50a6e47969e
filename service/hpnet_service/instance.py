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
from hpnet_service.models.workers import Workers
from hpnet_service.review.chores import Review
from hpnet_service.review.intake.admission import Arrival
from hpnet_service.settings import Settings
from hpnet_service.storage.database import Database

_POLL_SECONDS = 0.5
GPU_LANES = 2
"""While one batch is on the GPU, the other's inputs are stacked or its outputs are read."""

log = logging.getLogger(__name__)


class Instance:
    def __init__(self, settings: Settings, active: ActiveModel, workers: Workers) -> None:
        self.settings = settings
        self.database = Database(settings)
        self.access = Access(settings, self.database)
        self.metrics = Metrics(workers.folder)
        cores, on_gpu = workers.share(usable_cores()), active.model.networks.device == "cuda"
        with suppress(BundleError):  # a worker that replaces another may outlive the files
            active.model.networks.widen(cores)
        self.replica = Replica(active, History(self.database), Catalogue(settings, cores), workers)
        self.review = Review(self.database, settings, self.metrics, self.replica)
        self.bodies = Bodies(workers.share(settings.max_upload_mib * 2**20))
        capacity = Capacity(
            threads=cores + GPU_LANES if on_gpu else cores,
            lanes=GPU_LANES if on_gpu else cores,
            queue=workers.share(settings.max_queue),
            wait_seconds=settings.max_wait_seconds,
            pixels=workers.share(min(MAX_PIXELS, 48_000_000)),
        )
        self.scheduler = Scheduler(capacity, self.metrics)
        self.draining = False
        self._workers, self._stopped = workers, False

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self.replica.catch_up()
        self.publish()
        self.scheduler.start()
        self.review.start()
        watcher = threading.Thread(target=self._watch, name="hpnet-watcher", daemon=True)
        watcher.start()
        self._workers.report(self.replica.active.version)
        try:
            yield
        finally:
            self._stopped = True
            self._workers.wake()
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
        active = self.replica.active
        files = [upload.data for upload in uploads if isinstance(upload.data, bytes)]
        futures = iter(self.scheduler.submit(files, active, gone))
        results = [await next(futures) if isinstance(u.data, bytes) else u.data for u in uploads]
        outcomes: list[Answer | ImageError] = []
        arrivals: list[Arrival] = []
        for upload, result in zip(uploads, results, strict=True):
            if isinstance(result, Decision):
                assert isinstance(upload.data, bytes)
                outcomes.append(answer := self._answer(active, result, upload))
                if arrival := self.review.intake.select(upload.data, answer, result, active):
                    arrivals.append(arrival)
            elif isinstance(result, ImageError):
                self.metrics.unreadable.inc()
                outcomes.append(result)
            else:
                raise result
        if arrivals:
            await self.review.intake.save(arrivals)
        return outcomes

    def _answer(self, active: ActiveModel, decision: Decision, upload: Upload) -> Answer:
        self.metrics.decision(decision, active)
        self.review.traffic.count(active.version, decision.reason is not None)
        answer = decision.answer(active.model.bundle.id, active.policy, active.version)
        if upload.reference is not None:
            answer.reference = upload.reference
        return answer

    def publish(self) -> None:
        """Set the gauges. That happens on a timer and for each scrape, never for each image."""
        self.metrics.show(self.replica.active)
        self.metrics.queue_depth.set(self.scheduler.pending)
        self.metrics.upload_bytes.set(self.bodies.held)
        self.metrics.database_up.set(self.replica.database_answers)
        self.metrics.in_step.set(self.replica.in_step)

    def _watch(self) -> None:
        while True:
            self._workers.sleep(_POLL_SECONDS)
            if self._stopped:
                return
            try:
                self.replica.follow()
            except Exception:
                self.replica.database_up = False
                log.exception("Can't read the policy.")
            self.publish()
