"""What uvicorn's connections lack: deadlines, a bound on headers, and declining an upgrade.

This relies on uvicorn's inner workings, so pyproject.toml bounds its version from above.
"""

import asyncio
import time
from http import HTTPStatus
from typing import cast

from httptools import HttpParserUpgrade, HttpRequestParser
from starlette.exceptions import HTTPException
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from hpnet.images import MAX_BYTES
from hpnet_service import errors

_SLOWEST_BYTES_A_SECOND = 1024
_MAX_HEAD = 64 * 1024
_MOST_PIPELINED = 1024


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
    """Since when the client is behind. None while it is the server's turn, or keep-alive's."""
    _received = 0
    _framing = 0
    """Bytes since the last of a body: a URL, headers or trailers, which the parser piles up."""
    _unanswered = _refused = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._since, self.url = time.monotonic(), b""

    def data_received(self, data: bytes) -> None:
        if self._refused:
            return
        self._received += len(data)
        self._framing += len(data)
        if self._since is None:
            if self.timeout_keep_alive_task:  # any byte ends that, even one that begins nothing
                self._since = time.monotonic()
        elif self._received < 2 * MAX_BYTES:
            # Bytes make up for lost time, but earn none ahead that a client could spend in silence.
            self._since = min(self._since + len(data) / _SLOWEST_BYTES_A_SECOND, time.monotonic())
        try:
            super().data_received(data)
        except HttpParserUpgrade as offer:
            self._decline_upgrade(data[offer.args[0] :])
        if self._framing > _MAX_HEAD:
            self._refuse_head()

    def on_message_begin(self) -> None:
        self._since, self._received, self._unanswered = time.monotonic(), 0, True
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        if self._framing > _MAX_HEAD:  # which may count the start of the body
            size = len(self.url) + sum(len(name) + len(value) + 4 for name, value in self.headers)
            if size > _MAX_HEAD:
                self._refuse_head()
        if len(self.pipeline) > _MOST_PIPELINED:
            self._refuse(429, "Read the answers before sending more requests.")
        if self._refused:
            raise ValueError  # stops the parser
        self._framing = 0
        super().on_headers_complete()
        if self.scope["method"] == "POST" and not self.parser.should_upgrade():
            self.cycle.transport = cast(asyncio.Transport, _OneWrite(self.transport))

    def on_body(self, body: bytes) -> None:
        self._framing = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        super().on_message_complete()
        if self.cycle is not None and not self.cycle.response_complete:
            self._since = None

    def send_400_response(self, msg: str) -> None:
        if not self._refused:
            super().send_400_response(msg)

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

    def _refuse_head(self) -> None:
        status = 414 if len(self.url) > _MAX_HEAD // 2 else 431
        self._refuse(status, f"The URL and headers together hold at most {_MAX_HEAD >> 10} KiB.")

    def _refuse(self, status: int, detail: str) -> None:
        if self._refused or self.transport.is_closing():
            return
        self._refused, self._unanswered, self._since = True, False, time.monotonic()
        if self.pipeline:  # the client would take this for the answer to an earlier request
            self.transport.close()
            return
        body = errors.describe(HTTPException(status, detail)).model_dump_json(exclude_none=True)
        self.transport.write(
            f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\ncontent-type: {errors.MEDIA_TYPE}"
            f"\r\ncontent-length: {len(body)}\r\nconnection: close\r\n\r\n{body}".encode()
        )
        if self.cycle is None or self.cycle.response_complete:
            # Closing on a client that still sends would reset the connection and lose the answer.
            self.transport.write_eof()
        else:
            self.transport.close()

    def expire(self, patience: float) -> bool:
        """Close if the client is overdue; true if that cut a request short."""
        if self._since is None or time.monotonic() < self._since + patience:
            return False
        if cut_short := self._unanswered:
            self._refuse(408, "The request arrived too slowly.")
        self._since = None
        self.transport.close()
        return cut_short
