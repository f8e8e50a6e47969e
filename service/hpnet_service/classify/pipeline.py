"""From a request's images to their answers: the networks, the counts, and the review queue."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import accumulate

from hpnet.answers import Answer
from hpnet.errors import ImageError
from hpnet.images import inspect
from hpnet.images.cost import Cost, TooCostly
from hpnet.inference.networks import Views
from hpnet_service.classify.budget import Budget, check_pixels
from hpnet_service.classify.scheduler import Decided, Scheduler
from hpnet_service.errors import ClientGone
from hpnet_service.metrics import Metrics
from hpnet_service.models.active import ActiveModel
from hpnet_service.review.chores import Review
from hpnet_service.review.intake.arrivals import Arrival
from hpnet_service.telemetry.decisions import DecisionLog
from hpnet_service.telemetry.spans import Trace
from hpnet_service.telemetry.tracing import Tracing
from hpnet_service.upload import Upload


def _pixels(files: Sequence[bytes]) -> int:
    total = 0
    for data in files:
        with suppress(ImageError):
            total += inspect(data, longest=256).pixels
    return total


@dataclass(frozen=True)
class Pipeline:
    scheduler: Scheduler
    budget: Budget
    review: Review
    metrics: Metrics
    tracing: Tracing
    decisions: DecisionLog | None

    async def classify(
        self,
        uploads: Sequence[Upload],
        active: ActiveModel,
        gone: Callable[[], bool],
        application: str | None = None,
    ) -> list[Answer | ImageError]:
        """Every route that classifies ends here. `gone` tells whether the client has hung up."""
        files = [upload.data for upload in uploads if isinstance(upload.data, bytes)]
        if self.scheduler.is_long(len(files)):  # others would be shed for work that is then refused
            check_pixels(await asyncio.to_thread(_pixels, files))
        trace = self.tracing.current()
        futures = iter(self.scheduler.submit(files, active, gone, trace))
        results = [await next(futures) if isinstance(u.data, bytes) else u.data for u in uploads]
        if any(isinstance(result, TooCostly) for result in results):
            await self._decide_large(uploads, results, active, gone, trace)
        outcomes: list[Answer | ImageError] = []
        arrivals = []
        for upload, result in zip(uploads, results, strict=True):
            if isinstance(result, ImageError):
                self.metrics.unreadable.inc()
                outcomes.append(result)
                continue
            if isinstance(result, Exception):
                raise result
            self.metrics.decision(result)
            self.review.traffic.count(active.version, result.reason is not None)
            answer = result.answer(active.model.bundle.id, active.policy, active.version)
            if upload.reference is not None:
                answer = answer.model_copy(update={"reference": upload.reference})
            outcomes.append(answer)
            if arrival := self.review.intake.select(upload, answer, result, active, application):
                arrivals.append(arrival)
        if arrivals and (queued := await self._store(arrivals, trace)):
            outcomes = [
                each.model_copy(update={"review": "queued"})
                if isinstance(each, Answer) and each.id in queued
                else each
                for each in outcomes
            ]
        if self.decisions:
            await self.decisions.record(uploads, outcomes, active, application)
        return outcomes

    async def _store(self, arrivals: Sequence[Arrival], trace: Trace | None) -> set[str]:
        start = time.perf_counter()
        queued = await self.review.intake.save(arrivals)
        if trace and (rejected := sum(each.answer.status == "rejected" for each in arrivals)):
            trace.stage("store for review", start, time.perf_counter(), rejected)
        return queued

    async def _decide_large(
        self,
        uploads: Sequence[Upload],
        results: list[Decided],
        active: ActiveModel,
        gone: Callable[[], bool],
        trace: Trace | None,
    ) -> None:
        """Replace each result that is `TooCostly`."""
        check_pixels(sum(each.cost.pixels for each in results if isinstance(each, TooCostly)))
        costs: dict[int, Cost] = {}
        for index, result in enumerate(results):
            if isinstance(result, TooCostly):
                if refusal := self.budget.refusal(result.cost):
                    results[index] = refusal
                else:
                    costs[index] = result.cost
        self.budget.admit(list(costs.values()))

        async def decide(index: int, behind: int) -> None:
            work = partial(self._decode, uploads[index], active, gone, trace, time.perf_counter())
            views = await self.budget.run(costs[index], work, behind)
            if isinstance(views, Exception):
                results[index] = views
            else:
                results[index] = await self.scheduler.infer(views, active, trace)

        ahead = accumulate((cost.pixels for cost in costs.values()), initial=0)
        await asyncio.gather(*map(decide, costs, ahead))

    def _decode(
        self,
        upload: Upload,
        active: ActiveModel,
        gone: Callable[[], bool],
        trace: Trace | None,
        since: float,
    ) -> Views | Exception:
        if gone():
            return ClientGone("The client left before its turn.")
        start = time.perf_counter()
        try:
            return tuple(active.model.networks.decode(upload.file))
        except ImageError as error:
            return type(error)(*error.args)  # a traceback would keep the pixels alive
        finally:
            end = time.perf_counter()
            self.metrics.stage("decode", 0, end - start)
            if trace:
                trace.stage("queue", since, start, 1)
                trace.stage("decode", start, end, 1, 1)
