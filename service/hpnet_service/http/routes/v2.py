"""The Open Inference Protocol (KServe V2) over REST, for clients such as `tritonclient.http`."""

from importlib.metadata import version
from typing import get_args

from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel, Field

from hpnet.errors import ImageError
from hpnet_service.errors import InvalidRequest
from hpnet_service.http import kserve
from hpnet_service.http.dependencies import OPTIONAL_KEY, PlainRoute, TheInstance, application
from hpnet_service.http.kserve import HEADER_LENGTH, MODEL, VERSION, InferResponse, TensorInfo
from hpnet_service.http.routes import probes
from hpnet_service.http.routes.classify import outcomes_of, received

_MODEL_PATHS = (f"/v2/models/{MODEL}", f"/v2/models/{MODEL}/versions/{VERSION}")
_BODY = {"application/json": {"schema": {"$ref": "#/components/schemas/InferRequest"}}}

router = APIRouter(tags=["Open Inference Protocol"], route_class=PlainRoute)


class ServerMetadata(BaseModel):
    name: str = Field(description="The server's.")
    version: str = Field(description="The release of hpnet.")
    extensions: list[str] = Field(description="The protocol's extensions that it speaks.")


class ModelMetadata(BaseModel):
    name: str = Field(default=MODEL, description="The same for every bundle.")
    versions: list[str] = Field(default=[VERSION], description="There is only one.")
    platform: str = Field(default="onnx_onnxv1", description="What runs the model.")
    inputs: list[TensorInfo] = Field(description="One tensor of encoded images.")
    outputs: list[TensorInfo] = Field(description="The fields of an answer.")


@router.get("/v2")
async def server_metadata() -> ServerMetadata:
    return ServerMetadata(name="hpnet", version=version("hpnet"), extensions=["binary_tensor_data"])


@router.get("/v2/health/live")
async def server_live() -> dict[str, bool]:
    return {"live": True}


@router.get("/v2/health/ready")
async def ready(instance: TheInstance) -> dict[str, str | bool]:
    await probes.ready(instance)
    return {"name": MODEL, "ready": True}


async def model_metadata() -> ModelMetadata:
    return ModelMetadata(
        inputs=[TensorInfo(name="image", datatype="BYTES", shape=[-1])],
        outputs=[
            TensorInfo(name=name, datatype=kserve.datatype(name), shape=[-1])
            for name in get_args(kserve.Output)
        ],
    )


async def infer(request: Request) -> Response:
    """Classify one BYTES tensor of encoded images. A rejection is a 200."""
    if request.headers.get("content-encoding", "identity") != "identity":
        raise InvalidRequest("Send the request uncompressed: encoded images don't shrink.")
    length = request.headers.get(HEADER_LENGTH)
    async with received(request, lambda body: kserve.read(body, length)) as (asked, sent):
        outcomes = await outcomes_of(request, sent)
    if len(outcomes) == 1 and isinstance(outcomes[0], ImageError):
        raise outcomes[0]
    head, tail = kserve.write(asked, outcomes)
    if not tail:
        return Response(head, media_type="application/json")
    return Response(head + tail, 200, {HEADER_LENGTH: str(len(head))}, "application/octet-stream")


for _path in _MODEL_PATHS:
    router.get(_path, dependencies=[Depends(application)], openapi_extra=OPTIONAL_KEY)(
        model_metadata
    )
    router.get(f"{_path}/ready")(ready)
    router.post(
        f"{_path}/infer",
        response_model=InferResponse,
        responses={200: {"content": {"application/octet-stream": {}}}},
        openapi_extra={"requestBody": {"required": True, "content": _BODY}, **OPTIONAL_KEY},
    )(infer)
