"""Reading bodies, with a bound on each and on all together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.requests import Request

from hpnet.errors import ImageTooLarge
from hpnet.images import MAX_BYTES
from hpnet_service.errors import ClientGone, Overloaded

OWN_LIMIT = "hpnet.own_limit"
"""Marks the scope of a request that the limit on other routes' bodies doesn't apply to."""
_TOO_LARGE = f"A request holds at most {MAX_BYTES // 2**20} MiB. Send a smaller file, or fewer."


class Bodies:
    """Bytes count once they have arrived, so announcing a large body takes no room from others."""

    def __init__(self, limit: int) -> None:
        self.held = 0
        self._limit = limit

    @asynccontextmanager
    async def hold(self, request: Request) -> AsyncIterator[bytes]:
        """The body, which counts for the length of the block. A request alone always has room."""
        announced = int(request.headers.get("content-length", 0))
        if announced > MAX_BYTES:
            raise ImageTooLarge(_TOO_LARGE)
        if self.held and self.held + announced > self._limit:
            raise Overloaded("bytes")
        request.scope[OWN_LIMIT] = True
        chunks, size, more = [], 0, True
        try:
            while more:
                message = await request.receive()
                if message["type"] == "http.disconnect":
                    raise ClientGone("The client left during its upload.")
                chunks.append(chunk := message["body"])
                size, more = size + len(chunk), message["more_body"]
                self.held += len(chunk)
                if size > MAX_BYTES:
                    raise ImageTooLarge(_TOO_LARGE)
                if self.held > max(self._limit, size):
                    raise Overloaded("bytes")
            chunks = [b"".join(chunks)]
            yield chunks[0]
        finally:
            self.held -= size
