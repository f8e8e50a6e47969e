"""IDX files, the format of MNIST, gzipped or not."""

import gzip
import math
import re
import shutil
import struct
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hpnet.bundle.provenance import Split
from hpnet.errors import DatasetError
from hpnet_training.datasets.files.opening import once, read_names, scratch_folder
from hpnet_training.datasets.samples import SPLIT_NAMES, Entry, Listing

IMAGES_FILE = re.compile(r"(.*images)[-.]idx[34]-ubyte(\.gz)?")


@dataclass(frozen=True)
class Rows:
    """The images of an unpacked IDX file. Each process maps the file for itself."""

    path: Path

    @cached_property
    def pixels(self) -> NDArray[np.uint8]:
        return _map(self.path, self.path)

    def __reduce__(self) -> tuple[Any, ...]:
        return Rows, (self.path,)

    def row(self, name: str) -> NDArray[np.uint8]:
        image: NDArray[np.uint8] = self.pixels[self.age(name)]
        return image

    def read(self, name: str) -> bytes:
        return _png(self.row(name))

    def age(self, name: str) -> int:
        return int(name.rpartition(":")[2])


def read_idx(files: list[Path]) -> Listing:
    """Each images file with its labels file. One that is there both packed and not counts once."""
    listing, legend, highest = Listing(), files[0].with_name("classes.txt"), 0
    names = read_names(legend) if legend.exists() else [str(number) for number in range(256)]
    stems = {found[1]: file for file in files[::-1] if (found := IMAGES_FILE.fullmatch(file.name))}
    for stem, file in sorted(stems.items()):
        origin = Rows(_unpacked(file))
        shape = _map(origin.path, file).shape
        if len(shape) < 3 or shape[3:] not in [(), (3,)]:
            raise DatasetError(f"{file} holds an array of shape {shape}, not grey or RGB images.")
        labels = _labels(file.parent, stem.removesuffix("images"))
        if len(labels) != shape[0]:
            raise DatasetError(
                f"{file} has {shape[0]:,} images, but its labels file has {len(labels):,} labels. "
                "Use the two files of one data set."
            )
        if (highest := max(highest, *labels)) >= len(names):
            raise DatasetError(
                f"{legend} has {len(names)} names, but {file.name} has labels up to {highest}. "
                "Give one name a line, starting with that of label 0."
            )
        word = re.split(r"[-_.]", f"-{stem}".lower())[-2]
        split = Split.TEST if word == "t10k" else SPLIT_NAMES.get(word)
        listing.entries += [
            Entry(origin, f"{stem}:{row}", names[label], split) for row, label in enumerate(labels)
        ]
    if legend.exists() and len(names) > highest + 1:  # a title line would shift every name
        listing.notes.append(
            f"{legend.name} has {len(names)} names, but the labels only go up to {highest}. "
            f"Label 0 is read as {names[0]!r}."
        )
    return listing


def _labels(folder: Path, prefix: str) -> list[int]:
    options = [folder / f"{prefix}labels{dot}idx1-ubyte{gz}" for gz in ("", ".gz") for dot in "-."]
    file = next((option for option in options if option.is_file()), None)
    if file is None:
        raise DatasetError(f"{options[0]} is missing. Put the labels file beside the images.")
    return list(_map(_unpacked(file), file).tobytes())


@once
def _unpacked(file: Path) -> Path:
    """The file itself, or a copy that lasts as long as this process if it is gzipped."""
    with file.open("rb") as start:
        if start.read(2) != b"\x1f\x8b":  # browsers unpack downloads and keep the name
            return file
    with gzip.open(file) as packed, (scratch_folder() / file.stem).open("wb") as out:
        try:
            shutil.copyfileobj(packed, out)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise DatasetError(f"{file} is damaged ({error}). Download it again.") from None
    return Path(out.name)


def _map(path: Path, shown: Path) -> NDArray[np.uint8]:
    with path.open("rb") as file:
        head = file.read(20).ljust(20, b"\0")
    if head[:3] != b"\0\0\x08" or not 1 <= head[3] <= 4:
        raise DatasetError(f"{shown} is not an IDX file of unsigned bytes. Download it again.")
    shape, offset = struct.unpack_from(f">{head[3]}I", head, 4), 4 + 4 * head[3]
    if not 0 < math.prod(shape) <= path.stat().st_size - offset:
        raise DatasetError(f"{shown} is empty or cut short. Download it again.")
    return np.asarray(np.memmap(path, np.uint8, "r", offset, shape))


def _png(pixels: NDArray[np.uint8]) -> bytes:
    """An uncompressed PNG. Every epoch reads every row, and Pillow's writer is much slower."""
    height, width = pixels.shape[:2]
    lines = np.zeros((height, 1 + pixels[0].size), np.uint8)  # each starts with its filter, 0
    lines[:, 1:] = pixels.reshape(height, -1)
    chunks = (
        b"IHDR" + struct.pack(">2I2B3x", width, height, 8, 0 if pixels.ndim == 2 else 2),
        b"IDAT" + zlib.compress(lines.tobytes(), 0),
        b"IEND",
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) for chunk in chunks
    )
