"""Classifying over HTTP."""

from collections.abc import Iterable, Iterator
from itertools import repeat
from urllib.parse import quote

from pydantic import TypeAdapter

from hpnet.answers import Answer
from hpnet.client.batches import Upload, in_batches
from hpnet.client.connection import Connection, error_of
from hpnet.errors import HpnetError, ImageError, ImageTooLarge
from hpnet.images import Source, read
from hpnet.images.formats.signatures import identify
from hpnet.inference.cores import parallel_map
from hpnet.policy.intent import ClassRates, Intent
from hpnet.schemas import (
    Batch,
    Erased,
    ModelInfo,
    PolicyEntry,
    PolicyState,
    Problem,
    Result,
    Results,
)


class Client(Connection):
    """A server, used like a `Predictor`. It is safe across threads."""

    def predict(self, image: Source, reference: str | None = None) -> Answer:
        """Classify encoded bytes, a path, a PIL image or a uint8 array. Raises `ImageError`."""
        identify(data := read(image))  # the server would take a stray JSON file for a request
        query = None if reference is None else {"reference": reference}
        body = self._send("POST", "/classify", content=data, params=query)
        return Answer.model_validate_json(body)

    def predict_many(
        self,
        images: Iterable[Source],
        *,
        references: Iterable[str] | None = None,
        connections: int = 4,
    ) -> Iterator[Answer | ImageError]:
        """Classify in batches, in order. A bad image yields its error and stops nothing."""
        names = repeat(None) if references is None else references
        batches = in_batches(zip(images, names, strict=references is not None))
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

    def _predict_batch(self, batch: list[Upload] | ImageError) -> list[Answer | ImageError]:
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


def _selection(reference: str | None, prefix: str | None, owner: str | None) -> dict[str, str]:
    if reference is None and prefix is None:  # a search for nothing would read the feed
        raise HpnetError("Give either a `reference` or a `prefix`.")
    given = {"reference": reference, "prefix": prefix, "application": owner}
    return {name: text for name, text in given.items() if text is not None}


def _image_error(problem: Problem) -> ImageError:
    error = error_of(problem)
    return error if isinstance(error, ImageError) else ImageError(problem.detail)
