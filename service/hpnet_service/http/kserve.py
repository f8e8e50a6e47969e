"""Images and answers as the Open Inference Protocol's tensors, in JSON or its binary extension."""

import math
import struct
from collections.abc import Sequence
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, BeforeValidator, Field, NonNegativeInt

from hpnet.answers import Answer
from hpnet.errors import ImageError
from hpnet.schemas import MAX_BATCH
from hpnet_service.errors import InvalidRequest
from hpnet_service.http.documents import parse
from hpnet_service.http.uploads import Reference, from_base64
from hpnet_service.upload import Upload

MODEL, VERSION = "hpnet", "1"
HEADER_LENGTH = "inference-header-content-length"

Output = Literal[
    "status", "label", "hardness", "confidence", "threshold", "reason", "route", "review", "id",
    "error",
]  # fmt: skip
_NUMBERS = {"hardness": 1.0, "confidence": 0.0, "threshold": 0.0}
"""What stands for null, which tensors lack. In the other outputs it is the empty string."""
_ADVICE = f"Send up to {MAX_BATCH} encoded files, such as JPEG or PNG, as BYTES, not their pixels"


def _not_pixels(datatype: object) -> object:
    if datatype != "BYTES":
        raise ValueError(_ADVICE)
    return datatype


class TensorParameters(BaseModel):
    binary_data: bool | None = Field(
        default=None, description="Whether to send this output after the JSON."
    )


class InputTensor(BaseModel):
    name: str = Field(description="Any name.")
    datatype: Annotated[Literal["BYTES"], BeforeValidator(_not_pixels)] = Field(
        description="Each element is an encoded file."
    )
    shape: list[NonNegativeInt] = Field(
        max_length=2, description="Its product is the number of images."
    )
    data: list[str] | list[list[str]] | None = Field(None, description="Each file in base64.")


class WantedOutput(BaseModel):
    name: Output = Field(description="A field of the answer.")
    parameters: TensorParameters = Field(default=TensorParameters(), description="How to send it.")


class InferParameters(BaseModel):
    binary_data_output: bool = Field(
        default=False, description="Whether to send outputs after the JSON."
    )
    reference: Reference | None = Field(
        default=None, description="The application's own id for the image."
    )


class InferRequest(BaseModel):
    id: str | None = Field(default=None, description="Given back in the response.")
    parameters: InferParameters = Field(
        default=InferParameters(), description="For the whole request."
    )
    inputs: list[InputTensor] = Field(
        min_length=1, max_length=1, description="One tensor of images."
    )
    outputs: list[WantedOutput] = Field([], max_length=32, description="All, if empty.")


class TensorInfo(BaseModel):
    name: str = Field(description="The input's, or a field of the answer.")
    datatype: str = Field(description="BYTES for text and files, FP64 for numbers.")
    shape: list[int] = Field(description="The number of images; -1 stands for any.")


class OutputTensor(TensorInfo):
    parameters: dict[str, int] | None = Field(
        default=None, description="`binary_data_size`, if it follows the JSON."
    )
    data: list[str] | list[float] | None = Field(
        default=None, description="One value for each image."
    )


class InferResponse(BaseModel):
    model_name: str = Field(default=MODEL, description="The same for every bundle.")
    model_version: str = Field(default=VERSION, description="The same for every bundle.")
    id: str | None = Field(default=None, description="The request's.")
    parameters: dict[str, str | int] = Field(description="The bundle and the policy that decided.")
    outputs: list[OutputTensor] = Field(description="One tensor for each field of the answers.")


def datatype(output: str) -> str:
    return "FP64" if output in _NUMBERS else "BYTES"


def read(body: bytes, header_length: str | None) -> tuple[InferRequest, list[Upload]]:
    if header_length is not None and not (header_length.isdecimal() and len(header_length) < 10):
        raise InvalidRequest("Inference-Header-Content-Length is the JSON's length in bytes.")
    split = len(body) if header_length is None else int(header_length)
    request = parse(InferRequest, body[:split], f"{_ADVICE}.")
    [tensor] = request.inputs
    if not 0 < (count := math.prod(tensor.shape)) <= MAX_BATCH:
        raise InvalidRequest(f"The input holds from 1 to {MAX_BATCH} encoded images.")
    files: Sequence[bytes | ImageError]
    if tensor.data is None:
        files = _elements(body, split, count)
    else:
        texts = [text for row in tensor.data for text in ([row] if isinstance(row, str) else row)]
        if len(texts) != count:
            raise InvalidRequest(f"The shape calls for {count} images, but there are {len(texts)}.")
        files = [from_base64(text) for text in texts]
    return request, [Upload(data, request.parameters.reference) for data in files]


def _elements(body: bytes, at: int, count: int) -> list[bytes]:
    files = []
    for _ in range(count):
        start = at + 4
        at = start + int.from_bytes(body[at:start], "little")
        files.append(body[start:at])
    if at != len(body):
        raise InvalidRequest(
            f"The binary data is not {count} elements of a 4-byte length and that many bytes."
        )
    return files


def write(request: InferRequest, outcomes: Sequence[Answer | ImageError]) -> tuple[bytes, bytes]:
    """The response's JSON, and the binary data that follows it."""
    rows = [
        vars(each) if isinstance(each, Answer) else {"status": "error", "error": str(each)}
        for each in outcomes
    ]
    tensors, tail = [], []
    for wanted in request.outputs or [WantedOutput(name=name) for name in get_args(Output)]:
        name, binary = wanted.name, wanted.parameters.binary_data
        null = _NUMBERS.get(name, "")
        values: list[Any] = [null if row.get(name) is None else row[name] for row in rows]
        tensor = OutputTensor(name=name, datatype=datatype(name), shape=[len(rows)])
        if request.parameters.binary_data_output if binary is None else binary:
            tail.append(_pack(name, values))
            tensor.parameters = {"binary_data_size": len(tail[-1])}
        else:
            tensor.data = values
        tensors.append(tensor)
    origin = {key: row[key] for row in rows for key in ("model", "policy_version") if key in row}
    response = InferResponse(id=request.id, parameters=origin, outputs=tensors)
    return response.model_dump_json(exclude_none=True).encode(), b"".join(tail)


def _pack(name: str, values: list[Any]) -> bytes:
    if name in _NUMBERS:
        return struct.pack(f"<{len(values)}d", *values)
    return b"".join(struct.pack("<I", len(text)) + text for text in map(str.encode, values))
