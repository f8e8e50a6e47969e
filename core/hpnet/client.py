"""Classifying over HTTP."""

import random
import time
from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import TYPE_CHECKING, Any, NamedTuple, Self
from urllib.parse import quote

import httpx2
from pydantic import TypeAdapter, ValidationError

from hpnet import errors
from hpnet.answers import Answer
from hpnet.errors import HpnetError, ImageError, ImageTooLarge, Uncertifiable
from hpnet.images import read
from hpnet.images.formats.signatures import identify
from hpnet.inference.cores import parallel_map
from hpnet.policy.intent import ClassRates, Intent
from hpnet.schemas import (
    PROBLEM_TYPE,
    Batch,
    Erased,
    ModelInfo,
    PolicyEntry,
    PolicyState,
    Problem,
    Result,
    Results,
)

if TYPE_CHECKING:
    from hpnet.predictor import Source

_BATCH_IMAGES = 32
_BATCH_BYTES = 4 * 2**20
_LONGEST_PAUSE = 30.0
_NOT_DONE = {429, 503}
_MAYBE_DONE = {408, 502, 504}


class ServerError(HpnetError):
    """The server refused a request or could not be reached. `status` says how."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class _Upload(NamedTuple):
    data: bytes
    reference: str | None


def is_remote(url: str) -> bool:
    """A proxy from the environment can't reach this machine's loopback."""
    return httpx2.URL(url).host not in ("127.0.0.1", "localhost", "::1")


class Client:
    """A server, used like a `Predictor`. It is safe across threads."""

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

    def predict(self, image: "Source", reference: str | None = None) -> Answer:
        """Classify encoded bytes, a path, a PIL image or a uint8 array. Raises `ImageError`."""
        identify(data := read(image))  # the server would take a stray JSON file for a request
        query = None if reference is None else {"reference": reference}
        body = self._send("POST", "/classify", content=data, params=query)
        return Answer.model_validate_json(body)

    def predict_many(
        self,
        images: Iterable["Source"],
        *,
        references: Iterable[str] | None = None,
        connections: int = 4,
    ) -> Iterator[Answer | ImageError]:
        """Classify in batches, in order. A bad image yields its error and stops nothing."""
        names = repeat(None) if references is None else references
        batches = _batches(zip(images, names, strict=references is not None))
        for results in parallel_map(self._predict_batch, batches, connections):
            yield from results

    def result(self, id: str) -> Result:
        """The state of an answer that said `queued` and, once a person has given it, its label."""
        return Result.model_validate_json(self._send("GET", f"/results/{quote(id, safe='')}"))

    def results(self, after: str | None = None, limit: int = 100) -> Results:
        """New labels, oldest first. Pass each page's `cursor` as the next `after`."""
        query = {"after": after or "", "limit": limit}
        return Results.model_validate_json(self._send("GET", "/results", params=query))

    def find(
        self,
        reference: str | None = None,
        *,
        prefix: str | None = None,
        application: str | None = None,
    ) -> list[Result]:
        """The results that have this reference, or one that begins with `prefix`, oldest first."""
        query, found = _selection(reference, prefix, application) | {"limit": "1000"}, []
        while True:
            page = Results.model_validate_json(self._send("GET", "/results", params=query))
            found += page.results
            if not page.more:
                return found
            query["after"] = page.cursor

    def erase(
        self,
        reference: str | None = None,
        *,
        prefix: str | None = None,
        application: str | None = None,
        dry_run: bool = False,
    ) -> Erased:
        """Erase the references that `find` finds, and their images. It needs the admin token."""
        which, query = _selection(reference, prefix, application), {"dry_run": dry_run}
        body = self._send("POST", "/admin/review/erase", json=which, params=query)
        return Erased.model_validate_json(body)

    def model(self) -> ModelInfo:
        return ModelInfo.model_validate_json(self._send("GET", "/model"))

    def policy(self) -> PolicyState:
        return PolicyState.model_validate_json(self._send("GET", "/admin/threshold"))

    def set_policy(
        self,
        *,
        target_error: float | str | None = None,
        max_miss: ClassRates = None,
        max_wrong: ClassRates = None,
        reject_rate: float | str | None = None,
        threshold: float | str | None = None,
        budget: float | str | None = None,
        dry_run: bool = False,
        if_version: int | None = None,
    ) -> PolicyState:
        """Change or preview the policy. With `if_version`, only if that one is still served."""
        change = Intent.parse(
            target_error=target_error,
            max_miss=max_miss,
            max_wrong=max_wrong,
            reject_rate=reject_rate,
            threshold=threshold,
            budget=budget,
        )
        body = self._send(
            "PUT",
            "/admin/threshold",
            json=change.model_dump(exclude_none=True),
            params={"dry_run": dry_run},
            headers={} if if_version is None else {"if-match": f'"{if_version}"'},
        )
        return PolicyState.model_validate_json(body)

    def history(self) -> list[PolicyEntry]:
        """The latest changes of policy and model, newest first."""
        body = self._send("GET", "/admin/threshold/history")
        return TypeAdapter(list[PolicyEntry]).validate_json(body)

    def set_model(self, bundle: str, *, dry_run: bool = False, override: bool = False) -> ModelInfo:
        """Serve the bundle of this name in the server's models folder, or only preview that."""
        swap = {"bundle": bundle, "override": True} if override else {"bundle": bundle}
        body = self._send("PUT", "/admin/model", json=swap, params={"dry_run": dry_run})
        return ModelInfo.model_validate_json(body)

    def _predict_batch(self, batch: list[_Upload] | ImageError) -> list[Answer | ImageError]:
        if isinstance(batch, ImageError):
            return [batch]
        try:
            if len(batch) == 1:
                return [self.predict(*batch[0])]
        except ImageError as error:
            return [error]
        files = [("image", ("image", data)) for data, _ in batch]
        form = {"reference": [reference for _, reference in batch if reference is not None]}
        try:
            body = self._send("POST", "/classify/batch", files=files, data=form)
        except ImageTooLarge:  # too many pixels for one request
            half = len(batch) // 2
            return self._predict_batch(batch[:half]) + self._predict_batch(batch[half:])
        results = Batch.model_validate_json(body).results
        return [r if isinstance(r, Answer) else _image_error(r.error) for r in results]

    def _send(self, method: str, path: str, **request: Any) -> bytes:
        # An image sent twice is queued once, but a repeated PUT could undo another admin's change.
        repeatable = method != "PUT"
        attempt = 0
        while True:
            pause = 0.25 * 2**attempt
            try:
                response = self._http.request(method, path, **request)
            except httpx2.TransportError as fault:
                error: HpnetError = ServerError(f"No answer from {self.url}: {fault}", 503)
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


