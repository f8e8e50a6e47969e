"""The ASGI app."""

import mimetypes
from functools import cache
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from hpnet.errors import HpnetError
from hpnet_service.http import openapi
from hpnet_service.http.auth import Access
from hpnet_service.http.middleware import RequestMiddleware, refuse
from hpnet_service.http.routes import admin, classify, page, probes, queue, results, review, v2
from hpnet_service.instance import Instance

_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
"""Windows' registry may call these plain text, which browsers refuse to run or show."""


def create_app(instance: Instance) -> FastAPI:
    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app = FastAPIOffline(
        title="hpnet",
        summary="An image classifier that knows when to say no, at a certified error rate.",
        version=version("hpnet"),
        lifespan=lambda _: instance.running(),
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
    )
    for routes in (classify, v2, results, review, admin, queue, probes, page):
        app.include_router(routes.router)
    for kind in (HpnetError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, refuse)
    app.add_middleware(RequestMiddleware, metrics=instance.metrics)
    app.state.instance, app.state.access = instance, Access(instance.settings, instance.database)
    app.openapi = cache(lambda: openapi.describe(app))  # type: ignore[method-assign]
    return app
