"""What a decoding takes, known from the header, and a limit on that."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from hpnet.errors import ImageTooLarge
from hpnet.images.formats.encoded import EncodedImage


class Cost(NamedTuple):
    memory: int
    """An upper estimate of the bytes at the peak."""
    pixels: int
    """A measure of the time. A JPEG that is decoded at an eighth of its size counts an eighth."""


class TooCostly(ImageTooLarge):
    def __init__(self, cost: Cost) -> None:
        super().__init__(cost)
        self.cost = cost


_limit: ContextVar[Cost | None] = ContextVar("limit", default=None)


@contextmanager
def limited(limit: Cost) -> Iterator[None]:
    """In this block, a decoding that would take more raises `TooCostly` before it starts."""
    token = _limit.set(limit)
    try:
        yield
    finally:
        _limit.reset(token)


def check(cost: Cost) -> None:
    if (limit := _limit.get()) and (cost.memory > limit.memory or cost.pixels > limit.pixels):
        raise TooCostly(cost)


def estimate(file: EncodedImage, reductions: list[int], shown: int = 0) -> Cost:
    """For a frame at each reduction, and `shown` pixels made of it. Factors are measured peaks."""
    stored = file.stored_size[0] * file.stored_size[1]
    memory, pixels = file.working_memory + file.copies * len(file.data) + 16 * shown + 2**20, 0
    for reduction in reductions:
        frame = stored // reduction**2
        memory += frame * (18 if file.deep else file.frame_bytes) + min(64 * frame, 2**23)
        pixels += stored // reduction
    return Cost(memory, pixels)
