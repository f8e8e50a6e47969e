"""Classifying in process."""

import os
from collections.abc import Iterable, Iterator
from typing import Self

import numpy as np

from hpnet import images
from hpnet.answers import Answer
from hpnet.bundle.locations import AnyLocation
from hpnet.errors import ImageError, Uncertifiable
from hpnet.images import Source
from hpnet.inference.cores import parallel_map
from hpnet.inference.model import Model
from hpnet.inference.networks import Views
from hpnet.policy.intent import ClassRates, Intent
from hpnet.policy.resolving import Policy

_BATCH_BYTES = 16 * 2**20


class Predictor:
    """A bundle under one policy. It decides as the server does, and is safe across threads."""

    def __init__(self, model: Model, policy: Policy) -> None:
        self.model, self.policy = model, policy

    @classmethod
    def load(
        cls,
        bundle: AnyLocation,
        *,
        target_error: float | str | None = None,
        max_miss: ClassRates = None,
        max_wrong: ClassRates = None,
        reject_rate: float | str | None = None,
        threshold: float | str | None = None,
        budget: float | str | None = None,
        device: str | None = None,
        threads: int = 1,
    ) -> Self:
        """Load a bundle under its own policy, or under the one given.

        `threads` is how many cores one image may use. More shorten `predict` on large networks;
        `predict_many` is fastest with one, since it gives each core an image of its own.
        """
        change = Intent.parse(
            target_error=target_error,
            max_miss=max_miss,
            max_wrong=max_wrong,
            reject_rate=reject_rate,
            threshold=threshold,
            budget=budget,
        )
        model = Model.load(bundle, device or os.environ.get("HPNET_DEVICE") or "auto", threads)
        try:
            return cls(model, model.resolve(model.bundle.manifest.policy.updated(change)))
        except Uncertifiable as error:
            goal, rate = error.way_out
            advice = f'To use the bundle anyway, give {error.flag} (in Python, {goal}="{rate}").'
            raise error.advised(advice) from None

    @property
    def classes(self) -> tuple[str, ...]:
        return self.model.bundle.manifest.classes

    def predict(self, image: Source) -> Answer:
        """Classify encoded bytes, a path, a PIL image or a uint8 array. Raises `ImageError`."""
        [result] = self._predict([image])
        if isinstance(result, ImageError):
            raise result
        return result

    def predict_many(self, images: Iterable[Source]) -> Iterator[Answer | ImageError]:
        """Classify on every core, in order. A bad image yields its error and stops nothing."""
        batches = _batches(images, self.model.networks.batch_size)
        for results in parallel_map(self._predict, batches):
            yield from results

    def _decode(self, source: Source | ImageError) -> Views | ImageError:
        if isinstance(source, ImageError):
            return source
        try:
            return self.model.networks.decode(images.read(source))
        except ImageError as error:
            return error

    def _predict(self, sources: list[Source | ImageError]) -> list[Answer | ImageError]:
        decoded = [self._decode(source) for source in sources]
        good = [each for each in decoded if not isinstance(each, ImageError)]
        decisions = iter(self.model.networks.decide(good, self.policy))
        return [
            each
            if isinstance(each, ImageError)
            else next(decisions).answer(self.model.bundle.id, self.policy)
            for each in decoded
        ]


def _batches(sources: Iterable[Source], size: int) -> Iterator[list[Source | ImageError]]:
    """Each image as it is when given: a generator may go on to reuse, seek or close it."""
    batch: list[Source | ImageError] = []
    held = 0
    for source in sources:
        try:
            # Copying an array is quick, and leaves encoding it to the other threads.
            taken = source.copy() if isinstance(source, np.ndarray) else images.read(source)
            batch.append(taken)
            held += len(taken) if isinstance(taken, bytes) else taken.nbytes
        except ImageError as error:
            batch.append(error)
        if len(batch) == size or held >= _BATCH_BYTES:
            yield batch
            batch, held = [], 0
    if batch:
        yield batch
