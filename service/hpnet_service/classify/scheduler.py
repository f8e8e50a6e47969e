"""Decoding and inference, on threads that take what is waiting and never wait for more.

A thread decodes a batch, then runs the networks if one of the device's lanes is free. A CPU has
a lane for every thread, so that is one hop. A GPU has few: the other threads go on decoding, and
what they pile up meanwhile is the next, larger batch.
"""

import asyncio
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

from hpnet.errors import ImageError
from hpnet.images.cost import Cost, limited
from hpnet.inference.cores import usable_cores
from hpnet.inference.decision import Decision
from hpnet.inference.networks import Views
from hpnet.inference.runtime import Device
from hpnet_service.errors import ClientGone, Overloaded
from hpnet_service.metrics import Metrics
from hpnet_service.models.active import ActiveModel
from hpnet_service.models.workers import Workers
from hpnet_service.settings import Settings
from hpnet_service.telemetry import spans
from hpnet_service.telemetry.spans import Trace

GPU_LANES = 2
"""While one batch is on the GPU, the other's inputs are stacked or its outputs are read."""
_THREAD_MEMORY = 32 * 2**20
_IMAGE_PIXELS, _REQUEST_PIXELS = 4_000_000, 32_000_000
"""Other requests wait for these threads, so they leave anything larger to the `Budget`."""
_BATCH_BYTES = 512 * 1024
"""Large files take long to decode, so they spread over the threads instead of sharing one."""
_MEMORY = 0.02
"""How quickly the estimate of an image's cost forgets."""

Decided = Decision | Exception


@dataclass(slots=True)
class _Job:
    data: bytes
    active: ActiveModel
    gone: Callable[[], bool]
    future: asyncio.Future[Decided]
    since: float
    limit: Cost
    trace: Trace | None
    views: Views = ()


@dataclass(frozen=True, kw_only=True)
class Capacity:
    threads: int
    lanes: int
    """How many threads may run networks at once."""
    queue: int
    wait_seconds: float

    @classmethod
    def of(cls, settings: Settings, workers: Workers, device: Device) -> Self:
        cores = workers.share(usable_cores())
        return cls(
            threads=cores + GPU_LANES if device == "cuda" else cores,
            lanes=GPU_LANES if device == "cuda" else cores,
            queue=workers.share(settings.max_queue),
            wait_seconds=settings.max_wait_seconds,
        )


