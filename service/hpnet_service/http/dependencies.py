"""What a route can ask for: the instance, and a caller with a role."""

import re
from collections.abc import Awaitable, Callable, Coroutine
from typing import Annotated, Any, get_type_hints

from fastapi import Depends, Path, Request, Response, Security
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic import AfterValidator

from hpnet_service.errors import NotFound
from hpnet_service.http.auth import Principal, Role
from hpnet_service.http.parameters import refuse_undeclared
from hpnet_service.instance import Instance
from hpnet_service.storage.queue import Queue

_bearer = HTTPBearer(scheme_name="token", auto_error=False)
_APPLICATION = "hpnet.application"

OPTIONAL_KEY: dict[str, object] = {"security": [{}, {"token": []}]}
"""For the OpenAPI entry of a route that needs a key only where keys are configured."""


class PlainRoute(APIRoute):
    """Calls an endpoint of the form `(request) -> Response` without looking for its dependencies,
    which would add 10% to the CPU time of a 28x28 image."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        plain = get_type_hints(self.endpoint) == {"request": Request, "return": Response}
        return self.endpoint if plain and not self.dependencies else super().get_route_handler()


def instance_of(request: Request) -> Instance:
    instance: Instance = request.app.state.instance
    return instance


async def _instance(request: Request) -> Instance:  # async, or FastAPI would use a thread
    return instance_of(request)


def holder_of(role: Role) -> Callable[..., Awaitable[Principal]]:
    async def check(request: Request, _: Annotated[object, Security(_bearer)]) -> Principal:
        token = request.headers.get("authorization")
        principal: Principal = await request.app.state.access.require(role, token)
        if role == Role.ADMIN:  # here, since no admin route can do without this check
            await refuse_undeclared(request)
        return principal

    return check


async def application(request: Request) -> Principal:
    token = request.headers.get("authorization")
    caller: Principal = await request.app.state.access.application(token)
    request.scope[_APPLICATION] = caller.application
    return caller


def application_of(request: Request) -> str | None:
    """The name of the key that `application` let in, if it has one."""
    name: str | None = request.scope[_APPLICATION]
    return name


async def _queue(request: Request) -> Queue:
    return instance_of(request).review.queue


async def _signature(
    admin: Annotated[Principal, Depends(holder_of(Role.ADMIN))], request: Request
) -> str:
    """Admins share a token, so the history also says where each was."""
    return f"{admin.name}@{request.client.host}" if request.client else admin.name


def _possible(key: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{32}", key):
        raise NotFound("Nothing has this id: an id is 32 hexadecimal digits.")
    return key


Id = Annotated[str, Path(description="32 hexadecimal digits."), AfterValidator(_possible)]
TheQueue = Annotated[Queue, Depends(_queue)]
TheInstance = Annotated[Instance, Depends(_instance)]
Who = Annotated[str, Depends(_signature)]
