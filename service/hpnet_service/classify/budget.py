"""Work that takes much memory: on threads of its own, within one budget for all workers."""

import asyncio
import bisect
import threading
import time
from collections.abc import Callable, MutableSequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TypeVar

from hpnet.errors import ImageTooLarge
from hpnet.images.cost import Cost
from hpnet.inference import memory
from hpnet_service.errors import Overloaded

MAX_PIXELS = 600_000_000
"""In one request. A full body of 12 MP HEIC photos has about 500 million."""
_PIXELS_A_SECOND = 20_000_000
_POLL_SECONDS = 0.02
_WORTH_GIVING_BACK = 64 * 2**20

T = TypeVar("T")


def check_pixels(pixels: int) -> None:
    if pixels > MAX_PIXELS:
        raise ImageTooLarge(
            f"The images have {pixels // 10**6} megapixels to decode, and a request holds at most "
            f"{MAX_PIXELS // 10**6}. Send fewer at a time, or scale them down."
        )


@dataclass(order=True)
class _Claim:
    due: float
    """When it would end on an idle server. So small work goes first, but large work gets a turn."""
    cost: Cost = field(compare=False)
    granted: asyncio.Future[None] = field(compare=False)
    overtook: bool = field(default=False, compare=False)


class Budget:
    """Call it from one event loop."""

    def __init__(self, total: int, threads: int, held: MutableSequence[int], index: int) -> None:
        """`held` has each worker's bytes, in shared memory, and `index` is this one's."""
        self.total, self._threads, self._held, self._index = total, threads, held, index
        held[index] = 0  # what a worker that died here held
        self._pool = ThreadPoolExecutor(threads, "hpnet-budget")
        self._waiting: list[_Claim] = []
        self._running: list[_Claim] = []
        self._timer: asyncio.TimerHandle | None = None
        self._barrier = threading.Lock()

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def refusal(self, cost: Cost) -> ImageTooLarge | None:
        if cost.memory <= self.total:
            return None
        return ImageTooLarge(
            f"The image would take {cost.memory >> 20} MiB to decode, and this server allows "
            f"{self.total >> 20} (HPNET_MAX_DECODE_MIB). Scale it down or save it as a plain JPEG."
        )

    def admit(self, costs: list[Cost]) -> None:
        """Raise `Overloaded` if too much waits. Much larger images than these don't count."""
        alike = 2 * max((cost.pixels for cost in costs), default=0)
        if sum(c.cost.pixels for c in self._waiting if c.cost.pixels <= alike) > MAX_PIXELS:
            raise Overloaded("work")

    async def run(self, cost: Cost, work: Callable[[], T], behind: int = 0) -> T:
        """Do `work` once there is room. `behind` is the pixels of its request that come first."""
        loop = asyncio.get_running_loop()
        due = time.monotonic() + (behind + cost.pixels) / _PIXELS_A_SECOND
        claim = _Claim(
            due, cost._replace(memory=min(cost.memory, self.total)), loop.create_future()
        )
        bisect.insort(self._waiting, claim)
        try:
            self._grant()
            await asyncio.shield(claim.granted)
            return await loop.run_in_executor(self._pool, _then_give_back, work, cost)
        finally:
            claims = self._running if claim.granted.done() else self._waiting
            claims[:] = [each for each in claims if each is not claim]
            self._held[self._index] = sum(each.cost.memory for each in self._running)
            self._grant()

    def _grant(self) -> None:
        """Others may overtake the first in line only with memory that it won't need."""
        if self._timer:
            self._timer.cancel()
        spare = None
        for claim in list(self._waiting):
            if len(self._running) == self._threads:
                return
            needed = claim.cost.memory
            if (spare is None or needed <= spare) and self._take(needed):
                self._waiting[:] = [each for each in self._waiting if each is not claim]
                self._running.append(claim)
                claim.granted.set_result(None)
                if spare is not None:
                    claim.overtook, spare = True, spare - needed
            elif spare is None:
                spare = (
                    self.total - needed - sum(c.cost.memory for c in self._running if c.overtook)
                )
        if self._waiting and len(self._held) > 1:
            self._timer = asyncio.get_running_loop().call_later(_POLL_SECONDS, self._grant)

    def _take(self, needed: int) -> bool:
        """Each worker writes before it reads, so of two that race, one at least sees the other.

        A lock between processes would stay taken if its holder were killed.
        """
        with self._barrier:  # its release keeps the processor from reading before it has written
            self._held[self._index] += needed
        if not (fits := sum(self._held) <= self.total):
            self._held[self._index] -= needed
        return fits


def _then_give_back(work: Callable[[], T], cost: Cost) -> T:
    try:
        return work()
    finally:
        if cost.memory > _WORTH_GIVING_BACK:
            memory.give_back()
