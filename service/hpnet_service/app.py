"""The ASGI app and its OpenAPI schema."""

from functools import cache
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from pydantic.json_schema import models_json_schema
from starlette.exceptions import HTTPException

from hpnet.errors import HpnetError
from hpnet.wire import Problem
from hpnet_service import problems
from hpnet_service.front import Front
from hpnet_service.routes import admin, classify, page, probes, results, review, review_admin, v2
from hpnet_service.service import Service
from hpnet_service.tensors import InferRequest
from hpnet_service.uploads import EncodedImage, EncodedImages

_PROBLEM = {problems.MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
_V2_ERROR = {"type": "object", "properties": {"error": {"type": "string"}}, "required": ["error"]}


def create_app(service: Service) -> Front:
    app = FastAPIOffline(
        title="hpnet",
        summary="An image classifier that knows when to say no, at a certified error rate.",
        version=version("hpnet"),
        lifespan=lambda _: service.running(),
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
    )
    for routes in (classify, results, review, admin, review_admin, probes, v2, page):
        app.include_router(routes.router)
    for kind in (HpnetError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, _refuse)
    app.openapi = cache(lambda: _schema(app))  # type: ignore[method-assign]
    return Front(app, service, classify.DIRECT | v2.DIRECT)


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        error = problems.invalid(error.errors())
    elif isinstance(error.__cause__, UnicodeDecodeError):
        error = problems.InvalidRequest("The body is not valid JSON.")
    response = problems.respond(error, request.scope["path"])
    if response.status_code == 405:  # Starlette lists the methods of only the first matching route
        route = getattr(request.scope.get("route"), "path", None)
        if methods := request.app.openapi()["paths"].get(route):
            response.headers["allow"] = ", ".join(methods).upper()
    return response


def _schema(app: FastAPI) -> dict[str, Any]:
    """FastAPI's schema, with the bodies that routes read themselves and the errors really sent."""
    schema = FastAPI.openapi(app)
    unseen = (Problem, EncodedImage, EncodedImages, InferRequest)
    _, extra = models_json_schema(
        [(model, "validation") for model in unseen], ref_template="#/components/schemas/{model}"
    )
    known = schema["components"]["schemas"]
    known |= extra["$defs"]
    del known["HTTPValidationError"], known["ValidationError"]
    for path, operations in schema["paths"].items():
        error = {"application/json": {"schema": _V2_ERROR}} if path.startswith("/v2") else _PROBLEM
        for operation in operations.values():
            responses = operation["responses"]
            responses.pop("422", None)
            responses["4XX"] = {"description": "Refused, with the cause.", "content": error}
            responses["503"] = {"description": "Try again after Retry-After.", "content": error}
    return schema
