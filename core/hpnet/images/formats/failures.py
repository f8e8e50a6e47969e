"""Makes every failure to decode an `ImageError`, whatever the host program has told Pillow."""

import io
from collections.abc import Iterator
from contextlib import contextmanager

from PIL import Image

from hpnet.errors import HpnetError, ImageError, ImageTooLarge

TRUNCATED = "The image is truncated: its end is missing. Save or send it again."


@contextmanager
def as_image_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (HpnetError, MemoryError, ImportError):
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise ImageTooLarge(f"The {name} image has too many pixels. Scale it down.") from error
    except Exception as error:  # Parsers fail on damaged bytes with nearly every built-in one.
        raise ImageError(
            f"The {name} image is damaged, truncated or of a kind that can't be decoded "
            f"({str(error).strip()[:200]}). Save or send it again."
        ) from error


class StrictStream(io.BufferedReader):
    """Refuses a read at the end, even where the host has set `LOAD_TRUNCATED_IMAGES`."""

    def __init__(self, data: bytes) -> None:
        super().__init__(io.BytesIO(data))

    def read(self, size: int | None = -1, /) -> bytes:
        chunk = super().read(size)
        if not chunk and size != -1 and not self.peek():
            raise ImageError(TRUNCATED)
        return chunk
