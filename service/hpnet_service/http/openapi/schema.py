"""The OpenAPI schema, where FastAPI can't derive it."""

from copy import deepcopy
from typing import Any

from fastapi import FastAPI
from pydantic.json_schema import models_json_schema

from hpnet.schemas import Problem
from hpnet_service.http.kserve import InferRequest
from hpnet_service.http.openapi import refusals
from hpnet_service.http.openapi.examples import EXAMPLES
from hpnet_service.http.uploads import EncodedImage, EncodedImages


def describe(app: FastAPI) -> dict[str, Any]:
    """FastAPI's schema, with examples, the errors really sent and bodies that routes read."""
    # FastAPI keeps its own, and the first requests may all be here at once.
    schema = deepcopy(FastAPI.openapi(app))
    unseen = (Problem, EncodedImage, EncodedImages, InferRequest)
    _, extra = models_json_schema(
        [(model, "validation") for model in unseen], ref_template="#/components/schemas/{model}"
    )
    known = schema["components"]["schemas"]
    known |= extra["$defs"]
    del known["HTTPValidationError"], known["ValidationError"]
    for name, examples in EXAMPLES.items():
        known[name]["examples"] = examples
    for path, operations in schema["paths"].items():
        for operation in operations.values():
            operation["responses"].pop("422", None)
            operation["responses"] |= refusals.responses(path, operation)
    answer = schema["paths"]["/classify"]["post"]["responses"]["200"]["content"]["application/json"]
    answer["examples"] = {each["status"]: {"value": each} for each in EXAMPLES["Answer"]}
    return schema