class Scheduler:
    """Call it from one event loop."""

    def __init__(self, capacity: Capacity, metrics: Metrics, traced: bool = False) -> None:
        self.pending = 0
        """Images submitted and not yet answered."""
        self._capacity, self._metrics = capacity, metrics
        self._changed = threading.Condition(threading.Lock())
        self._waiting: deque[_Job] = deque()
        self._decoded: deque[_Job] = deque()
        self._lanes, self._idle, self._stopped = capacity.lanes, 0, False
        self._decode_seconds = self._infer_seconds = 0.0
        self._traced = traced
        self._threads = [
            threading.Thread(target=self._work, name=f"hpnet-scheduler-{i}", daemon=True)
            for i in range(capacity.threads)
        ]

    def start(self) -> None:
        self._loop = asyncio.get_running_loop()
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()

    def admit(self) -> None:
        """Raise `Overloaded` if more work would wait too long."""
        limits = self._capacity
        if self.pending >= limits.queue:
            raise Overloaded("images")
        if self.pending > 2 * limits.threads and self._seconds(self.pending) > limits.wait_seconds:
            raise Overloaded("work")

    def is_long(self, count: int) -> bool:
        """Whether so many images of one request would be a real share of the longest wait."""
        return count > 1 and self._seconds(count) > self._capacity.wait_seconds / 10

    def _seconds(self, count: int) -> float:
        each = (self._decode_seconds + self._infer_seconds) / self._capacity.threads
        return count * max(each, self._infer_seconds / self._capacity.lanes)

    def submit(
        self,
        files: Sequence[bytes],
        active: ActiveModel,
        gone: Callable[[], bool],
        trace: Trace | None = None,
    ) -> list[asyncio.Future[Decided]]:
        """A future for each file. Its result is a `Decision`, or the error that it met.

        That is `TooCostly` for a large image, which is to be decoded elsewhere and then inferred.
        """
        self.admit()
        now, create = time.perf_counter(), self._loop.create_future
        limit = Cost(_THREAD_MEMORY, min(_IMAGE_PIXELS, _REQUEST_PIXELS // (len(files) or 1)))
        jobs = [_Job(data, active, gone, create(), now, limit, trace) for data in files]
        self.pending += len(jobs)
        with self._changed:
            self._waiting.extend(jobs)
            self._changed.notify(len(jobs))
        return [job.future for job in jobs]

    def infer(
        self, views: Views, active: ActiveModel, trace: Trace | None
    ) -> asyncio.Future[Decided]:
        future, now = self._loop.create_future(), time.perf_counter()
        job = _Job(b"", active, bool, future, now, Cost(0, 0), trace, views)
        self.pending += 1
        with self._changed:
            self._decoded.append(job)
            self._changed.notify()
        return job.future

    def _work(self) -> None:
        while self._step():
            pass

    def _step(self) -> bool:
        with self._changed:
            while not (batch := self._to_infer() or self._to_decode()):
                if self._stopped:
                    return False
                self._idle += 1
                self._changed.wait()
                self._idle -= 1
        if not batch[0].views:
            decoded = self._decode(batch)
            with self._changed:
                self._decoded.extend(decoded)
                batch = self._to_infer()
        if batch:
            self._infer(batch)
        return True

    def _to_decode(self) -> list[_Job]:
        if not self._waiting:
            return []
        size = self._waiting[0].active.model.networks.batch_size
        if len(self._decoded) >= 2 * size:
            return []
        size = min(size, math.ceil(len(self._waiting) / (self._idle + 1)))
        batch = [self._waiting.popleft()]
        room = _BATCH_BYTES - len(batch[0].data)
        while len(batch) < size and (room := room - len(self._waiting[0].data)) >= 0:
            batch.append(self._waiting.popleft())
        if self._waiting:
            self._changed.notify()
        return batch

    def _to_infer(self) -> list[_Job]:
        if not (self._decoded and self._lanes):
            return []
        self._lanes -= 1
        batch = [self._decoded.popleft()]
        active = batch[0].active
        size = active.model.networks.batch_size
        while self._decoded and len(batch) < size and self._decoded[0].active is active:
            batch.append(self._decoded.popleft())
        if self._decoded or self._waiting:
            self._changed.notify()
        return batch

    def _decode(self, batch: list[_Job]) -> list[_Job]:
        start = time.perf_counter()
        failed: list[tuple[_Job, Decided]] = []
        for job in batch:
            try:
                if job.gone():
                    raise ClientGone("The client left before its turn.")
                with limited(job.limit):
                    job.views = job.active.model.networks.decode(job.data)
            except (ImageError, ClientGone) as error:
                # A traceback would keep the pixels of its frames alive.
                failed.append((job, type(error)(*error.args)))
            except Exception as error:
                failed.append((job, error))
        seconds = time.perf_counter() - start
        self._decode_seconds += _MEMORY * (seconds / len(batch) - self._decode_seconds)
        self._metrics.stage("queue", len(batch), start - batch[0].since)
        self._metrics.stage("decode", len(batch), seconds)
        if self._traced:
            spans.decoded(batch, start, start + seconds)
        if failed:
            self._loop.call_soon_threadsafe(self._deliver, failed)
        return [job for job in batch if job.views]

    def _infer(self, batch: list[_Job]) -> None:
        start, active = time.perf_counter(), batch[0].active
        observe = self._metrics.observer(active.model.bundle.manifest)
        if self._traced:
            observe = spans.observer(batch, active.model.bundle.manifest.hpnet.name, observe)
        results: Sequence[Decided]
        try:
            results = active.model.networks.decide(
                [job.views for job in batch], active.policy, observe, self.pending == 1
            )
        except Exception as error:
            results = [error] * len(batch)
        each = (time.perf_counter() - start) / len(batch)
        self._infer_seconds += _MEMORY * (each - self._infer_seconds)
        self._metrics.batch_size.observe(len(batch))
        with self._changed:
            self._lanes += 1
        finished: list[tuple[_Job, Decided]] = list(zip(batch, results, strict=True))
        self._loop.call_soon_threadsafe(self._deliver, finished)

    def _deliver(self, finished: list[tuple[_Job, Decided]]) -> None:
        self.pending -= len(finished)
        for job, result in finished:
            if not job.future.cancelled():
                job.future.set_result(result)
