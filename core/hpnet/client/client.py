"""Classifying over HTTP."""

from collections.abc import Iterable, Iterator
from itertools import repeat
from urllib.parse import quote

from pydantic import RootModel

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
        return self._ask(Answer, "POST", "/classify", content=data, params=query)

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
        return self._ask(Result, "GET", f"/results/{quote(id, safe='')}")

    def results(self, after: str | None = None, limit: int = 100) -> Results:
        """New labels, oldest first. Pass each page's `cursor` as the next `after`."""
        query = {"after": after or "", "limit": limit}
        return self._ask(Results, "GET", "/results", params=query)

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
            page = self._ask(Results, "GET", "/results", params=query)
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
        return self._ask(Erased, "POST", "/admin/review/erase", json=which, params=query)

    def model(self) -> ModelInfo:
        return self._ask(ModelInfo, "GET", "/model")

    def policy(self) -> PolicyState:
        return self._ask(PolicyState, "GET", "/admin/threshold")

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
        return self._ask(
            PolicyState,
            "PUT",
            "/admin/threshold",
            json=change.model_dump(exclude_none=True),
            params={"dry_run": dry_run},
            headers={} if if_version is None else {"if-match": f'"{if_version}"'},
        )

    def history(self) -> list[PolicyEntry]:
        """The latest changes of policy and model, newest first."""
        return self._ask(RootModel[list[PolicyEntry]], "GET", "/admin/threshold/history").root

    def set_model(self, bundle: str, *, dry_run: bool = False, override: bool = False) -> ModelInfo:
        """Serve the bundle of this name in the server's models folder, or only preview that."""
        swap = {"bundle": bundle, "override": override}
        return self._ask(ModelInfo, "PUT", "/admin/model", json=swap, params={"dry_run": dry_run})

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
            results = self._ask(Batch, "POST", "/classify/batch", files=files, data=form).results
        except ImageTooLarge:  # too many pixels for one request
            half = len(batch) // 2
            return self._predict_batch(batch[:half]) + self._predict_batch(batch[half:])
        return [r if isinstance(r, Answer) else _image_error(r.error) for r in results]


def _selection(reference: str | None, prefix: str | None, owner: str | None) -> dict[str, str]:
    if reference is None and prefix is None:  # a search for nothing would read the feed
        raise HpnetError("Give either a `reference` or a `prefix`.")
    given = {"reference": reference, "prefix": prefix, "application": owner}
    return {name: text for name, text in given.items() if text is not None}


def _image_error(problem: Problem) -> ImageError:
    error = error_of(problem)
    return error if isinstance(error, ImageError) else ImageError(problem.detail)
