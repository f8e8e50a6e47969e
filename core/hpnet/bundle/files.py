"""A bundle: written whole or not at all, and checked whenever it is read."""

import hashlib
import io
import json
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from hpnet.bundle.disk import DiskStorage
from hpnet.bundle.locations import AnyLocation, Location, Storage, locate
from hpnet.bundle.manifest import FORMAT, MANIFEST, Manifest, Precision
from hpnet.bundle.provenance import Provenance
from hpnet.certificate import DRAWS, resampled_draws
from hpnet.errors import BundleError
from hpnet.policy.records import Evidence, Records

PROVENANCE = "provenance.npz"
_LISTING_THREADS = 8

Arrays = dict[str, NDArray[Any]]


def records_file(precision: Precision, split: str) -> str:
    return f"records/{precision}-{split}.npz"


def pack(arrays: Mapping[str, Any]) -> bytes:
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _identify(fields: dict[str, Any]) -> str:
    """The manifest holds every file's checksum, so its digest is one of the whole bundle."""
    return _checksum(json.dumps(fields, sort_keys=True).encode())[:16]


def _storage(path: Location) -> Storage:
    if isinstance(path, Path):
        return DiskStorage(path)
    from hpnet.bundle.s3 import S3Storage  # only this needs boto3

    return S3Storage(path)


@dataclass(frozen=True)
class Bundle:
    path: Location
    id: str
    manifest: Manifest = field(compare=False)

    @classmethod
    def open(cls, path: AnyLocation, likely_id: str | None = None) -> Self:
        """With `likely_id`, a bundle that was downloaded before opens while its store is away."""
        path = locate(path)
        cache, bundle = _storage(path).cache, None
        if likely_id and (kept := cache.get(likely_id)):
            with suppress(BundleError):
                bundle = cls._described(path, kept)
        if bundle is None:
            bundle = cls._described(path, text := _read_manifest(path))
            cache.put(bundle.id, text)
        for name in bundle.manifest.checksums:
            bundle.read(name)
        return bundle

    @classmethod
    def _described(cls, path: Location, text: bytes) -> Self:
        damaged = f"The bundle {path} is damaged: {MANIFEST}"
        try:
            fields = json.loads(text)
            version, claimed = int(fields["format"]), fields.pop("id")
        except (ValueError, KeyError, TypeError, OverflowError):
            raise BundleError(f"{damaged} is not a manifest. Copy the bundle again.") from None
        if version > FORMAT:
            raise BundleError(f"The bundle {path} has format {version}. Upgrade hpnet to read it.")
        if claimed != _identify(fields):
            raise BundleError(f"{damaged} was changed after it was written. Copy the bundle again.")
        try:
            return cls(path, claimed, Manifest.model_validate(fields))
        except ValidationError as error:
            raise BundleError(f"{damaged} is not valid: {error}") from None

    @classmethod
    def write(cls, path: Location, manifest: Manifest, files: Mapping[str, bytes]) -> Self:
        check_free(path := locate(path))
        sums = {name: _checksum(data) for name, data in sorted(files.items())}
        manifest = manifest.model_copy(update={"format": FORMAT, "checksums": sums})
        fields = manifest.model_dump(mode="json")
        identity = _identify(fields)
        text = json.dumps({"id": identity} | fields, indent=2, ensure_ascii=False) + "\n"
        _storage(path).write({**files, MANIFEST: text.encode()})
        return cls(path, identity, manifest)

    def read(self, name: str) -> bytes:
        """A file's bytes, checked now, so that what is used is what was verified."""
        damaged = f"The bundle {self.path} is damaged: {name}"
        if name not in self.manifest.checksums or ".." in name or Path(name).is_absolute():
            raise BundleError(f"{damaged} is not one of its files.")
        storage, checksum = _storage(self.path), self.manifest.checksums[name]
        if (data := storage.cache.get(checksum)) is not None and _checksum(data) == checksum:
            return data
        try:
            data = storage.read(name)
        except OSError as error:
            raise BundleError(f"{damaged} can't be read ({error.strerror}).") from None
        if _checksum(data) != checksum:
            raise BundleError(f"{damaged} doesn't match its checksum. Copy the bundle again.")
        storage.cache.put(checksum, data)
        return data

    def arrays(self, name: str) -> Arrays:
        with np.load(io.BytesIO(self.read(name)), allow_pickle=False) as archive:
            return dict(archive)

    def evidence(self, precision: Precision) -> Evidence:
        return Evidence(
            validation=Records(**self.arrays(records_file(precision, "validation"))),
            calibration=Records(**self.arrays(records_file(precision, "calibration"))),
            draw=resampled_draws if self.manifest.format == 1 else DRAWS[self.manifest.rehearsal],
            classes=self.manifest.classes,
            delta=self.manifest.delta,
        )

    @cached_property
    def provenance(self) -> Provenance:
        return Provenance(**self.arrays(PROVENANCE))


def _read_manifest(path: Location) -> bytes:
    try:
        return _storage(path).read(MANIFEST)
    except OSError as error:
        raise BundleError(
            f"{path} is not a bundle: {MANIFEST} can't be read ({error.strerror}). "
            "`hpnet train` writes one."
        ) from None


def check_free(path: Location) -> None:
    _storage(locate(path)).check_free()


def subfolders(folder: Location) -> list[str]:
    return sorted(name for name in _storage(folder).folders() if name[:1] not in ("", "."))


def has_arrived(path: Location) -> bool:
    """Whether every file of a bundle is there. Other tools copy them in any order."""
    storage = _storage(path)
    try:
        return storage.has(json.loads(storage.read(MANIFEST))["checksums"])
    except (OSError, ValueError, KeyError, TypeError):
        return False


def bundle_names(folder: Location) -> list[str]:
    names = subfolders(folder)
    with ThreadPoolExecutor(_LISTING_THREADS) as pool:
        return list(compress(names, pool.map(has_arrived, (folder / name for name in names))))
