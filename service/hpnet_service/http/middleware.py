"""What every request passes: its id, its metrics, its log line, and the short way to classify."""

import asyncio
import itertools
import logging
import re
import secrets
import time
from collections.abc import Awaitable, Callable, Mapping

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hpnet.errors import HpnetError
from hpnet_service import errors, logs
from hpnet_service.errors import ClientGone, Overloaded
from hpnet_service.instance import Instance

Handler = Callable[[Request], Awaitable[Response]]

_MAX_JSON = 2**20
_LINES_A_SECOND = 10
_SHED_PAUSE_SECONDS = 0.1
"""Without it, clients that ignore Retry-After spin so fast that refusing them takes the cores."""
_QUIET = {"/healthz", "/readyz", "/metrics", "/v2/health/live", "/v2/health/ready"}
_SANE_ID = re.compile(rb"[\w.:=+/-]{1,128}")
_UNTYPED = ("", "application/x-www-form-urlencoded")

log = logging.getLogger(__name__)


class Front:
    """An ASGI app. It calls the `direct` POST handlers itself, since for a small image FastAPI's
    middleware, routing and dependencies cost about as much as the networks do."""

    def __init__(self, app: ASGIApp, instance: Instance, direct: Mapping[str, Handler]) -> None:
        self._app, self._instance, self._direct = app, instance, direct
        self._prefix, self._serial = secrets.token_hex(6).encode(), itertools.count(1)
        self._second, self._lines = 0, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start, path, status = time.perf_counter(), scope["path"], 0
        identity = self._identify(scope)
        logs.request_id.set(identity.decode())
        scope["hpnet.service"] = self._instance

        def stamp(message: Message) -> Awaitable[None]:
            nonlocal status
            if not status:
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", identity)]
            return send(message)

        handler = self._direct.get(path) if scope["method"] == "POST" else None
        if handler:
            response = await self._call(handler, Request(scope, receive))
            if response.status_code == Overloaded.status:
                await asyncio.sleep(_SHED_PAUSE_SECONDS)
            await response(scope, receive, stamp)
        else:
            try:
                await self._app(scope, _as_small_json(scope, receive), stamp)
            except Exception:  # already answered with a 500
                log.exception("The request failed.")
            path = getattr(scope.get("route"), "path", "other")
        seconds = time.perf_counter() - start
        self._instance.metrics.request(path, status, seconds)
        if path not in _QUIET and self._may_log(start):
            facts = {"handler": path, "status": status, "ms": round(1000 * seconds, 2)}
            log.info("%s %s %d", scope["method"], path, status, extra={"facts": facts})
        return None

    async def _call(self, handler: Handler, request: Request) -> Response:
        try:
            return await handler(request)
        except Exception as error:
            if isinstance(error, Overloaded):
                self._instance.metrics.shed.labels(error.limit).inc()
            elif isinstance(error, ClientGone):
                self._instance.metrics.shed.labels("client_gone").inc()
            elif not isinstance(error, HpnetError):
                log.exception("The request failed.")
            # The frames hold both the error and the body, a cycle that is seldom collected.
            error.__traceback__ = None
            return errors.respond(error, request.scope["path"])
        finally:
            self._instance.bodies.release(request)

    def _identify(self, scope: Scope) -> bytes:
        for name, value in scope["headers"]:
            if name == b"x-request-id" and _SANE_ID.fullmatch(value):
                return bytes(value)
        return b"%b-%x" % (self._prefix, next(self._serial))

    def _may_log(self, now: float) -> bool:
        """All requests of a quiet server, and a sample of a busy one's."""
        if int(now) != self._second:
            self._second, self._lines = int(now), 0
        self._lines += 1
        return self._lines <= _LINES_A_SECOND


def _as_small_json(scope: Scope, receive: Receive) -> Receive:
    """The other routes take JSON, which `curl -d` calls a form and FastAPI reads without bound."""
    headers = MutableHeaders(scope=scope)
    if headers.get("content-type", "") in _UNTYPED:
        headers["content-type"] = "application/json"
    size = 0

    async def bounded() -> Message:
        nonlocal size
        message = await receive()
        if (size := size + len(message.get("body", b""))) > _MAX_JSON:
            raise HTTPException(413, "This route takes at most 1 MiB of JSON.")
        return message

    return bounded
