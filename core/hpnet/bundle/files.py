"""A bundle on disk: written whole or not at all, and checked whenever it is read."""

import hashlib
import io
import json
import os
import secrets
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from hpnet.bundle.manifest import FORMAT, Manifest, Precision
from hpnet.bundle.provenance import Provenance
from hpnet.certificate import DRAWS, resampled_draws
from hpnet.errors import BundleError
from hpnet.policy.records import Evidence, Records

MANIFEST = "manifest.json"
PROVENANCE = "provenance.npz"

Arrays = dict[str, NDArray[Any]]


def records_file(precision: Precision, split: str) -> str:
    return f"records/{precision}-{split}.npz"


def pack(arrays: Mapping[str, Any]) -> bytes:
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def _identify(fields: dict[str, Any]) -> str:
    """The manifest holds every file's checksum, so its digest is one of the whole bundle."""
    return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Bundle:
    path: Path
    id: str
    manifest: Manifest

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Self:
        path = Path(path)
        damaged = f"The bundle {path} is damaged: {MANIFEST}"
        try:
            fields = json.loads((path / MANIFEST).read_bytes())
            version, claimed = int(fields["format"]), fields.pop("id")
        except OSError as error:
            raise BundleError(
                f"{path} is not a bundle: {MANIFEST} can't be read ({error.strerror}). "
                "`hpnet train` writes one."
            ) from None
        except (ValueError, KeyError, TypeError, OverflowError):
            raise BundleError(f"{damaged} is not a manifest. Copy the bundle again.") from None
        if version > FORMAT:
            raise BundleError(f"The bundle {path} has format {version}. Upgrade hpnet to read it.")
        if claimed != _identify(fields):
            raise BundleError(f"{damaged} was changed after it was written. Copy the bundle again.")
        try:
            bundle = cls(path, claimed, Manifest.model_validate(fields))
        except ValidationError as error:
            raise BundleError(f"{damaged} is not valid: {error}") from None
        for name in bundle.manifest.checksums:
            bundle.read(name)
        return bundle

    @classmethod
    def write(cls, path: Path, manifest: Manifest, files: Mapping[str, bytes]) -> Self:
        check_free(path)
        sums = {name: hashlib.sha256(data).hexdigest() for name, data in sorted(files.items())}
        manifest = manifest.model_copy(update={"format": FORMAT, "checksums": sums})
        fields = manifest.model_dump(mode="json")
        identity = _identify(fields)
        text = json.dumps({"id": identity} | fields, indent=2, ensure_ascii=False) + "\n"
        target = path.resolve()  # a symbolic link stays, and leads to the bundle
        staging = target.with_name(f".{target.name}.{secrets.token_hex(4)}")
        try:
            for name, data in {**files, MANIFEST: text.encode()}.items():
                (staging / name).parent.mkdir(parents=True, exist_ok=True)
                with (staging / name).open("wb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
            if target.exists():
                target.rmdir()
            staging.rename(target)
        except OSError as error:
            raise BundleError(f"Can't write the bundle {path}: {error.strerror}.") from error
        finally:
            shutil.rmtree(staging, ignore_errors=True)
        return cls(path, identity, manifest)

    def read(self, name: str) -> bytes:
        """A file's bytes, checked now, so that what is used is what was verified."""
        damaged = f"The bundle {self.path} is damaged: {name}"
        if name not in self.manifest.checksums or ".." in name or Path(name).is_absolute():
            raise BundleError(f"{damaged} is not one of its files.")
        try:
            data = (self.path / name).read_bytes()
        except OSError as error:
            raise BundleError(f"{damaged} can't be read ({error.strerror}).") from None
        if hashlib.sha256(data).hexdigest() != self.manifest.checksums[name]:
            raise BundleError(f"{damaged} doesn't match its checksum. Copy the bundle again.")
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


def check_free(path: Path) -> None:
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise BundleError(f"{path} already exists, and is never overwritten. Choose another --out.")
    if path.exists() and (os.path.ismount(path.resolve()) or path.samefile(".")):
        raise BundleError(
            f"A bundle is moved into place whole, and can't replace {path}, which is in use as a "
            f"volume or as the working folder. Choose a folder inside it: --out {path / 'bundle'}"
        )
    above = next(folder for folder in path.absolute().parents if folder.exists())
    if not (above.is_dir() and os.access(above, os.W_OK)):
        raise BundleError(f"Can't write the bundle {path}: {above} is not a writable folder.")
