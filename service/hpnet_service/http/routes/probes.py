"""What orchestrators and Prometheus ask."""

import asyncio
from typing import Literal

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel, Field

from hpnet_service.errors import Unavailable
from hpnet_service.http.dependencies import TheInstance

router = APIRouter(tags=["probes"])


class Health(BaseModel):
    status: Literal["ok"] = Field(default="ok", description="Anything else is an error response.")


@router.get("/healthz")
async def live() -> Health:
    """The process answers."""
    return Health()


@router.get("/readyz")
async def ready(instance: TheInstance) -> Health:
    """Fails only while shutting down. Neither load nor a lost database takes a replica out."""
    if instance.draining:
        raise Unavailable("The server is shutting down.")
    return Health()


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(instance: TheInstance) -> PlainTextResponse:
    """Prometheus metrics, summed over the worker processes."""
    instance.publish()
    # Not on the routes' threads, which a hung database can take all of.
    text = await asyncio.to_thread(instance.metrics.render)
    return PlainTextResponse(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
