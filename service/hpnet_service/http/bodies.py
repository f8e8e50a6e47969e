"""Reading bodies, with a bound on each and on all together."""

from starlette.requests import Request

from hpnet.errors import ImageTooLarge
from hpnet.images import MAX_BYTES
from hpnet_service.errors import ClientGone, Overloaded

_HELD = "hpnet.held"
_TOO_LARGE = f"A request holds at most {MAX_BYTES // 2**20} MiB. Send a smaller file, or fewer."


class Bodies:
    """Bytes count once they have arrived, so announcing a large body takes no room from others."""

    def __init__(self, limit: int) -> None:
        self.held = 0
        self._limit = limit

    async def read(self, request: Request) -> bytes:
        """The body, which counts as held until `release`. A request alone always has room."""
        announced = int(request.headers.get("content-length", 0))
        if announced > MAX_BYTES:
            raise ImageTooLarge(_TOO_LARGE)
        if self.held and self.held + announced > self._limit:
            raise Overloaded("bytes")
        chunks, size = [], 0
        while True:
            message = await request.receive()
            if message["type"] == "http.disconnect":
                raise ClientGone("The client left during its upload.")
            chunks.append(chunk := message["body"])
            request.scope[_HELD] = size = size + len(chunk)
            self.held += len(chunk)
            if size > MAX_BYTES:
                raise ImageTooLarge(_TOO_LARGE)
            if self.held > max(self._limit, size):
                raise Overloaded("bytes")
            if not message["more_body"]:
                return b"".join(chunks)

    def release(self, request: Request) -> None:
        self.held -= request.scope.pop(_HELD, 0)
