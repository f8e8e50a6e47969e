"""The answer to an error."""

import asyncio
import logging
from collections.abc import Mapping

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from hpnet.errors import HpnetError
from hpnet_service import errors
from hpnet_service.http.dependencies import instance_of

_SHED_PAUSE_SECONDS = 0.1
"""Without it, clients that ignore Retry-After spin so fast that refusing them takes the cores."""
_HEADERS = {401: {"www-authenticate": "Bearer"}, 503: {"retry-after": "1"}}
_UNPARSED = (UnicodeDecodeError, RecursionError)

log = logging.getLogger(__name__)


async def refuse(request: Request, error: Exception) -> Response:
    """Every error of every route becomes a response here."""
    shed = instance_of(request).metrics.shed
    if isinstance(error, RequestValidationError):
        error = errors.invalid(error.errors())
    elif isinstance(error, HTTPException) and isinstance(error.__cause__, _UNPARSED):
        error = errors.InvalidRequest("The body is not valid JSON.")
    elif not isinstance(error, HpnetError | HTTPException):
        log.error("The request failed.", exc_info=error)
    # The frames hold both the error and the body, a cycle that is seldom collected.
    error.__traceback__ = None
    if isinstance(error, errors.ClientGone):
        shed.labels("client_gone").inc()
    elif isinstance(error, errors.Overloaded):
        shed.labels(error.limit).inc()
        await asyncio.sleep(_SHED_PAUSE_SECONDS)

    problem = errors.describe(error)
    headers = error.headers if isinstance(error, HTTPException) else _HEADERS.get(problem.status)
    # Starlette lists the methods of only the first matching route.
    if problem.status == 405 and (methods := request.app.openapi()["paths"].get(route_of(request))):
        headers = {"allow": ", ".join(methods).upper()}
    path = request.scope["path"].removeprefix(request.scope.get("root_path", ""))
    if path.startswith("/v2"):  # the Open Inference Protocol has its own form
        return JSONResponse({"error": problem.detail}, problem.status, headers)
    body = problem.model_dump_json(exclude_none=True)
    return Response(body, problem.status, headers, errors.MEDIA_TYPE)


def route_of(scope: Mapping[str, object]) -> str:
    return getattr(scope.get("route"), "path", "other")
