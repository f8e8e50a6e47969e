"""From a request's images to their answers: the networks, the counts, and the review queue."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from hpnet.answers import Answer
from hpnet.errors import ImageError
from hpnet_service.classify.scheduler import Scheduler
from hpnet_service.metrics import Metrics
from hpnet_service.models.active import ActiveModel
from hpnet_service.review.chores import Review


@dataclass(slots=True)
class Upload:
    data: bytes | ImageError
    """The file exactly as the client had it, or why it can't be unpacked."""
    reference: str | None


@dataclass(frozen=True)
class Pipeline:
    scheduler: Scheduler
    review: Review
    metrics: Metrics

    async def classify(
        self, uploads: Sequence[Upload], active: ActiveModel, gone: Callable[[], bool]
    ) -> list[Answer | ImageError]:
        """Every route that classifies ends here. `gone` tells whether the client has hung up."""
        files = [upload.data for upload in uploads if isinstance(upload.data, bytes)]
        futures = iter(self.scheduler.submit(files, active, gone))
        results = [await next(futures) if isinstance(u.data, bytes) else u.data for u in uploads]
        outcomes: list[Answer | ImageError] = []
        arrivals = []
        for upload, result in zip(uploads, results, strict=True):
            if isinstance(result, ImageError):
                self.metrics.unreadable.inc()
                outcomes.append(result)
                continue
            if isinstance(result, Exception):
                raise result
            assert isinstance(upload.data, bytes)
            self.metrics.decision(result, active)
            self.review.traffic.count(active.version, result.reason is not None)
            answer = result.answer(active.model.bundle.id, active.policy, active.version)
            if upload.reference is not None:
                answer = answer.model_copy(update={"reference": upload.reference})
            outcomes.append(answer)
            if arrival := self.review.intake.select(upload.data, answer, result, active):
                arrivals.append(arrival)
        queued = await self.review.intake.save(arrivals) if arrivals else ()
        return [
            each.model_copy(update={"review": "queued"})
            if isinstance(each, Answer) and each.id in queued
            else each
            for each in outcomes
        ]
