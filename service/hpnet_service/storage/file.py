"""SQLite's file: whether it is still the one that was opened, and the room on its disk."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_RESERVE_BYTES = 8 * 2**20
_MARGIN = 3
"""In reserves. More than one, so that new images never take the room of a released reserve."""


class DatabaseFile:
    """SQLite needs room even to erase, so a reserve file holds some for export and purge."""

    def __init__(self, path: Path) -> None:
        self._path = path.resolve()  # SQLite keeps its log beside the target of a link
        self._log = Path(f"{self._path}-wal")
        self._reserve = Path(f"{self._path}-reserve")
        self._opened: dict[Path, tuple[int, int]] = {}

    def remember(self) -> None:
        """Call it while a connection is open, and `forget` once all are closed."""
        for path in (self._path, self._log):
            if path not in self._opened and (identity := _identity(path)):
                self._opened = {**self._opened, path: identity}

    def forget(self) -> None:
        self._opened = {}

    def lost(self) -> Path | None:
        """A file that was deleted or replaced. SQLite would go on committing to the old one."""
        return next((path for path, was in self._opened.items() if _identity(path) != was), None)

    def shortfall(self) -> int:
        """How many more bytes the disk needs for new images to be safe to store."""
        # The log's pages may have yet to be copied into the file.
        needed = _MARGIN * self._reserve_bytes() + _size(self._log)
        return max(0, needed - self.free())

    def free(self) -> int:
        return shutil.disk_usage(self._path.parent).free

    @contextmanager
    def reserve_released(self) -> Iterator[None]:
        """On a full disk, lend the reserve to the block. Afterwards, make it as whole as fits."""
        with suppress(OSError):
            if self.shortfall():
                self._reserve.unlink()
        try:
            yield
        finally:
            with suppress(OSError):
                spare = self.free() // 2  # the log needs some too
                if (missing := min(spare, self._reserve_bytes() - _size(self._reserve))) > 0:
                    self._reserve.touch(0o600)
                    with self._reserve.open("ab") as file:
                        file.write(os.urandom(missing))  # zeros take no room where disks compress

    def _reserve_bytes(self) -> int:
        return min(_RESERVE_BYTES, shutil.disk_usage(self._path.parent).total // 16)


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_dev, found.st_ino


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0
