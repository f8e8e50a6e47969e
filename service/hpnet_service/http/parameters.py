"""An admin's request is understood whole or refused, so that a mistyped dry run changes nothing."""

from difflib import get_close_matches
from typing import Any

from fastapi import Request
from starlette.concurrency import run_in_threadpool

from hpnet_service.errors import InvalidRequest

_EMPTY = (b"", b"{}", b"null")


async def refuse_undeclared(request: Request) -> None:
    """Raise `InvalidRequest` for a query parameter or a body that the route would pass over."""
    query, body = request.query_params, b"".join((await request.body()).split())
    if not query and body in _EMPTY:
        return
    schema = await run_in_threadpool(request.app.openapi)  # slow, the first time
    methods = schema["paths"].get(request.scope["route"].path_format, {})
    operation: dict[str, Any] = methods.get(request.method.lower(), {})
    known = [each["name"] for each in operation.get("parameters", []) if each["in"] == "query"]
    for name in query:
        if name not in known:
            raise InvalidRequest(f"{_unknown(name, known)} Nothing was changed.")
        if len(query.getlist(name)) > 1:
            raise InvalidRequest(f"Give the query parameter `{name}` once. Nothing was changed.")
    if body not in _EMPTY and "requestBody" not in operation:
        raise InvalidRequest("This route takes no body. Nothing was changed.")


def _unknown(name: str, known: list[str]) -> str:
    if near := get_close_matches(name.lower(), known, n=1):
        advice = f"Did you mean `{near[0]}`?"
    else:
        advice = f"It takes {', '.join(f'`{each}`' for each in known) or 'none'}."
    return f"This route has no query parameter `{name[:40]}`. {advice}"
