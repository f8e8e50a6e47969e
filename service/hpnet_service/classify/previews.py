"""Previews for reviewers, which share the budget of the large images that are classified."""

import asyncio
from functools import partial

from starlette.concurrency import run_in_threadpool

from hpnet.images import inspect
from hpnet.images.cost import Cost
from hpnet.images.preprocess import Levels
from hpnet_service.classify.budget import Budget
from hpnet_service.review import images
from hpnet_service.storage.queue import Queue

_SMALLEST = 256


class Previews:
    def __init__(self, queue: Queue, budget: Budget) -> None:
        self._queue, self._budget = queue, budget
        self._reading = asyncio.Semaphore(1)

    async def jpeg(self, item: str, longest: int, levels: Levels | None) -> bytes:
        """The file is read again for its turn, so that previews that wait hold no memory."""
        async with self._reading:
            longest, cost = await run_in_threadpool(self._plan, item, longest)
        self._budget.admit([cost])
        work = partial(images.preview, self._queue, item, longest, levels)
        return await self._budget.run(cost, work)

    def _plan(self, item: str, longest: int) -> tuple[int, Cost]:
        """An image that was classified must be shown, if need be smaller than was asked."""
        data = images.original(self._queue, item)
        while (header := inspect(data, longest)).memory > self._budget.total:
            if longest <= _SMALLEST:
                break
            longest = longest * 3 // 4
        return longest, Cost(header.memory + len(data), header.pixels)
