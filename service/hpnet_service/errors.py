"""The service's own errors, and how any error is described to a client."""

from collections.abc import Sequence
from http import HTTPStatus
from typing import Any

from starlette.exceptions import HTTPException

from hpnet.errors import HpnetError, Uncertifiable
from hpnet.schemas import PROBLEM_TYPE, Problem

MEDIA_TYPE = "application/problem+json"


class StartError(HpnetError):
    """The server can't start with these settings."""


class InvalidRequest(HpnetError):
    status = 422


class Unauthorized(HpnetError):
    status = 401


class Forbidden(HpnetError):
    status = 403


class NotFound(HpnetError):
    status = 404


class StaleLease(HpnetError):
    """The reviewer no longer holds the image."""

    status = 409


class StalePolicy(HpnetError):
    """Somebody else changed the policy first."""

    status = 412


class ClientGone(HpnetError):
    """Nobody is left to read the answer. The status is nginx's, for logs and metrics only."""

    status = 499


class Unavailable(HpnetError):
    """The same request may succeed shortly."""

    status = 503


class DatabaseAway(Unavailable):
    pass


class Overloaded(Unavailable):
    def __init__(self, limit: str) -> None:
        super().__init__(f"The server is at its limit of {limit} in flight. Try again shortly.")
        self.limit = limit


_TITLES = {status.value: status.phrase for status in HTTPStatus}


def invalid(errors: Sequence[Any]) -> InvalidRequest:
    """From pydantic's errors, without their `input`, which may be anything of any size."""
    causes = []
    for error in errors[:3]:
        where = ".".join(str(part)[:40] for part in error["loc"] if part != "body")
        what = error["msg"].removeprefix("Value error, ")
        if error["type"] == "json_invalid" or isinstance(error.get("input"), bytes):
            where, what = "", "The body is not valid JSON"
        elif error["type"] == "extra_forbidden" and "dry" in where.lower():
            what = "A dry run is asked for in the URL, as ?dry_run=true, on routes that have one"
        causes.append(f"{where}: {what}" if where else what)
    return InvalidRequest("; ".join(causes) + ".")


def describe(error: Exception) -> Problem:
    if isinstance(error, HpnetError):
        kind, status, detail = PROBLEM_TYPE + type(error).__name__, error.status, str(error)
    elif isinstance(error, HTTPException):
        kind, status, detail = "about:blank", error.status_code, error.detail
    else:
        kind, status = "about:blank", 500
        detail = "The server failed. Its log has the cause under this response's X-Request-ID."
    return Problem(
        type=kind,
        title=_TITLES.get(status, "Error"),
        status=status,
        detail=detail.encode(errors="replace").decode(),
        reachable=error.reachable if isinstance(error, Uncertifiable) else None,
    )
