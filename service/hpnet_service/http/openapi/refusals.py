"""Which errors each route can answer with, and why."""

from http import HTTPStatus
from typing import Any

from hpnet.schemas import Problem
from hpnet_service import errors

_PROBLEM = {"$ref": "#/components/schemas/Problem"}
_V2_ERROR = {
    "type": "object",
    "properties": {"error": {"type": "string", "description": "What was wrong."}},
    "required": ["error"],
}
_OF_IMAGES = {
    408: "The request arrived too slowly.",
    413: "The request has too many bytes, or the image too many pixels.",
    415: "The file is in no image format that hpnet reads.",
    422: "The image is damaged, or the request is malformed.",
    503: "The server is overloaded. Nothing was classified: try again after Retry-After.",
}
_OF_POLICIES = {
    412: "If-Match names a policy that has been replaced.",
    422: "The request is malformed, the bundle is bad, or the target can't be certified.",
}
_STORED = ("/admin", "/review", "/results", "/whoami")


def responses(path: str, operation: dict[str, Any]) -> dict[str, Any]:
    """OpenAPI's entries for the errors of one operation."""
    return {
        str(status): {"description": cause, "content": _content(path, status, cause)}
        for status, cause in sorted(_causes(path, operation).items())
    }


def _causes(path: str, operation: dict[str, Any]) -> dict[int, str]:
    parameters = {each["name"]: each["in"] for each in operation.get("parameters", [])}
    has_body = "requestBody" in operation
    causes = {500: "The server failed. Its log has the cause, under the X-Request-ID."}
    if "security" in operation:
        causes[401] = "The token is missing or not valid."
    if path.startswith(("/admin", "/review")) or path == "/results":
        causes[403] = "The token lacks the role that this route needs."
    elif has_body:
        causes[403] = "A browser sent the request from a page on another origin."
    if "id" in parameters:
        causes[404] = "Nothing of the caller's has this id, or the image's bytes have been erased."
    if has_body or "query" in parameters.values() or path.startswith("/admin"):
        causes[422] = "A parameter or the body is malformed."
    if path.startswith(_STORED):
        causes[503] = "The database is away. Try again after Retry-After."
    if has_body:
        causes |= {408: _OF_IMAGES[408], 413: "The body has more than 1 MiB."}
    if has_body and path.startswith("/review"):
        causes[409] = "The lease has been used, or the image was claimed, corrected or erased."
    if has_body and not path.startswith(_STORED):
        causes |= _OF_IMAGES
    if path == "/classify/batch":  # an image that can't be read gets an entry of its own
        del causes[415]
        causes |= {
            413: "The request has too many bytes or pixels.",
            422: "The request is malformed.",
        }
    if path.endswith("/preview"):
        causes[503] = "The database is away, or too much work waits. Try again after Retry-After."
    if "if-match" in parameters:
        causes |= _OF_POLICIES
    if path.endswith(("/ready", "/readyz")):
        causes[503] = "The server is shutting down."
    return causes


def _content(path: str, status: int, cause: str) -> dict[str, Any]:
    if path.startswith("/v2"):
        return {"application/json": {"schema": _V2_ERROR, "example": {"error": cause}}}
    example = Problem(
        type="about:blank", title=HTTPStatus(status).phrase, status=status, detail=cause
    )
    return {
        errors.MEDIA_TYPE: {"schema": _PROBLEM, "example": example.model_dump(exclude_none=True)}
    }
