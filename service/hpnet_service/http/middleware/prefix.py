"""Serving under a prefix, whether or not the proxy in front strips it."""

from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send


class PrefixMiddleware:
    """Starlette wants the prefix both in `root_path` and at the start of `path`."""

    def __init__(self, app: ASGIApp, prefix: str) -> None:
        self._app, self._prefix = app, prefix

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http":
            scope["root_path"] = self._prefix
            if scope["path"] == self._prefix:  # the page's addresses are relative to the slash
                app = RedirectResponse(f"{self._prefix}/")
            elif not scope["path"].startswith(f"{self._prefix}/"):
                scope["path"] = self._prefix + scope["path"]
        await app(scope, receive, send)
