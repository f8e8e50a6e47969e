"""Sharing images among requests."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hpnet.errors import ImageError
from hpnet.images import Source, read

_BATCH_IMAGES = 32
_BATCH_BYTES = 4 * 2**20


class Upload(NamedTuple):
    data: bytes
    reference: str | None


def in_batches(images: Iterable[tuple[Source, str | None]]) -> Iterator[list[Upload] | ImageError]:
    batch: list[Upload] = []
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
        batch.append(Upload(data, reference))
    if batch:
        yield batch
