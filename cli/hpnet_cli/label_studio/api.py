"""Requests to Label Studio.

Its SDK would bring pandas, OpenCV, NLTK and two more HTTP clients for the few calls that we make.
"""

from collections.abc import Generator
from typing import Any

import httpx2

from hpnet.client.connection import ServerError, is_remote
from hpnet.errors import HpnetError

_ADVICE = {
    401: "Copy a token from its Account & Settings page to LABEL_STUDIO_API_KEY.",
    413: "Let its proxy take larger requests, or lower --size.",
}


class _AccessToken(httpx2.Auth):
    """A personal access token is only good for fetching one that lasts a few minutes."""

    requires_response_body = True

    def __init__(self, personal: str, address: httpx2.URL) -> None:
        self._personal, self._address, self._current = personal, address, ""

    def auth_flow(self, request: httpx2.Request) -> Generator[httpx2.Request, httpx2.Response]:
        if self._current:
            request.headers["authorization"] = f"Bearer {self._current}"
            if (yield request).status_code != 401:
                return
        body = {"refresh": self._personal}
        fetch = httpx2.Request("POST", self._address, json=body, extensions=request.extensions)
        self._current = _content((yield fetch))["access"]
        request.headers["authorization"] = f"Bearer {self._current}"
        yield request


class Api:
    def __init__(self, url: str, token: str) -> None:
        token = token.strip()
        if not (token.isascii() and token.isprintable()):
            raise HpnetError(f"That is no token of Label Studio. {_ADVICE[401]}")
        # The address bar has a project's page after the server's address.
        self.url = (url if "://" in url else f"http://{url}").partition("/projects")[0].rstrip("/")
        remote = is_remote(self.url)
        self._http = httpx2.Client(base_url=f"{self.url}/api/", timeout=120, trust_env=remote)
        if token.count(".") == 2:
            self._http.auth = _AccessToken(token, self._http.base_url.join("token/refresh/"))
        else:
            self._http.headers["authorization"] = f"Token {token}"

    def close(self) -> None:
        self._http.close()

    def send(self, method: str, path: str, body: object = None, **query: str | int) -> Any:
        """It is sent once, since a second copy of a task would be a second task."""
        try:
            return _content(self._http.request(method, path, json=body, params=query))
        except httpx2.TransportError as fault:
            raise ServerError(f"No answer from Label Studio at {self.url}: {fault}") from None


def _content(response: httpx2.Response) -> Any:
    status, address = response.status_code, response.url.copy_with(query=None)
    if status == 204:
        return None
    if not response.headers.get("content-type", "").startswith("application/json"):
        moved = f" It points to {response.headers['location']}." if response.is_redirect else ""
        advice = _ADVICE.get(status, "Is Label Studio running at that address?")
        message = f"{address} answered {status} {response.reason_phrase}.{moved} {advice}"
        raise ServerError(message, status)
    content = response.json()
    if response.is_success:
        return content
    if isinstance(content, dict):
        content = content.get("validation_errors") or content.get("detail") or content
    cause = f"{str(content)[:500].rstrip('.')}. {_ADVICE.get(status, '')}"
    raise ServerError(f"Label Studio answered {status} at {address}: {cause}".strip(), status)
