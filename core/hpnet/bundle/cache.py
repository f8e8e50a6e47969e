"""Downloaded files, kept under hashes, so that no name from a store becomes a path.

Processes share the folder without locks: a file appears whole, its reader checks it, and one that
has gone is downloaded again.
"""

import hashlib
import logging
import os
import secrets
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

from hpnet.errors import StoreError

_DEFAULT_MIB = 2048

log = logging.getLogger(__name__)


def cache_folder() -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "hpnet"
    # `Path.expanduser` raises for a user without a home, as in some containers.
    return Path(os.path.expanduser(os.environ.get("HPNET_CACHE_DIR") or home))  # noqa: PTH111


@dataclass(frozen=True)
class Cache:
    """By default, one that keeps nothing."""

    folder: Path = Path()
    most_bytes: int = 0
    source: str = ""
    """The bundle's address. One that lacks a file must not find it among another's downloads."""

    @classmethod
    def of(cls, source: str) -> Self:
        mib = os.environ.get("HPNET_BUNDLE_CACHE_MIB", "").strip() or str(_DEFAULT_MIB)
        if not mib.isdecimal():
            raise StoreError(f"HPNET_BUNDLE_CACHE_MIB is a whole number, such as {_DEFAULT_MIB}.")
        return cls(cache_folder() / "downloads", int(mib) * 2**20, source)

    def get(self, checksum: str) -> bytes | None:
        if self.most_bytes:
            with suppress(OSError):
                data = (file := self._file(checksum)).read_bytes()
                os.utime(file)
                return data
        return None

    def put(self, checksum: str, data: bytes) -> None:
        """A cache that can't be written costs downloads, and stops nothing."""
        if len(data) >= self.most_bytes:
            return
        draft = self._file(secrets.token_hex())
        try:
            for folder in (self.folder.parent, self.folder):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._trim(self.most_bytes - len(data))
            draft.write_bytes(data)
            with suppress(FileNotFoundError):  # another process has trimmed it away
                draft.replace(self._file(checksum))
            self._trim(self.most_bytes)  # others may have counted on the same room
        except OSError as error:
            _warn_once(self.folder, error.strerror)
            with suppress(OSError):
                draft.unlink()

    def _file(self, checksum: str) -> Path:
        return self.folder / hashlib.sha256(ascii((self.source, checksum)).encode()).hexdigest()

    def _trim(self, room: int) -> None:
        """Delete the files that have gone unused for longest, until the rest fit."""
        found = {}
        for file in self.folder.glob("[0-9a-f]" * 64):
            with suppress(FileNotFoundError):
                found[file] = file.stat()
        for file in sorted(found, key=lambda file: -found[file].st_mtime_ns):
            if (room := room - found[file].st_size) < 0:
                file.unlink(missing_ok=True)


@cache
def _warn_once(folder: Path, cause: str | None) -> None:
    log.warning("Can't keep downloads in %s: %s. Set HPNET_CACHE_DIR.", folder, cause)
