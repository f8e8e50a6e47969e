"""The routes for applications."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, TypeVar

from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel, TypeAdapter
from starlette.types import Message

from hpnet.answers import Answer
from hpnet.errors import ImageError
from hpnet.images.cost import Cost
from hpnet.schemas import Batch, Failure, ModelInfo
from hpnet_service import errors
from hpnet_service.http import uploads
from hpnet_service.http.dependencies import (
    OPTIONAL_KEY,
    PlainRoute,
    TheInstance,
    application,
    application_of,
    instance_of,
)
from hpnet_service.http.uploads import EncodedImage, EncodedImages
from hpnet_service.upload import Upload

T = TypeVar("T")

_QUICK_BYTES = 256 * 1024
"""A larger body is unpacked on a thread, so that the loop goes on answering."""
_SMALL_BYTES, _COPIES = 8 * 2**20, 5
"""A larger one is unpacked within the budget, since base64 in JSON is copied so many times."""
_WATCH_AFTER_SECONDS = 0.05
"""Watching every request for a hang-up would add 7% to the CPU time of a 28x28 image."""
_FILE = {"type": "string", "format": "binary"}

router = APIRouter(tags=["classify"], route_class=PlainRoute)


def _takes(encoded: type[BaseModel], files: dict[str, Any]) -> dict[str, Any]:
    form = {"type": "object", "properties": {"image": files}, "required": ["image"]}
    reference = {
        "name": "reference",
        "in": "query",
        "description": "The application's own id for the image.",
        "schema": TypeAdapter(uploads.Reference).json_schema(),
    }
    content = {
        "multipart/form-data": {"schema": form},
        "application/json": {"schema": {"$ref": f"#/components/schemas/{encoded.__name__}"}},
    }
    if files is _FILE:
        content["application/octet-stream"] = {"schema": _FILE}
    body = {"required": True, "content": content}
    return {"parameters": [reference], "requestBody": body, **OPTIONAL_KEY}


@asynccontextmanager
async def received(request: Request, unpack: Callable[[bytes], T]) -> AsyncIterator[T]:
    """What `unpack` makes of a request's body. Refusals come first, before it is read."""
    instance = instance_of(request)
    await application(request)
    instance.scheduler.admit()
    async with instance.bodies.hold(request) as body:
        size = body.tell()
        if size < _QUICK_BYTES:
            unpacked = unpack(body.getvalue())
        elif size < _SMALL_BYTES:
            unpacked = await asyncio.to_thread(unpack, body.getvalue())
        else:
            cost = Cost(_COPIES * size, 0)
            unpacked = await instance.budget.run(cost, lambda: unpack(body.getvalue()))
        body.close()
        yield unpacked


async def outcomes_of(request: Request, sent: list[Upload]) -> list[Answer | ImageError]:
    """Work is dropped if the client hangs up, which is the one message that can follow a body."""
    instance = instance_of(request)
    hang_up: list[asyncio.Future[Message]] = []
    timer = asyncio.get_running_loop().call_later(
        _WATCH_AFTER_SECONDS, lambda: hang_up.append(asyncio.ensure_future(request.receive()))
    )
    try:
        return await instance.pipeline.classify(
            sent,
            instance.replica.active,
            lambda: any(each.done() for each in hang_up),
            application_of(request),
        )
    finally:
        timer.cancel()
        for each in hang_up:
            each.cancel()


def _unpack(request: Request, body: bytes, many: bool) -> list[Upload]:
    reference = request.query_params.get("reference") if request.scope["query_string"] else None
    return uploads.unpack(body, request.headers.get("content-type", ""), reference, many)


def _json(document: BaseModel) -> Response:
    return Response(document.model_dump_json(), media_type="application/json")


@router.post("/classify", response_model=Answer, openapi_extra=_takes(EncodedImage, _FILE))
async def classify(request: Request) -> Response:
    """Classify one image, or reject it as too hard. Both outcomes are 200."""
    async with received(request, partial(_unpack, request, many=False)) as sent:
        [outcome] = await outcomes_of(request, sent)
    if isinstance(outcome, ImageError):
        raise outcome
    return _json(outcome)


@router.post(
    "/classify/batch",
    response_model=Batch,
    openapi_extra=_takes(EncodedImages, {"type": "array", "items": _FILE, "minItems": 1}),
)
async def classify_batch(request: Request) -> Response:
    """Classify several images, with an answer or an error for each."""
    async with received(request, partial(_unpack, request, many=True)) as sent:
        outcomes = await outcomes_of(request, sent)
    results = [
        Failure(error=errors.describe(outcome), reference=upload.reference)
        if isinstance(outcome, ImageError)
        else outcome
        for upload, outcome in zip(sent, outcomes, strict=True)
    ]
    return _json(Batch(results=results))


@router.get("/model", dependencies=[Depends(application)], openapi_extra=OPTIONAL_KEY)
async def model(instance: TheInstance) -> ModelInfo:
    """The classes, device, precision, policy and guarantee, and the alarm if it is on."""
    return instance.replica.active.info(instance.review.notice)