def _selection(reference: str | None, prefix: str | None, owner: str | None) -> dict[str, str]:
    if reference is None and prefix is None:  # a search for nothing would read the feed
        raise HpnetError("Give either a `reference` or a `prefix`.")
    given = {"reference": reference, "prefix": prefix, "application": owner}
    return {name: text for name, text in given.items() if text is not None}


def _batches(images: Iterable[tuple["Source", str | None]]) -> Iterator[list[_Upload] | ImageError]:
    batch: list[_Upload] = []
    for image, reference in images:
        try:
            data = read(image)
        except ImageError as error:
            if batch:
                yield batch
            yield error
            batch = []
            continue
        size = len(data) + sum(len(each.data) for each in batch)
        if batch and (len(batch) == _BATCH_IMAGES or size > _BATCH_BYTES):
            yield batch
            batch = []
        batch.append(_Upload(data, reference))
    if batch:
        yield batch


def _refusal(response: httpx2.Response) -> HpnetError:
    try:
        return _error(Problem.model_validate_json(response.content))
    except ValidationError:  # a proxy's own page
        status = response.status_code
        return ServerError(f"{response.url} answered {status} {response.reason_phrase}.", status)


def _error(problem: Problem) -> HpnetError:
    """The error that `Predictor` would have raised."""
    kind = getattr(errors, problem.type.removeprefix(PROBLEM_TYPE), None)
    if kind is Uncertifiable:
        return Uncertifiable(problem.detail, problem.reachable)
    if isinstance(kind, type) and issubclass(kind, HpnetError):
        return kind(problem.detail)
    return ServerError(problem.detail, problem.status)


def _image_error(problem: Problem) -> ImageError:
    error = _error(problem)
    return error if isinstance(error, ImageError) else ImageError(problem.detail)
