"""What a route can ask for: the service, and a caller with a role."""

from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import Depends, Request, Security
from fastapi.security import HTTPBearer

from hpnet_service.auth import Principal, Role
from hpnet_service.service import Service

_bearer = HTTPBearer(scheme_name="token", auto_error=False)

OPTIONAL_KEY: dict[str, object] = {"security": [{}, {"token": []}]}
"""For the OpenAPI entry of a route that needs a key only where keys are configured."""


def service_of(request: Request) -> Service:
    service: Service = request.scope["hpnet.service"]
    return service


async def _service(request: Request) -> Service:  # async, or FastAPI would use a thread
    return service_of(request)


def holder_of(role: Role) -> Callable[..., Awaitable[Principal]]:
    async def check(request: Request, _: Annotated[object, Security(_bearer)]) -> Principal:
        return service_of(request).access.require(role, request.headers.get("authorization"))

    return check


async def application(request: Request) -> None:
    service_of(request).admit_application(request)


TheService = Annotated[Service, Depends(_service)]
Admin = Annotated[Principal, Depends(holder_of(Role.ADMIN))]
