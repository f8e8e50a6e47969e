"""What uvicorn's connections lack: deadlines, and declining an upgrade.

This relies on uvicorn's inner workings, so pyproject.toml bounds its version from above.
"""

import asyncio
import time
from typing import cast

from httptools import HttpParserUpgrade, HttpRequestParser
from starlette.exceptions import HTTPException
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from hpnet.images import MAX_BYTES
from hpnet_service import errors

_SLOWEST_BYTES_A_SECOND = 16 * 1024


class _OneWrite:
    """Holds a response's head until its body comes. Each write is a system call, a packet and a
    wake-up of the client, and a second one adds 7% to the CPU time of a 28x28 image."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._write, self.close, self.is_closing = (
            transport.write,
            transport.close,
            transport.is_closing,
        )
        self._head: bytes | None = None

    def write(self, data: bytes) -> None:
        if self._head is not None:
            self._write(self._head + data)
            self._head = b""
        elif data.startswith(b"HTTP/1.1 100"):
            self._write(data)
        else:
            self._head = data


class Connection(HttpToolsProtocol):
    """The server sweeps over these, which is cheaper than a timer for each request."""

    _since: float | None = None
    """Since when it is the client's turn. None while it is the server's, or keep-alive's."""
    _received = 0
    _unanswered = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._since = time.monotonic()

    def data_received(self, data: bytes) -> None:
        if self._since is None and self.timeout_keep_alive_task:
            self._since = time.monotonic()  # any byte ends keep-alive, even one that begins nothing
        self._received += len(data)
        try:
            super().data_received(data)
        except HttpParserUpgrade as offer:
            self._decline_upgrade(data[offer.args[0] :])

    def on_message_begin(self) -> None:
        self._since, self._received, self._unanswered = time.monotonic(), 0, True
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        if self.scope["method"] == "POST" and not self.parser.should_upgrade():
            self.cycle.transport = cast(asyncio.Transport, _OneWrite(self.transport))

    def on_message_complete(self) -> None:
        super().on_message_complete()
        if self.cycle is not None and not self.cycle.response_complete:
            self._since = None

    def on_response_complete(self) -> None:
        self._unanswered = False
        super().on_response_complete()

    def _should_upgrade(self) -> bool:
        """True makes uvicorn leave the request alone and call `handle_websocket_upgrade`."""
        return self.parser.should_upgrade() and b"upgrade" in dict(self.headers)

    def handle_websocket_upgrade(self) -> None:
        raise  # the parser's signal, for `data_received`, which has the bytes after the head

    def _decline_upgrade(self, rest: bytes) -> None:
        """Java's client offers HTTP/2 by default, and the parser drops the body of such a request.
        So it is parsed again without the offer."""
        method, version = self.scope["method"].encode(), self.scope["http_version"].encode()
        head = [b"%b %b HTTP/%b" % (method, self.url, version)]
        head += [b"%b: %b" % header for header in self.headers if header[0] != b"upgrade"]
        self.parser = HttpRequestParser(self)
        self.data_received(b"\r\n".join([*head, b"", rest]))

    def expire(self, patience: float) -> bool:
        """Close if the client is overdue; true if that cut a request short. Bytes earn time."""
        earned = min(self._received, MAX_BYTES) / _SLOWEST_BYTES_A_SECOND
        if self._since is None or time.monotonic() < self._since + patience + earned:
            return False
        self._since = None
        if self._unanswered and not self.transport.is_closing():
            late = HTTPException(408, "The request arrived too slowly.")
            body = errors.describe(late).model_dump_json(exclude_none=True)
            self.transport.write(
                f"HTTP/1.1 408 Request Timeout\r\ncontent-type: {errors.MEDIA_TYPE}\r\n"
                f"content-length: {len(body)}\r\nconnection: close\r\n\r\n{body}".encode()
            )
        self.transport.close()
        return self._unanswered
