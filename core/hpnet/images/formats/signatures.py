"""Which formats hpnet reads, how each is recognised, and how large it may be."""

import re
from dataclasses import dataclass

from hpnet.errors import ImageError, ImageTooLarge, UnsupportedImage

MAX_BYTES = 64 * 2**20
MAX_PIXELS = 80_000_000
MAX_JPEG_PIXELS = 256_000_000
"""Higher, because a JPEG is decoded at a fraction of its size."""
MAX_SIDE = 100_000


@dataclass(frozen=True, slots=True)
class Format:
    name: str
    media_type: str
    extension: str
    signature: bytes


FORMATS = (
    Format("JPEG", "image/jpeg", ".jpg", rb"\xff\xd8\xff"),
    Format("PNG", "image/png", ".png", rb"\x89PNG\r\n\x1a\n"),
    Format("BMP", "image/bmp", ".bmp", rb"BM.{13}\0\0\0"),
    Format("WEBP", "image/webp", ".webp", rb"RIFF....WEBP"),
    Format("GIF", "image/gif", ".gif", rb"GIF8[79]a"),
    Format("TIFF", "image/tiff", ".tif", rb"II[*+]\0|MM\0[*+]"),
    # AVIF and HEIC share a container, whose generic brands mif1 and msf1 may hold either.
    Format("AVIF", "image/avif", ".avif", rb"....ftyp(m[is]f1(....){1,8}?)?avi[fs]"),
    Format("HEIC", "image/heic", ".heic", rb"....ftyp(he[iv][cxms]|m[is]f1)"),
)

_NOT_IMAGES = {
    "a PDF document": rb"%PDF",
    "an EPS or PostScript file": rb"%!|\xc5\xd0\xd3\xc6",
    "an HTML page": rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|html)",
    "an SVG drawing": rb"(\xef\xbb\xbf)?\s*(<.*)?<svg",
    "a Photoshop document": rb"8BPS",
    "a JPEG XL image": rb"\xff\x0a|\0\0\0\x0cJXL ",
    "a JPEG 2000 image": rb"\xff\x4f\xff\x51|\0\0\0\x0cjP  ",
    "a Netpbm image": rb"P[1-7]\s+[\d#]",
    "a ZIP archive": rb"PK\x03\x04",
    "a video or a camera's raw file": rb"....ftyp|\x1a\x45\xdf\xa3|RIFF....AVI ",
    "a Git LFS pointer to a file that was never fetched": rb"version https://git-lfs",
    "base64 text": rb"data:image/|/9j/|iVBORw0KGgo",
    "text": rb"[^\0-\x08\x0e-\x1f]+\Z",
}


def identify(data: bytes) -> Format:
    """Name the format by content. A file's name and content type are often wrong."""
    check_bytes(len(data))
    for candidate in FORMATS:
        if re.match(candidate.signature, data, re.DOTALL):
            return candidate
    if not data:
        raise ImageError("The image is empty (0 bytes). Check that the file was saved or sent.")
    kinds = (kind for kind, start in _NOT_IMAGES.items() if re.match(start, data[:1024], re.DOTALL))
    found = next(kinds, "not an image in a known format")
    names = ", ".join(known.name for known in FORMATS)
    raise UnsupportedImage(f"This is {found}. Use an image in one of these formats: {names}.")


def check_bytes(size: int, subject: str = "The image") -> None:
    if size > MAX_BYTES:
        raise ImageTooLarge(
            f"{subject} is larger than the limit of {MAX_BYTES >> 20} MiB. "
            "Scale it down or save it as a JPEG."
        )


def check_pixels(width: int, height: int, limit: int = MAX_PIXELS) -> None:
    if width * height > limit or max(width, height) > MAX_SIDE:
        raise ImageTooLarge(
            f"The image has {width} x {height} pixels, and the limit is {limit // 10**6} "
            f"megapixels and {MAX_SIDE} pixels a side. Scale it down."
        )
