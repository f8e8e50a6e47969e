"""The ASGI app."""

from functools import cache
from importlib.metadata import version

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from hpnet.errors import HpnetError
from hpnet_service import errors
from hpnet_service.http import openapi
from hpnet_service.http.middleware import Front
from hpnet_service.http.routes import admin, classify, page, probes, queue, results, review, v2
from hpnet_service.instance import Instance


def create_app(instance: Instance) -> Front:
    app = FastAPIOffline(
        title="hpnet",
        summary="An image classifier that knows when to say no, at a certified error rate.",
        version=version("hpnet"),
        lifespan=lambda _: instance.running(),
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
    )
    for routes in (classify, results, review, admin, queue, probes, v2, page):
        app.include_router(routes.router)
    for kind in (HpnetError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, _refuse)
    app.openapi = cache(lambda: openapi.describe(app))  # type: ignore[method-assign]
    return Front(app, instance, classify.DIRECT | v2.DIRECT)


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        error = errors.invalid(error.errors())
    elif isinstance(error.__cause__, UnicodeDecodeError):
        error = errors.InvalidRequest("The body is not valid JSON.")
    response = errors.respond(error, request.scope["path"])
    if response.status_code == 405:  # Starlette lists the methods of only the first matching route
        route = getattr(request.scope.get("route"), "path", None)
        if methods := request.app.openapi()["paths"].get(route):
            response.headers["allow"] = ", ".join(methods).upper()
    return response
