"""Keeps Pillow's warnings and exceptions in, and the host program's Pillow settings out."""

import io
import threading
import warnings
from types import TracebackType

from PIL import Image

from hpnet.errors import HpnetError, ImageError, ImageTooLarge

TRUNCATED = "The image is truncated: its end is missing. Save or send it again."
_thread = threading.local()


class _WhileReading(type):
    def __subclasscheck__(cls, subclass: type) -> bool:
        return getattr(_thread, "reading", False)


class _ReaderWarning(Warning, metaclass=_WhileReading):
    """As a filter's category, matches any warning of a thread that is inside `Reading`.

    `warnings.catch_warnings` isn't safe with threads, and an ordinary filter would also hide the
    warnings that the host program gets from its own use of Pillow.
    """


class Reading:
    """A context in which Pillow's warnings are dropped and its failures become `ImageError`."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __enter__(self) -> None:
        if not warnings.filters or warnings.filters[0][2] is not _ReaderWarning:
            warnings.simplefilter("ignore", _ReaderWarning)
        _thread.reading = True

    def __exit__(self, kind: object, error: BaseException | None, _: TracebackType | None) -> None:
        _thread.reading = False
        if isinstance(error, Image.DecompressionBombError | Image.DecompressionBombWarning):
            raise ImageTooLarge(f"The {self.name} image has too many pixels. Scale it down.")
        # Parsers fail on damaged bytes with nearly every built-in exception.
        if isinstance(error, Exception) and not isinstance(
            error, HpnetError | MemoryError | ImportError
        ):
            raise ImageError(
                f"The {self.name} image is damaged, truncated or of a kind that can't be decoded "
                f"({str(error).strip()[:200]}). Save or send it again."
            ) from error


class Whole(io.BufferedReader):
    """Refuses a read at the end, even where the host has set `LOAD_TRUNCATED_IMAGES`."""

    def __init__(self, data: bytes) -> None:
        super().__init__(io.BytesIO(data))

    def read(self, size: int | None = -1, /) -> bytes:
        chunk = super().read(size)
        if not chunk and size != -1 and not self.peek():
            raise ImageError(TRUNCATED)
        return chunk
