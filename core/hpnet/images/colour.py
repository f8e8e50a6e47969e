"""From any of Pillow's modes and any colour profile to opaque 8-bit sRGB.

`flatten` comes before shrinking, because palettes, colour keys and hidden pixels don't survive
averaging. `to_srgb` comes after it, when few pixels are left.
"""

import io
import itertools
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from PIL import Image

from hpnet.images import depth

GREY_MODES = frozenset({"1", "L", "LA", "La", "I", "F", "I;16", "I;16L", "I;16B", "I;16N"})
MAX_PROFILE_BYTES = 8 * 2**20

# Linear light to linear sRGB, by the ITU-T H.273 code of the primaries: BT.2020 and Display P3.
_PRIMARIES = {
    9: ((1.6605, -0.5876, -0.0728), (-0.1246, 1.1329, -0.0083), (-0.0182, -0.1006, 1.1187)),
    12: ((1.2249, -0.2249, 0.0), (-0.0421, 1.0421, 0.0), (-0.0196, -0.0786, 1.0983)),
}

Profile = bytes | int | None
"""An ICC profile, or the code that HEIC and AVIF may give for their primaries in its place."""


def usable(icc: object) -> bytes | None:
    return icc if isinstance(icc, bytes) and 0 < len(icc) <= MAX_PROFILE_BYTES else None


def profile_of(image: Image.Image) -> Profile:
    nclx = image.info.get("nclx_profile")
    code = nclx.get("color_primaries") if isinstance(nclx, dict) else None
    return usable(image.info.get("icc_profile")) or code


def is_grey(image: Image.Image) -> bool:
    """By the mode or the palette, without decoding the pixels."""
    if image.mode != "P" or not image.palette:
        return image.mode in GREY_MODES
    sample = Image.new("P", (1, 1))
    sample.putpalette(image.palette)
    table = sample.getpalette() or []
    return table[0::3] == table[1::3] == table[2::3]


def bytes_to_flatten(image: Image.Image) -> int:
    """For each pixel of an 8-bit image and of what `flatten` makes of it. Pillow pads RGB to 4."""
    stored = 1 if image.mode in ("1", "L", "P") else 4
    return stored + (0 if _is_flat(image) else 1 if image.mode in GREY_MODES else 4)


def _is_flat(image: Image.Image) -> bool:
    keyed = "transparency" in image.info
    return image.mode in ("CMYK", "LAB") or (image.mode in ("L", "RGB") and not keyed)


def flatten(image: Image.Image) -> Image.Image:
    """An opaque image in mode L, RGB, CMYK or LAB. What was transparent is white."""
    image.load()
    if depth.is_deep(image):
        image = depth.Samples.of(image).to_8_bits(None)
    if _is_flat(image):
        return image
    opaque = "L" if image.mode in GREY_MODES else "RGB"
    if not image.has_transparency_data:
        return image.convert(opaque)
    canvas = Image.new(opaque, image.size, "white")
    for rows in depth.strips(*image.size):
        strip = image.crop((0, rows.start, image.width, rows.stop)).convert(opaque + "A")
        canvas.paste(strip, (0, rows.start), strip)
    return canvas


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
    pixels = np.array(image)
    for rows in depth.strips(*image.size):
        light = linear[pixels[rows]] @ np.array(_PRIMARIES[code], np.float32).T
        pixels[rows] = np.searchsorted((linear[:-1] + linear[1:]) / 2, light)
    return Image.fromarray(pixels)
