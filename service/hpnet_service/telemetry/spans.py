"""The stages of a request's images, as spans under the one that FastAPI makes for the request."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from opentelemetry.context import Context
from opentelemetry.trace import Tracer

from hpnet.inference.networks import Observer

_NOTABLE_WAIT_SECONDS = 0.001
"""Decoded images seldom wait again, unless it is for a GPU."""


@dataclass(frozen=True, slots=True, eq=False)
class Trace:
    """Of one request. Any thread may add to it."""

    tracer: Tracer
    parent: Context
    epoch: int
    """The time in nanoseconds at which `perf_counter` was 0."""

    def stage(self, name: str, start: float, end: float, images: int, batch: int = 0) -> None:
        """Add a span that is over. The times are `perf_counter`'s."""
        facts = {"hpnet.images": images} | ({"hpnet.batch_size": batch} if batch else {})
        began, ended = (self.epoch + int(1e9 * each) for each in (start, end))
        self.tracer.start_span(name, self.parent, attributes=facts, start_time=began).end(ended)


class Image(Protocol):
    trace: Trace | None
    since: float
    """When it began to wait."""


def decoded(batch: Sequence[Image], start: float, end: float) -> None:
    _waited(batch, start)
    _shared("decode", batch, start, end)
    for image in batch:
        image.since = end


def observer(batch: Sequence[Image], hpnet: str, other: Observer) -> Observer:
    """For a batch that is about to run. `hpnet` is the name of its first stage."""
    now = time.perf_counter()
    _waited([image for image in batch if now - image.since > _NOTABLE_WAIT_SECONDS], now)

    def observe(stage: str, rows: Sequence[int], seconds: float) -> None:
        end, name = time.perf_counter(), "hpnet" if stage == hpnet else f"classifier {stage}"
        _shared(name, [batch[row] for row in rows], end - seconds, end)
        other(stage, rows, seconds)

    return observe


def _waited(images: Sequence[Image], end: float) -> None:
    for (trace, since), count in Counter((each.trace, each.since) for each in images).items():
        if trace:
            trace.stage("queue", since, end, count)


def _shared(name: str, batch: Sequence[Image], start: float, end: float) -> None:
    """Each request that has images in the batch gets a span for the whole of it."""
    for trace, count in Counter(image.trace for image in batch).items():
        if trace:
            trace.stage(name, start, end, count, len(batch))
