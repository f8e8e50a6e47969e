"""Reading bodies, with a bound on each and on all together."""

import io
from collections.abc import AsyncIterator, MutableSequence
from contextlib import asynccontextmanager

from starlette.requests import Request

from hpnet.errors import ImageTooLarge
from hpnet.images import MAX_BYTES
from hpnet_service.errors import ClientGone, Overloaded

OWN_LIMIT = "hpnet.own_limit"
"""Marks the scope of a request that the limit on other routes' bodies doesn't apply to."""
_HUGE = 16 * 2**20
"""Bodies above this share half of the room."""
_TOO_LARGE = f"A request holds at most {MAX_BYTES // 2**20} MiB. Send a smaller file, or fewer."


class Bodies:
    """Bytes count once they have arrived, so announcing a large body takes no room from others."""

    def __init__(self, limit: int, held: MutableSequence[int], index: int) -> None:
        """`held` has each worker's bytes, in shared memory, and `index` is this one's."""
        self._limit, self._held, self._index = limit, held, index
        held[index] = 0  # what a worker that died here held

    @property
    def held(self) -> int:
        return self._held[self._index]

    @asynccontextmanager
    async def hold(self, request: Request) -> AsyncIterator[io.BytesIO]:
        """The body, which counts for the length of the block."""
        announced = int(request.headers.get("content-length", 0))
        self._check(announced, sum(self._held), announced)
        request.scope[OWN_LIMIT] = True
        size, more = 0, True
        try:
            with io.BytesIO() as body:  # joining chunks would hold the body twice
                while more:
                    message = await request.receive()
                    if message["type"] == "http.disconnect":
                        raise ClientGone("The client left during its upload.")
                    count, more = body.write(message["body"]), message["more_body"]
                    size += count
                    self._held[self._index] += count
                    self._check(size, sum(self._held) - size, announced)
                yield body
        finally:
            self._held[self._index] -= size

    def _check(self, size: int, others: int, announced: int) -> None:
        """A body must leave room in proportion to its size, so large ones never shut out small.

        A request alone always has room.
        """
        if size > MAX_BYTES:
            raise ImageTooLarge(_TOO_LARGE)
        spare = self._limit // 2 if max(size, announced) > _HUGE else min(size, others)
        if others and others + size + spare > self._limit:
            raise Overloaded("bytes")
