"""Builds image files for the decoder's tests."""

import io
import struct
import zlib

import numpy as np
from PIL import Image, ImageOps

from hpnet.images import picture

# Red, green and blue in XYZ under D50, as ICC profiles hold them.
COLORANTS = {
    "sRGB": [(0.4361, 0.2225, 0.0139), (0.3851, 0.7169, 0.0971), (0.1431, 0.0606, 0.7141)],
    "P3": [(0.5151, 0.2412, -0.0011), (0.2920, 0.6922, 0.0419), (0.1571, 0.0666, 0.7841)],
}
D50 = (0.9642, 1.0, 0.8249)


def encoded(image, format, **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def seen(data):
    return np.asarray(picture(data, 1000))


def difference(one, other):
    one, other = np.asarray(one, int), np.asarray(other, int)
    assert one.shape == other.shape
    return np.abs(one - other).mean()


def photo(width, height):
    colours = np.random.default_rng(0).integers(30, 226, (9, 12, 3), np.uint8)
    return Image.fromarray(colours).resize((width, height), Image.Resampling.BILINEAR)


def quadrants():
    colours = [[(200, 40, 40), (40, 200, 40)], [(40, 40, 200), (220, 220, 220)]]
    return Image.fromarray(np.array(colours, np.uint8)).resize((96, 64), Image.Resampling.NEAREST)


def exif(orientation):
    tags = Image.Exif()
    tags[274] = orientation
    return tags


def stored(upright, orientation):
    """The frame that a camera would store under this orientation."""
    image = upright.copy()
    image.info["exif"] = exif({6: 8, 8: 6}.get(orientation, orientation)).tobytes()
    image = ImageOps.exif_transpose(image)
    image.info = {}
    return image


def png(width, height, depth, kind, rows, **chunks):
    """A PNG of a kind that Pillow doesn't write."""
    header = struct.pack(">IIBBBBB", width, height, depth, kind, 0, 0, 0)
    pixels = zlib.compress(b"".join(b"\0" + row for row in rows), 1)
    data = b"\x89PNG\r\n\x1a\n"
    for name, body in {"IHDR": header, **chunks, "IDAT": pixels, "IEND": b""}.items():
        chunk = name.encode() + body
        data += struct.pack(">I", len(body)) + chunk + struct.pack(">I", zlib.crc32(chunk))
    return data


def profile(name):
    """An ICC profile: sRGB, P3, linear grey, or a press whose paper and inks are all neutral."""

    def fixed(*values):
        return b"".join(struct.pack(">i", round(value * 65536)) for value in values)

    tags = {b"wtpt": b"XYZ \0\0\0\0" + fixed(*D50)}
    if name == "grey":
        spaces = b"mntrGRAYXYZ "
        tags[b"kTRC"] = b"para" + bytes(8) + fixed(1)
    elif name == "press":
        spaces = b"prtrCMYKLab "
        ramp = bytes(range(256))
        corners = b"".join(bytes([0 if n % 2 else 128 if n else 255, 128, 128]) for n in range(16))
        table = fixed(1, 0, 0, 0, 1, 0, 0, 0, 1) + ramp * 4 + corners + ramp * 3
        tags[b"A2B0"] = b"mft1\0\0\0\0\x04\x03\x02\0" + table
    else:
        spaces = b"mntrRGB XYZ "
        curve = fixed(2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)
        for band, colorant in zip((b"r", b"g", b"b"), COLORANTS[name], strict=True):
            tags[band + b"XYZ"] = b"XYZ \0\0\0\0" + fixed(*colorant)
            tags[band + b"TRC"] = b"para\0\0\0\0\0\x03\0\0" + curve
    start = 132 + 12 * len(tags)
    index = body = b""
    for tag, content in tags.items():
        index += tag + struct.pack(">II", start + len(body), len(content))
        body += content
    header = struct.pack(">I4xI12s12x4s28x", start + len(body), 0x02400000, spaces, b"acsp")
    return (header + fixed(*D50)).ljust(128, b"\0") + struct.pack(">I", len(tags)) + index + body
