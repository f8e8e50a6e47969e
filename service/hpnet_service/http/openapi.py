"""The OpenAPI schema, where FastAPI can't derive it."""

from typing import Any

from fastapi import FastAPI
from pydantic.json_schema import models_json_schema

from hpnet.schemas import Problem
from hpnet_service import errors
from hpnet_service.http.kserve import InferRequest
from hpnet_service.http.uploads import EncodedImage, EncodedImages

_PROBLEM = {errors.MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
_V2_ERROR = {"type": "object", "properties": {"error": {"type": "string"}}, "required": ["error"]}


def describe(app: FastAPI) -> dict[str, Any]:
    """FastAPI's schema, with the bodies that routes read themselves and the errors really sent."""
    schema = FastAPI.openapi(app)
    unseen = (Problem, EncodedImage, EncodedImages, InferRequest)
    _, extra = models_json_schema(
        [(model, "validation") for model in unseen], ref_template="#/components/schemas/{model}"
    )
    known = schema["components"]["schemas"]
    known |= extra["$defs"]
    del known["HTTPValidationError"], known["ValidationError"]
    for path, operations in schema["paths"].items():
        error = {"application/json": {"schema": _V2_ERROR}} if path.startswith("/v2") else _PROBLEM
        for operation in operations.values():
            responses = operation["responses"]
            responses.pop("422", None)
            responses["4XX"] = {"description": "Refused, with the cause.", "content": error}
            responses["503"] = {"description": "Try again after Retry-After.", "content": error}
    return schema
