"""The web page: static files, which reach the API by relative addresses."""

from fastapi import APIRouter, Request, Response
from starlette.staticfiles import StaticFiles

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
_files = StaticFiles(packages=[("hpnet_service", "page")])

router = APIRouter(include_in_schema=False)


@router.get("/")
async def page(request: Request) -> Response:
    return await asset("index.html", request)


@router.get("/page/{name:path}")
async def asset(name: str, request: Request) -> Response:
    response = await _files.get_response(name, request.scope)
    response.headers.update(_HEADERS)
    return response
