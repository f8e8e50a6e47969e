"""The one decoder that training, the command line, the library and the server share."""

from hpnet.images.decoder import Decoded, Header, Pixels, decode, extremes, inspect, picture
from hpnet.images.formats.signatures import MAX_BYTES, MAX_PIXELS
from hpnet.images.sources import Source, read

__all__ = [
    "MAX_BYTES",
    "MAX_PIXELS",
    "Decoded",
    "Header",
    "Pixels",
    "Source",
    "decode",
    "extremes",
    "inspect",
    "picture",
    "read",
]
