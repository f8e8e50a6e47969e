"""The web page: static files, which reach the API by relative addresses."""

from functools import cache

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from hpnet.bundle.files import Bundle
from hpnet_service.models.catalogue import starter

_CONTENT_SECURITY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "connect-src 'self'",
    "img-src 'self' blob:",  # stored images need a token, which only `fetch` can send
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",  # the browser refuses to read any string as markup
    "trusted-types 'none'",
)
_HEADERS = {
    "content-security-policy": "; ".join(_CONTENT_SECURITY),
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cache-control": "no-cache",  # or an upgrade would mix old modules with new ones
}
_GALLERY = starter() / "gallery"
_files = StaticFiles(packages=[("hpnet_service", "page")])
_samples = StaticFiles(directory=_GALLERY, check_dir=False)

router = APIRouter(include_in_schema=False)


class Gallery(BaseModel):
    """What the page offers to click while the starter is served."""

    model: str
    samples: list[str]


@cache
def _gallery() -> Gallery:
    samples = sorted(path.relative_to(_GALLERY).as_posix() for path in _GALLERY.glob("*/*"))
    return Gallery(model=Bundle.open(starter()).id, samples=samples)


@router.get("/")
async def page(request: Request) -> Response:
    return await asset("index.html", request)


@router.get("/page/gallery")
def gallery() -> Gallery:
    return _gallery()


@router.get("/page/gallery/{name:path}")
async def sample(name: str, request: Request) -> Response:
    return await _send(_samples, name, request.scope)


@router.get("/page/{name:path}")
async def asset(name: str, request: Request) -> Response:
    return await _send(_files, name, request.scope)


async def _send(files: StaticFiles, name: str, scope: Scope) -> Response:
    response = await files.get_response(name, scope)
    response.headers.update(_HEADERS)
    return response
