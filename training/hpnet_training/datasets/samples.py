"""An image of a data set: where it is, and not its pixels."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from hpnet import images
from hpnet.bundle.provenance import Split

# The user's validation images calibrate: they are the fairest sample that may be spent on it.
SPLIT_NAMES = {
    **dict.fromkeys(["train", "training"], Split.TRAIN),
    **dict.fromkeys(["val", "valid", "validation", "calibration"], Split.CALIBRATION),
    **dict.fromkeys(["test", "testing"], Split.TEST),
}


class Origin(Protocol):
    """Where the images of many samples lie."""

    def read(self, name: str) -> bytes: ...

    def age(self, name: str) -> int:
        """Lower for an image that has been there longer."""


@dataclass(frozen=True, slots=True)
class Files:
    root: Path

    def read(self, name: str) -> bytes:
        return images.read(self.root / name)

    def age(self, name: str) -> int:
        return (self.root / name).stat().st_mtime_ns


@dataclass(frozen=True, slots=True)
class Sample:
    name: str
    """The path within the data set, or a row such as `train-images:17`."""
    label: str
    digest: int
    """Eight bytes of the SHA-256 of the file, or of the pixels if the image is icon-sized."""
    origin: Origin = field(repr=False, compare=False)
    file_digest: int = field(default=0, compare=False)
    """That of an icon-sized image's file, if it has one."""

    @property
    def key(self) -> str:
        """Its name in the cache. An erasure knows only the SHA-256 of the file."""
        return f"{self.file_digest or self.digest:016x}"

    def read(self) -> bytes:
        """The encoded image."""
        return self.origin.read(self.name)


@dataclass(frozen=True, slots=True)
class Skipped:
    name: str
    reason: str


@dataclass(frozen=True, slots=True, eq=False)
class Cells(Mapping[str, str]):
    """Part of a CSV row, by heading. The rows of a file share `places`, which saves memory."""

    places: Mapping[str, int]
    texts: tuple[str, ...]

    def __getitem__(self, heading: str) -> str:
        return self.texts[self.places[heading]]

    def __iter__(self) -> Iterator[str]:
        return iter(self.places)

    def __len__(self) -> int:
        return len(self.places)


class Entry(NamedTuple):
    """An image as the user listed it, before anyone has opened it."""

    origin: Origin
    name: str
    label: str
    split: Split | None = None
    group: str = ""
    columns: Mapping[str, str] = Cells({}, ())
    """A CSV row's cells other than path, label and split, by their headings as written."""


@dataclass
class Listing:
    entries: list[Entry] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    biased: bool = False
    """It has images that a server picked for being hard."""
