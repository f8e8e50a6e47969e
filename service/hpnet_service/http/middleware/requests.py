"""What every request passes: its id, its span, its metrics, its log line and a bound on JSON."""

import itertools
import logging
import re
import secrets
import time
from collections.abc import Awaitable, Collection
from functools import cache

from fastapi.telemetry import TelemetryConfig
from opentelemetry import trace
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hpnet_service.classify.bodies import OWN_LIMIT
from hpnet_service.http.documents import TOO_MANY_VALUES, has_too_many_values
from hpnet_service.http.middleware.origins import refuse_foreign
from hpnet_service.http.middleware.refusals import refuse, route_of
from hpnet_service.metrics import Metrics
from hpnet_service.telemetry import logs

_MAX_JSON = 2**20
_LINES_A_SECOND = 10
_PROBE = re.compile(r"/(healthz|readyz|metrics|v2/health/live|v2/.*/ready)")
_SANE_ID = re.compile(rb"[\w.:=+/-]{1,128}")
_UNTYPED = ("", "application/x-www-form-urlencoded")
_READS = ("GET", "HEAD", "OPTIONS")

log = logging.getLogger(__name__)


@cache
def _is_probe(route: str) -> bool:
    return _PROBE.fullmatch(route) is not None


def telemetry(provider: trace.TracerProvider | None, prefix: str) -> TelemetryConfig:
    """FastAPI gives each request its span, and reads `traceparent`. Metrics and logs are ours."""
    untraced = re.compile(f"({re.escape(prefix)})?{_PROBE.pattern}")
    return TelemetryConfig(
        tracer_provider=provider,
        tracing=provider is not None,
        exclude=lambda scope: bool(untraced.fullmatch(scope["path"])),
        operation_spans=False,
        metrics=False,
        logs=False,
        auto_configure=False,
    )


def _join_trace(request_id: str) -> None:
    span = trace.get_current_span()
    span.set_attribute("hpnet.request_id", request_id)
    context = span.get_span_context()
    logs.trace_id.set(trace.format_trace_id(context.trace_id) if context.is_valid else None)


class RequestMiddleware:
    def __init__(
        self, app: ASGIApp, metrics: Metrics, origins: Collection[str], traced: bool
    ) -> None:
        self._app, self._metrics, self._origins, self._traced = app, metrics, origins, traced
        self._prefix, self._serial = secrets.token_hex(6).encode(), itertools.count(1)
        self._second, self._lines = 0, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        start, status, identity = time.perf_counter(), 0, self._identify(scope)
        logs.request_id.set(identity.decode())
        if self._traced:
            _join_trace(identity.decode())

        def stamp(message: Message) -> Awaitable[None]:
            nonlocal status
            if not status:
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", identity)]
            return send(message)

        try:
            if scope["method"] not in _READS:
                refuse_foreign(scope["headers"], self._origins)
            await self._app(scope, _as_small_json(scope, receive), stamp)
        except Exception as error:  # Starlette would answer outside, without the id
            if status:
                raise
            await (await refuse(Request(scope), error))(scope, receive, stamp)
        path, seconds = route_of(scope), time.perf_counter() - start
        self._metrics.request(path, status, seconds)
        if not _is_probe(path) and self._may_log(start):
            facts = {"handler": path, "status": status, "ms": round(1000 * seconds, 2)}
            log.info("%s %s %d", scope["method"], path, status, extra={"facts": facts})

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
    """Most routes take JSON, which `curl -d` calls a form and FastAPI reads without bound."""
    headers = MutableHeaders(scope=scope)
    if headers.get("content-type", "") in _UNTYPED:
        headers["content-type"] = "application/json"
    body = bytearray()

    async def bounded() -> Message:
        message = await receive()
        if OWN_LIMIT not in scope:
            body.extend(message.get("body", b""))
            if len(body) > _MAX_JSON:
                raise HTTPException(413, "This route takes at most 1 MiB of JSON.")
            if not message.get("more_body") and has_too_many_values(bytes(body)):
                raise HTTPException(422, f"{TOO_MANY_VALUES} See /docs for what this one takes.")
        return message

    return bounded
