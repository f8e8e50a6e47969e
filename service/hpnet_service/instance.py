"""The parts of one serving process, from its start to its end."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, nullcontext, suppress

from hpnet.errors import BundleError
from hpnet_service.classify.bodies import Bodies
from hpnet_service.classify.budget import Budget
from hpnet_service.classify.pipeline import Pipeline
from hpnet_service.classify.previews import Previews
from hpnet_service.classify.scheduler import Capacity, Scheduler
from hpnet_service.classify.shared import Shared
from hpnet_service.metrics import Metrics
from hpnet_service.models.active import ActiveModel
from hpnet_service.models.catalogue import Catalogue
from hpnet_service.models.history import History
from hpnet_service.models.replica import Replica
from hpnet_service.models.workers import Workers
from hpnet_service.review.chores import Review
from hpnet_service.settings import Settings
from hpnet_service.storage.database import Database
from hpnet_service.telemetry.decisions import DecisionLog
from hpnet_service.telemetry.tracing import Tracing

_POLL_SECONDS = 0.5


class Instance:
    def __init__(
        self,
        settings: Settings,
        active: ActiveModel,
        workers: Workers,
        shared: Shared | None = None,
    ) -> None:
        shared = shared or Shared()
        self.settings, self._workers = settings, workers
        self.database, self.metrics = Database(settings), Metrics(workers.folder)
        capacity = Capacity.of(settings, workers, active.model.networks.device)
        with suppress(BundleError):  # a worker that replaces another may outlive the files
            active.model.networks.widen(capacity.lanes)
        catalogue = Catalogue(settings, capacity.lanes)
        self.replica = Replica(active, History(self.database), catalogue, workers)
        self.review = Review(self.database, settings, self.metrics, self.replica)
        self.bodies = Bodies(settings.max_upload_mib * 2**20, shared.uploads, workers.index)
        self.tracing, path = Tracing(), settings.decision_log
        self._decisions = DecisionLog(path, self.metrics) if path else None
        self.scheduler = Scheduler(capacity, self.metrics, self.tracing.provider is not None)
        # One thread more than cores, for a small image to find while large ones take the rest.
        total, threads = settings.max_decode_mib * 2**20, capacity.threads + 1
        self.budget = Budget(total, threads, shared.decoding, workers.index)
        self.previews = Previews(self.review.queue, self.budget)
        self.pipeline = Pipeline(
            self.scheduler, self.budget, self.review, self.metrics, self.tracing, self._decisions
        )
        self.draining = False

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self.replica.catch_up()
        self.scheduler.start()
        decisions = self._decisions.running() if self._decisions else nullcontext()
        with (
            closing(self.tracing),
            closing(self.database),
            self.review.running() as chores,
            decisions,
        ):
            chores.repeat(self.replica.follow, _POLL_SECONDS)
            chores.repeat(self.publish, _POLL_SECONDS)
            self._workers.report(self.replica.active.version)
            yield
            self.budget.close()
            self.scheduler.stop()

    def publish(self) -> None:
        """Set the gauges. That happens on a timer and for each scrape, never for each image."""
        self.metrics.show(self.replica.active)
        self.metrics.queue_depth.set(self.scheduler.pending)
        self.metrics.upload_bytes.set(self.bodies.held)
        self.metrics.database_up.set(self.replica.database_answers)
        self.metrics.in_step.set(self.replica.in_step)
