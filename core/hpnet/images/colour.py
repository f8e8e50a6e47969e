"""From any of Pillow's modes and any colour profile to opaque 8-bit sRGB.

`flatten` comes before shrinking, because palettes, colour keys and hidden pixels don't survive
averaging. `to_srgb` comes after it, when few pixels are left.
"""

import io
import itertools
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from hpnet.preprocess import Levels

GREY_MODES = frozenset({"1", "L", "LA", "La", "I", "F", "I;16", "I;16L", "I;16B", "I;16N"})
MAX_PROFILE_BYTES = 8 * 2**20

# Linear light to linear sRGB, by the ITU-T H.273 code of the primaries: BT.2020 and Display P3.
_PRIMARIES = {
    9: ((1.6605, -0.5876, -0.0728), (-0.1246, 1.1329, -0.0083), (-0.0182, -0.1006, 1.1187)),
    12: ((1.2249, -0.2249, 0.0), (-0.0421, 1.0421, 0.0), (-0.0196, -0.0786, 1.0983)),
}

Profile = bytes | int | None
"""An ICC profile, or the code that HEIC and AVIF may give for their primaries in its place."""


def profile_of(image: Image.Image) -> Profile:
    icc = image.info.get("icc_profile")
    if isinstance(icc, bytes) and 0 < len(icc) <= MAX_PROFILE_BYTES:
        return icc
    nclx = image.info.get("nclx_profile")
    return nclx.get("color_primaries") if isinstance(nclx, dict) else None


def is_deep(image: Image.Image) -> bool:
    return image.mode[0] in "IF"


def flatten(image: Image.Image, levels: Levels | None = None) -> Image.Image:
    """An opaque image in mode L, RGB, CMYK or LAB. What was transparent is white."""
    mode = image.mode
    keyed = "transparency" in image.info
    if mode in ("CMYK", "LAB") or (mode in ("L", "RGB") and not keyed):
        return image
    if is_deep(image):
        return _eight_bits(image, levels)
    opaque = "L" if mode in GREY_MODES else "RGB"
    if not image.has_transparency_data:
        return image.convert(opaque)
    if mode != opaque + "A":
        image = image.convert(opaque + "A")
    canvas = Image.new(opaque, image.size, "white")
    canvas.paste(image, mask=image)
    return canvas


def _eight_bits(image: Image.Image, levels: Levels | None) -> Image.Image:
    values = np.asarray(image)
    if levels is None and values.itemsize == 2:
        grey = (values >> 8).astype(np.uint8)
    else:
        grey = _stretch(values, levels or _customary(extremes(image)))
    if (key := image.info.get("transparency")) is not None:
        grey[values == key] = 255
    return Image.fromarray(grey)


def extremes(image: Image.Image) -> Levels | None:
    """The lowest and highest sample of a deep image that is finite and not transparent."""
    values = np.asarray(image)
    values = values[np.isfinite(values) & (values != image.info.get("transparency", np.nan))]
    return (float(values.min()), float(values.max())) if values.size else None


def _customary(found: Levels | None) -> Levels:
    """Levels for 32-bit samples, whose files don't say which value is white."""
    low, high = map(float, np.array(found or (0, 1), np.float32))
    # A customary range keeps brightness comparable between images. Filters overshoot it a little.
    for white in (1, 255, 65535):
        if high <= 1.25 * white and low >= -0.25 * high and (white == 1 or high > white / 16):
            return 0, white
    return low, high


def _stretch(values: NDArray[np.generic], levels: Levels) -> NDArray[np.uint8]:
    low, high = levels
    grey = values.astype(np.float32)
    with np.errstate(all="ignore"):
        grey -= low
        grey *= 255 / (high - low or 1)
        np.clip(grey, 0, 255, out=grey)
    grey[np.isnan(grey)] = 0
    return np.rint(grey, out=grey).astype(np.uint8)


def to_srgb(image: Image.Image, profile: Profile) -> Image.Image:
    """A flat image as sRGB, in mode L or RGB."""
    if image.mode == "LAB":
        profile = b""
    if isinstance(profile, bytes):
        if transform := _transform(profile, image.mode):
            return transform(image)
    elif profile in _PRIMARIES and image.mode == "RGB":
        return _change_primaries(image, profile)
    return image.convert("RGB") if image.mode == "CMYK" else image


@lru_cache(maxsize=16)
def _transform(icc: bytes, mode: str) -> Callable[[Image.Image], Image.Image] | None:
    """None if the profile changes nothing, or is broken or for another mode: viewers skip those."""
    from PIL import ImageCms

    try:
        transform = ImageCms.buildTransform(
            ImageCms.createProfile("LAB") if mode == "LAB" else io.BytesIO(icc),
            ImageCms.createProfile("sRGB"),
            mode,
            "RGB",
            flags=ImageCms.Flags.NOCACHE,  # Threads share the transform.
        )
    except ImageCms.PyCMSError:
        return None
    if mode == "RGB":
        # Most embedded profiles are one of the many spellings of sRGB.
        grid = np.array([list(itertools.product(range(0, 256, 17), repeat=3))], np.uint8)
        moved = np.asarray(transform.apply(Image.fromarray(grid)), np.int16) - grid
        if np.abs(moved).max() <= 1:
            return None
    return transform.apply


def _change_primaries(image: Image.Image, code: int) -> Image.Image:
    levels = np.linspace(0, 1, 256, dtype=np.float32)
    linear = np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
    light = linear[np.asarray(image)] @ np.array(_PRIMARIES[code], np.float32).T
    nearest = np.searchsorted((linear[:-1] + linear[1:]) / 2, light)
    return Image.fromarray(nearest.astype(np.uint8))
