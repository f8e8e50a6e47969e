"""Turns what a Python caller holds (a path, a PIL image, an array) into an image file's bytes."""

import io
import math
import os
from pathlib import Path

import numpy as np
from PIL import Image, ImageFile

from hpnet.errors import ImageError
from hpnet.images import colour, orientation
from hpnet.images.formats import MAX_BYTES, check_bytes
from hpnet.images.readers import READERS
from hpnet.images.reading import Reading


def read(source: bytes | str | os.PathLike[str] | Image.Image | np.ndarray) -> bytes:
    """The bytes of an image file, from a path, a PIL image or a uint8 array (grey, RGB or RGBA)."""
    if isinstance(source, bytes | bytearray | memoryview):
        check_bytes(len(source))
        return bytes(source)
    if isinstance(source, str | os.PathLike):
        return _read_file(Path(source))
    if isinstance(source, np.ndarray):
        source = _from_array(source)
    if not isinstance(source, Image.Image):
        raise ImageError(
            f"A {type(source).__name__} is not an image. "
            "Pass bytes, a path, a PIL image or a uint8 NumPy array."
        )
    with Reading("PIL"):
        return _undecoded(source) or _encode(source)


def _read_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            check_bytes(size, str(path))
            data = file.read(size or MAX_BYTES + 1)  # A pipe has no size.
    except (OSError, ValueError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        raise ImageError(f"Can't read {str(path)[:500]}: {reason}. Check the path.") from error
    check_bytes(len(data), str(path))
    return data


def _from_array(array: np.ndarray) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[:, :, 0]
    if array.dtype != np.uint8 or array.ndim < 2 or array.shape[2:] not in ((), (3,), (4,)):
        raise ImageError(
            f"The array is {array.dtype} of shape {array.shape}. Pass uint8 of shape "
            "(height, width) or (height, width, channels), as grey, RGB or RGBA."
        )
    return Image.fromarray(array)


def _undecoded(image: Image.Image) -> bytes | None:
    """The file behind an image that was opened and nothing more."""
    if not (isinstance(image, ImageFile.ImageFile) and image.tile and image.fp):
        return None
    if image.format not in (*READERS, "MPO") or image.tell() or image.decoderconfig:
        return None
    position = image.fp.tell()
    image.fp.seek(0)
    data = image.fp.read(MAX_BYTES + 1)
    image.fp.seek(position)
    return data if len(data) <= MAX_BYTES else None


def _encode(image: Image.Image) -> bytes:
    """An uncompressed TIFF, which holds every flat mode and costs little more than a copy."""
    image.load()
    if not image.width or not image.height:
        raise ImageError(f"The image is empty ({image.width} x {image.height} pixels).")
    tags = {orientation.TAG: orientation.from_info(image)}
    profile = colour.profile_of(image)
    flat = colour.flatten(image)
    # A 48 MP photo is within the limit as a file, and must not be refused for having been opened.
    room = MAX_BYTES - colour.MAX_PROFILE_BYTES - 2**20
    excess = flat.width * flat.height * len(flat.getbands()) / room
    if excess > 1:
        flat = flat.reduce(math.ceil(math.sqrt(excess)))
    if isinstance(profile, int):
        flat, profile = colour.to_srgb(flat, profile), None
    # A copy, because Pillow carries a TIFF's own tags over and keeps options on what it saves.
    file = io.BytesIO()
    flat.copy().save(file, "TIFF", compression="raw", tiffinfo=tags, icc_profile=profile)
    return file.getvalue()
