"""Opening the user's folders and text files, with errors that name them."""

import atexit
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Concatenate, ParamSpec, TextIO, TypeVar

from hpnet.errors import DatasetError
from hpnet.policy.promises import class_name

P = ParamSpec("P")
T = TypeVar("T")


@contextmanager
def opening(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DatasetError(f"{error.filename or path} can't be read: {error.strerror}.") from None


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    try:
        with opening(path), path.open(encoding="utf-8-sig", newline="") as file:
            yield file
    except UnicodeDecodeError:
        raise DatasetError(
            f"{path} is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, as 'CSV UTF-8')."
        ) from None


def scratch_folder() -> Path:
    """A new folder that lasts as long as this process."""
    folder = tempfile.mkdtemp(prefix="hpnet-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def once(unpack: Callable[Concatenate[Path, P], T]) -> Callable[Concatenate[Path, P], T]:
    """Unpack a file again only when it has changed, or a notebook would fill the disk."""
    results: dict[object, T] = {}

    @wraps(unpack)
    def remembered(path: Path, /, *args: P.args, **kwargs: P.kwargs) -> T:
        status = path.stat()
        if (key := (path, status.st_mtime_ns, status.st_size, args)) not in results:
            results[key] = unpack(path, *args, **kwargs)
        return results[key]

    return remembered


def read_names(path: Path) -> list[str]:
    """Class names, one a line. Fixed-width exports pad them with null characters."""
    with open_text(path) as lines:
        names = [name for line in lines if (name := class_name(line.strip().strip("\0")))]
    if not names:
        raise DatasetError(f"{path} names no class. Give one a line, starting with class 0.")
    return names
