"""Requests to a server: which are tried again, and what a refusal raises."""

import random
import time
from typing import Any, Self, TypeVar

import httpx2
from pydantic import BaseModel, ValidationError

from hpnet import errors
from hpnet.errors import HpnetError, Uncertifiable
from hpnet.schemas import (
    PROBLEM_TYPE,
    Problem,
)

Document = TypeVar("Document", bound=BaseModel)

_LONGEST_PAUSE = 30.0
_NOT_DONE = {429, 503}
_MAYBE_DONE = {408, 502, 504}


class ServerError(HpnetError):
    """The server refused a request or could not be reached. `status` says how."""

    def __init__(self, message: str, status: int = 503) -> None:
        super().__init__(message)
        self.status = status


def is_remote(url: str) -> bool:
    """A proxy from the environment can't reach this machine's loopback."""
    try:
        return httpx2.URL(url).host not in ("127.0.0.1", "localhost", "::1")
    except httpx2.InvalidURL as error:
        raise HpnetError(f"{url!r} is not an address: {error}.") from None


class Connection:
    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        token: str | None = None,
        *,
        timeout: float = 60,
        retries: int = 5,
    ) -> None:
        """`token` is an application key, or the admin token for the policy and the model."""
        self.url = url if "://" in url else f"http://{url}"
        headers = {b"authorization": f"Bearer {token.strip()}".encode()} if token else {}
        self._http = httpx2.Client(
            base_url=self.url, headers=headers, timeout=timeout, trust_env=is_remote(self.url)
        )
        self._retries = retries

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def _ask(self, document: type[Document], method: str, path: str, **request: Any) -> Document:
        try:
            return document.model_validate_json(self._send(method, path, **request))
        except ValidationError:
            advice = "Check the address, and that both sides have the same version."
            message = f"{self.url} doesn't answer as an hpnet server does. {advice}"
            raise ServerError(message, 502) from None

    def _send(self, method: str, path: str, **request: Any) -> bytes:
        # An image sent twice is queued once, but a repeated PUT could undo another admin's change.
        repeatable = method != "PUT"
        attempt = 0
        while True:
            pause = 0.25 * 2**attempt
            try:
                response = self._http.request(method, path, **request)
            except httpx2.TransportError as fault:
                error: HpnetError = ServerError(f"No answer from {self.url}: {fault}")
                again = repeatable or isinstance(fault, httpx2.ConnectError | httpx2.ConnectTimeout)
            else:
                if response.is_success:
                    return response.content
                error, status = _refusal(response), response.status_code
                again = status in _NOT_DONE or (repeatable and status in _MAYBE_DONE)
                if (asked := response.headers.get("retry-after", "")).isdecimal():
                    pause = max(pause, int(asked))
            if not again or attempt >= self._retries:
                raise error
            time.sleep(min(pause, _LONGEST_PAUSE) * random.uniform(1, 1.5))
            attempt += 1


def _refusal(response: httpx2.Response) -> HpnetError:
    try:
        return error_of(Problem.model_validate_json(response.content))
    except ValidationError:  # a proxy's own page
        status = response.status_code
        return ServerError(f"{response.url} answered {status} {response.reason_phrase}.", status)


def error_of(problem: Problem) -> HpnetError:
    """The error that `Predictor` would have raised."""
    kind = getattr(errors, problem.type.removeprefix(PROBLEM_TYPE), None)
    if kind is Uncertifiable:
        return Uncertifiable(problem.detail, problem.reachable)
    if isinstance(kind, type) and issubclass(kind, HpnetError):
        return kind(problem.detail)
    return ServerError(problem.detail, problem.status)
