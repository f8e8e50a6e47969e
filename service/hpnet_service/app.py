"""The ASGI app."""

import mimetypes
from functools import cache
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware

from hpnet.errors import HpnetError
from hpnet_service.errors import StartError
from hpnet_service.http import openapi
from hpnet_service.http.auth import Access
from hpnet_service.http.kserve import HEADER_LENGTH
from hpnet_service.http.middleware.prefix import PrefixMiddleware
from hpnet_service.http.middleware.refusals import refuse
from hpnet_service.http.middleware.requests import RequestMiddleware, telemetry
from hpnet_service.http.routes import admin, classify, page, probes, queue, results, review, v2
from hpnet_service.instance import Instance

_EXPOSED = ("etag", "retry-after", "x-request-id", "content-disposition", HEADER_LENGTH)
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
"""Windows' registry may call these plain text, which browsers refuse to run or show."""


def create_app(instance: Instance) -> FastAPI:
    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    origins, prefix = instance.settings.cors_origins, instance.settings.root_path
    provider = instance.tracing.provider
    app = FastAPIOffline(
        title="hpnet",
        summary="An image classifier that knows when to say no, at a certified error rate.",
        version=version("hpnet"),
        lifespan=lambda _: instance.running(),
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        telemetry=telemetry(provider, prefix),
    )
    for routes in (classify, v2, results, review, admin, queue, probes, page):
        app.include_router(routes.router)
    for kind in (HpnetError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, refuse)
    app.add_middleware(
        RequestMiddleware, metrics=instance.metrics, origins=origins, traced=provider is not None
    )
    if origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["*"],
            allow_headers=["*"],
            allow_private_network=True,
            expose_headers=_EXPOSED,
        )
    if prefix:
        app.add_middleware(PrefixMiddleware, prefix=prefix)
    app.state.instance, app.state.access = instance, Access(instance.settings, instance.database)
    app.openapi = cache(lambda: openapi.describe(app))  # type: ignore[method-assign]
    if prefix:
        _check_prefix(prefix, [*app.openapi()["paths"], "/docs", "/page"])
    return app


def _check_prefix(prefix: str, paths: list[str]) -> None:
    if any(f"{path}/".startswith(f"{prefix}/") for path in paths):
        raise StartError(
            f"HPNET_ROOT_PATH is {prefix}, with which a route begins too, so the server couldn't "
            "tell whether a proxy has stripped it. Choose another, such as /hpnet."
        )
