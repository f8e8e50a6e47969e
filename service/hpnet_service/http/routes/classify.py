"""The routes for applications. `Front` calls the two that classify directly."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel, TypeAdapter

from hpnet.answers import Answer
from hpnet.errors import ImageError
from hpnet.schemas import Batch, Failure, ModelInfo
from hpnet_service import errors
from hpnet_service.http import uploads
from hpnet_service.http.dependencies import OPTIONAL_KEY, TheInstance, application, instance_of
from hpnet_service.http.uploads import EncodedImage, EncodedImages, Upload
from hpnet_service.process.connections import gone

T = TypeVar("T")

_QUICK_BYTES = 256 * 1024
_FILE = {"type": "string", "format": "binary"}

router = APIRouter(tags=["classify"])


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


async def unpacked(body: bytes, unpack: Callable[[], T]) -> T:
    """A large body is unpacked on a thread, so that the loop goes on answering."""
    return unpack() if len(body) < _QUICK_BYTES else await asyncio.to_thread(unpack)


async def _uploads(request: Request, many: bool) -> list[Upload]:
    reference = request.query_params.get("reference") if request.scope["query_string"] else None
    if reference is not None:
        uploads.check_reference(reference)
    body = await instance_of(request).receive(request)
    if uploads.is_raw(body):
        if many:
            raise errors.InvalidRequest('Send multipart files, or JSON {"images": [BASE64]}.')
        return [Upload(body, reference)]
    content_type = request.headers.get("content-type", "")
    return await unpacked(body, lambda: uploads.unpack(body, content_type, reference, many))


def _json(document: BaseModel) -> Response:
    return Response(document.model_dump_json(), media_type="application/json")


@router.post("/classify", response_model=Answer, openapi_extra=_takes(EncodedImage, _FILE))
async def classify(request: Request) -> Response:
    """Classify one image, or reject it as too hard. Both outcomes are 200."""
    [outcome] = await instance_of(request).classify(await _uploads(request, False), gone(request))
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
    sent = await _uploads(request, True)
    outcomes = await instance_of(request).classify(sent, gone(request))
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
    return instance.replica.active.info(instance.review.alarm.since)


DIRECT = {"/classify": classify, "/classify/batch": classify_batch}
