"""Where the decision log goes: a file, a named pipe or standard output, which workers share."""

import errno
import os
import select
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from hpnet_service.errors import StartError
from hpnet_service.settings import Settings

STDOUT = Path("-")
_ATOMIC_BYTES = getattr(select, "PIPE_BUF", 512)
"""A pipe takes so many in one piece, also when standard error is joined to it."""


def check(settings: Settings) -> None:
    if (path := settings.decision_log) is None:
        return
    try:
        if path.parent.resolve() == settings.data_dir.resolve():  # a first start makes it later
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        _try(path)
    except OSError as error:
        raise StartError(
            f"Can't write the decision log to {path}: {error.strerror}. Set HPNET_DECISION_LOG to "
            "a file in a folder that exists and can be written, or to - for standard output."
        ) from None


def _try(path: Path) -> None:
    if path == STDOUT:
        if sys.__stdout__ is None:
            raise OSError(errno.EBADF, "standard output is closed")
    elif not path.is_fifo():
        with _appending(path):
            pass
    elif not os.access(path, os.W_OK):  # opening and closing it would end its reader
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))


class Output:
    """It may block for ever, so it needs a thread of its own."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._stream = 1 if path == STDOUT else None

    def write(self, lines: Sequence[bytes]) -> Iterator[int]:
        """Gives the number of lines in each part that has been written."""
        if self._stream is None and self._path.is_fifo():
            self._stream = os.open(self._path, os.O_WRONLY)
        if self._stream is not None:
            with _locked(self._stream):
                for part in _parts(lines):
                    yield from _write(self._stream, part)
            return
        with _appending(self._path) as file:  # anew each time, which follows a rotation
            yield from _write(file, b"".join(lines))

    def close(self) -> None:
        if self._stream is not None and self._path != STDOUT:
            os.close(self._stream)


@contextmanager
def _appending(path: Path) -> Iterator[int]:
    with open(path, "a+b", 0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        descriptor = file.fileno()
        with _locked(descriptor):
            if _is_file(descriptor) and file.seek(0, os.SEEK_END):
                file.seek(-1, os.SEEK_END)
                if file.read(1) != b"\n":  # half a line from a crash must not spoil the next
                    file.write(b"\n")
            yield descriptor


@contextmanager
def _locked(descriptor: int) -> Iterator[None]:
    """Against other workers, where the system has such locks. A killed holder frees it."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    with suppress(OSError):
        fcntl.lockf(descriptor, fcntl.LOCK_EX)
    try:
        yield
    finally:
        with suppress(OSError):
            fcntl.lockf(descriptor, fcntl.LOCK_UN)


def _is_file(descriptor: int) -> bool:
    return stat.S_ISREG(os.fstat(descriptor).st_mode)


def _parts(lines: Sequence[bytes]) -> Iterator[bytes]:
    start = size = 0
    for index, line in enumerate(lines):
        if size and size + len(line) > _ATOMIC_BYTES:
            yield b"".join(lines[start:index])
            start, size = index, 0
        size += len(line)
    yield b"".join(lines[start:])


def _write(descriptor: int, data: bytes) -> Iterator[int]:
    """A disk that fills takes part of a line, which is cut off again."""
    done = 0
    try:
        while done < len(data):
            done += os.write(descriptor, data[done:])
    except OSError:
        yield data.count(b"\n", 0, done)
        if (torn := done - data.rfind(b"\n", 0, done) - 1) and _is_file(descriptor):
            os.ftruncate(descriptor, os.lseek(descriptor, -torn, os.SEEK_CUR))
        raise
    yield data.count(b"\n")
