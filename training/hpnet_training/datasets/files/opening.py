"""Opening the user's folders and text files, with errors that name them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from hpnet.errors import DatasetError
from hpnet_training.datasets.samples import class_name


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


def read_names(path: Path) -> list[str]:
    """Class names, one a line. Fixed-width exports pad them with null characters."""
    with open_text(path) as lines:
        names = [name for line in lines if (name := class_name(line.strip().strip("\0")))]
    if not names:
        raise DatasetError(f"{path} names no class. Give one a line, starting with class 0.")
    return names
