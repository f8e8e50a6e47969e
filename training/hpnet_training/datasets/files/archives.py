"""Zip and tar archives, unpacked into the temporary folder. Only plain files are ever written."""

import bz2
import calendar
import gzip
import io
import lzma
import os
import posixpath
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import IO, Any, NamedTuple

from hpnet.errors import DatasetError
from hpnet_training.datasets.files.opening import once, scratch_folder
from hpnet_training.datasets.samples import Skipped
from hpnet_training.progress import track

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")

_MOST_GROWTH, _ALWAYS_ALLOWED = 100, 256 << 20
_BLOCK = 4096
"""What a file or a folder takes of a disk, even if it is empty."""
_DEEPEST, _LARGEST_HEADER = 50, 16 << 20
_OPENERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
# zipfile raises RuntimeError for a password and for a kind of compression that it lacks.
_FAULTS = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, RuntimeError)


class _Member(NamedTuple):
    name: str
    size: int
    time: float
    open: Callable[[], IO[bytes] | None]
    link: str = ""
    """The member that it stands for."""


class _TarStream(io.BufferedReader):
    """Left to itself, tarfile loads a header of any size, and takes a damaged one for the end."""

    room = _LARGEST_HEADER
    last = b""

    def read(self, size: int | None = -1, /) -> bytes:
        self.room -= size or 0
        if self.room < 0:
            raise DatasetError(f"it has a header of more than {_LARGEST_HEADER >> 20} MiB")
        self.last = super().read(size)
        return self.last


@once
def unpack(archive: Path) -> tuple[Path, list[Skipped]]:
    """The folder with its files, and the links that lead to none of them."""
    root = scratch_folder()
    try:
        return root, _write(archive, root)
    except (*_FAULTS, OSError, ValueError, OverflowError, DatasetError) as error:
        shutil.rmtree(root)
        cause = "its file names are not UTF-8" if isinstance(error, UnicodeError) else error
        raise DatasetError(
            f"Can't unpack {archive} into {root.parent}: {cause}. If it is whole and you trust it, "
            "unpack it yourself and give the folder."
        ) from None


def _write(archive: Path, root: Path) -> list[Skipped]:
    allowed = _ALWAYS_ALLOWED + _MOST_GROWTH * archive.stat().st_size
    free, used, links = shutil.disk_usage(root).free, 0, []
    members = _zip_members if archive.suffix.lower() == ".zip" else _tar_members
    for member in track(members(archive), "Unpacking"):
        if not (target := _within(root, member.name)):
            raise DatasetError(f"the path {member.name[:200]!r} leads outside it, or is too deep")
        new = 0 if target.parent.exists() else sum(not each.exists() for each in target.parents)
        used += member.size + _BLOCK * (1 + new)
        if used > allowed:
            raise DatasetError(f"it grows to more than {_MOST_GROWTH} times its size")
        if used > free:
            raise DatasetError("there is no room for it there (TMPDIR names another folder)")
        if new:
            target.parent.mkdir(parents=True)
        if member.link:
            links.append((member, target))
        elif source := member.open():
            with source, target.open("wb") as file:
                shutil.copyfileobj(source, file)
            os.utime(target, (member.time, member.time))  # the oldest of a group decides its split
    skipped = []
    for member, target in links:
        if (original := _within(root, member.link)) and original.is_file():
            if not target.exists():
                target.hardlink_to(original)
        else:
            skipped.append(Skipped(member.name, "it is a link to no file of the archive"))
    return skipped


def _within(root: Path, name: str) -> Path | None:
    """Read as on Windows, whose archivers write backslashes and whose drives are roots too."""
    path = PureWindowsPath(name)
    if path.anchor or ".." in path.parts or len(path.parts) > _DEEPEST:
        return None
    return target if (target := root.joinpath(*path.parts)).is_relative_to(root) else None


def _zip_members(archive: Path) -> Iterator[_Member]:
    # macOS writes UTF-8 names without saying so.
    with zipfile.ZipFile(archive, metadata_encoding="utf-8") as file:
        for info in file.infolist():
            if not info.filename.endswith(("/", "\\")):
                year, month, *rest = info.date_time
                time = calendar.timegm((year, min(max(month, 1), 12), *rest))
                yield _Member(info.filename, info.file_size, time, partial(file.open, info))


def _tar_members(archive: Path) -> Iterator[_Member]:
    with archive.open("rb") as packed:
        opener = next((o for mark, o in _OPENERS.items() if packed.peek().startswith(mark)), open)
    with (
        _TarStream(opener(archive, "rb"), tarfile.BLOCKSIZE) as stream,
        tarfile.open(mode="r:", fileobj=stream, encoding="utf-8") as file,
    ):
        for info in file:
            stream.room = info.size + _LARGEST_HEADER
            start = posixpath.dirname(info.name) if info.issym() else ""
            link = info.linkname and posixpath.normpath(posixpath.join(start, info.linkname))
            yield _Member(info.name, info.size, info.mtime, partial(file.extractfile, info), link)
        if stream.last != bytes(tarfile.BLOCKSIZE):
            raise DatasetError("it is damaged or cut short")
