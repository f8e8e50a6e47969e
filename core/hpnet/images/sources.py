"""Turns what a Python caller holds (a path, a PIL image, an array) into an image file's bytes."""

import io
import math
import os
from pathlib import Path

import numpy as np
from PIL import Image, ImageFile, TiffImagePlugin

from hpnet.errors import ImageError
from hpnet.images import colour, depth
from hpnet.images.formats.exif import ORIENTATION, orientation_of
from hpnet.images.formats.failures import as_image_errors
from hpnet.images.formats.jpeg import Jpeg
from hpnet.images.formats.signatures import FORMATS, MAX_BYTES, check_bytes

Source = bytes | str | os.PathLike[str] | Image.Image | np.ndarray


def read(source: Source) -> bytes:
    """The bytes of an image file, from a path, a PIL image or an array.

    An array is uint8 (grey, RGB or RGBA) or uint16 (grey).
    """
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
            "Pass bytes, a path, a PIL image or a NumPy array."
        )
    with as_image_errors("PIL"):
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
    grey = array.ndim == 2 and array.dtype.name in ("uint8", "uint16")
    if not (grey or (array.dtype == np.uint8 and array.shape[2:] in ((3,), (4,)))):
        raise ImageError(
            f"The array is {array.dtype} of shape {array.shape}. Pass uint8 of shape "
            "(height, width) or (height, width, channels), as grey, RGB or RGBA, or uint16 grey."
        )
    return Image.fromarray(array)


def _undecoded(image: Image.Image) -> bytes | None:
    """The file behind an image that was opened and nothing more. Loading lets go of the file."""
    if not (isinstance(image, ImageFile.ImageFile) and image.fp) or image.tell():
        return None
    if image.format not in ("MPO", *(known.name for known in FORMATS)):
        return None
    position = image.fp.tell()
    image.fp.seek(0)
    data = image.fp.read(MAX_BYTES + 1)
    image.fp.seek(position)
    return None if len(data) > MAX_BYTES or _changed(image, data) else data


def _changed(image: Image.Image, data: bytes) -> bool:
    if image.format in ("JPEG", "MPO"):  # By `draft`.
        file = Jpeg(data)
        return (image.size, image.mode == "L") != (file.stored_size, file.grey)
    if image.format == "TIFF":  # It may keep its file when loaded, and be drawn on since.
        fresh = TiffImagePlugin.TiffImageFile(io.BytesIO(data))
        return (image.tobytes(), image.mode) != (fresh.tobytes(), fresh.mode)
    return False


def _encode(image: Image.Image) -> bytes:
    """An uncompressed file, which costs little more than a copy."""
    image.load()
    if not image.width or not image.height:
        raise ImageError(f"The image is empty ({image.width} x {image.height} pixels).")
    exif, profile = Image.Exif(), colour.profile_of(image)
    exif[ORIENTATION] = orientation_of(image)
    deep = depth.is_deep(image)
    key = image.info.get("transparency") if deep else None
    flat = _fitting(Image.fromarray(np.asarray(image)) if deep else colour.flatten(image))
    if isinstance(profile, int):
        flat, profile = colour.to_srgb(flat, profile), None
    # TIFF holds every flat mode, but no transparent value. It is a copy that is saved, because
    # Pillow carries a TIFF's own tags over and keeps options on what it saves.
    file = io.BytesIO()
    if key is None:
        flat.copy().save(file, "TIFF", compression="raw", exif=exif, icc_profile=profile)
    else:
        flat.save(file, "PNG", compress_level=0, exif=exif, icc_profile=profile, transparency=key)
    return file.getvalue()


def _fitting(image: Image.Image) -> Image.Image:
    """A 48 MP photo is within the limit as a file, and must not be refused for being loaded."""
    room = MAX_BYTES - colour.MAX_PROFILE_BYTES - 2**20
    excess = image.width * image.height * len(image.crop((0, 0, 1, 1)).tobytes()) / room
    if excess <= 1:
        return image
    factor = math.ceil(math.sqrt(excess))
    if image.mode.startswith("I;16"):  # Pillow reduces no 16-bit mode.
        return image.convert("I").reduce(factor).convert("I;16")
    return image.reduce(factor)
