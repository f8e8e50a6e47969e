"""Where a bundle or a folder of bundles is: at a path, or at an `s3://` address."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol, Self

from hpnet.bundle.cache import Cache
from hpnet.errors import BundleError, StoreError, need_extra

# `Path("s3://bucket")` keeps one slash of the two, and on Windows turns it round.
_S3 = re.compile(r"s3:[/\\]", re.IGNORECASE)
_OTHER_SCHEME = re.compile(r"([a-z][a-z0-9+]+)://", re.IGNORECASE)
_BUCKET = re.compile(r"[A-Za-z0-9][\w.-]*", re.ASCII)


@dataclass(frozen=True)
class Address:
    """`s3://bucket/key`. It does what a `Path` does with names, and is no file on this machine."""

    bucket: str
    parts: tuple[str, ...] = ()

    def __str__(self) -> str:
        return "/".join((f"s3://{self.bucket}", *self.parts))

    def __truediv__(self, name: str) -> Self:
        return replace(self, parts=(*self.parts, name))

    @property
    def name(self) -> str:
        return self.parts[-1] if self.parts else self.bucket

    @property
    def parent(self) -> Self:
        return replace(self, parts=self.parts[:-1])

    def is_absolute(self) -> bool:
        return True

    def absolute(self) -> Self:
        return self

    resolve = expanduser = absolute


Location = Path | Address
AnyLocation = str | os.PathLike[str] | Address
"""As a caller gives it."""


class Storage(Protocol):
    """The files at one location. Their names are relative, with forward slashes."""

    cache: Cache
    """For files that are slow to read again."""

    def read(self, name: str) -> bytes:
        """Raises `OSError` for a missing file, and `StoreError` if the store fails."""

    def has(self, names: Iterable[str]) -> bool:
        """Whether all these files are there."""

    def folders(self) -> list[str]:
        """Those directly inside."""

    def check_free(self) -> None:
        """Raises `BundleError` unless a bundle can be written here."""

    def write(self, files: Mapping[str, bytes]) -> None:
        """Nobody finds the manifest before every other file is there."""


def is_address(given: AnyLocation) -> bool:
    return isinstance(given, Address) or _S3.match(os.fspath(given)) is not None


def locate(given: AnyLocation) -> Location:
    if isinstance(given, Address):
        return given
    text = os.fspath(given)
    if not is_address(text):
        if other := _OTHER_SCHEME.match(text):
            raise BundleError(f"Bundles are in folders or at s3:// addresses, not at {other[0]}.")
        return Path(text)
    bucket, *parts = [part for part in re.split(r"[/\\]", text)[1:] if part] or [""]
    # The text isn't repeated, since it may hold a secret key.
    if not _BUCKET.fullmatch(bucket) or {".", ".."} & set(parts):
        raise BundleError(
            "An address has the form s3://BUCKET/FOLDER, with no . or .. in it. Keys and the "
            "server go into AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL."
        )
    need_extra("s3", ["boto3"], "An s3:// address", StoreError)
    return Address(bucket, tuple(parts))


def on_disk(location: Location) -> Path:
    """What a bundle's report and checkpoints are put beside: for an address, the working folder."""
    return (location if isinstance(location, Path) else Path(location.name)).absolute()
