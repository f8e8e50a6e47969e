"""What lies in a folder: files that may be images, lists that may label them, and more folders."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from hpnet.bundle.files import PROVENANCE
from hpnet.bundle.manifest import MANIFEST
from hpnet_training.datasets.files.opening import opening

_CLUTTER = {"__macosx", "__pycache__", "@eadir", "$recycle.bin", "lost+found", "icon\r"}
_DOCUMENTS = {"readme", "license", "licence", "makefile"}
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".jsonl")
_LIST_SUFFIXES = (*TABLE_SUFFIXES, ".json", ".xml", ".xlsx", ".xls", ".ods", ".parquet")
# Every other file is opened, since an image may have any name, and is reported if it is none.
_OTHER_SUFFIXES = (
    *(".md", ".rst", ".html", ".docx", ".yaml", ".yml", ".ini", ".db", ".log", ".xmp", ".aae"),
    *(".py", ".ipynb", ".npy", ".cache", ".zip", ".tar", ".gz", ":zone.identifier"),
    *(".onnx", ".pt", ".pth", ".h5", ".safetensors"),
)


@dataclass
class Folder:
    name: str
    place: str
    """The path from the data set's root, with a slash at its end. The root's is empty."""
    images: list[str] = field(default_factory=list)
    lists: list[str] = field(default_factory=list)
    folders: list["Folder"] = field(default_factory=list)

    def walk(self) -> Iterator["Folder"]:
        yield self
        for folder in self.folders:
            yield from folder.walk()

    def paths(self) -> Iterator[str]:
        """Of the images at any depth, from the root."""
        return (folder.place + name for folder in self.walk() for name in folder.images)

    @property
    def filled(self) -> list["Folder"]:
        """The folders in it that hold an image."""
        return [folder for folder in self.folders if any(folder.paths())]


def children(folder: Path) -> list[os.DirEntry[str]]:
    """What the user put in a folder, in a fixed order, without what their tools left there."""
    with os.scandir(folder) as found:
        kept = [
            child
            for child in found
            if not child.name.startswith((".", "~$")) and child.name.lower() not in _CLUTTER
        ]
    return sorted(kept, key=lambda child: child.name)


def image_files(folder: Path) -> list[Path]:
    """Every file at any depth that may be an image."""
    with opening(folder):
        return sorted(folder / name for name in read_tree(folder).paths())


def read_tree(path: Path, place: str = "", above: frozenset[Path] = frozenset()) -> Folder:
    """Links are followed, except one back to a folder `above`."""
    folder, above = Folder(path.name, place), above | {path.resolve()}
    for child in children(path):
        name = child.name.lower()
        if not _is_file(child):
            inner = Path(child)
            if child.is_dir() and inner.resolve() not in above and not _is_bundle(inner):
                folder.folders.append(read_tree(inner, f"{place}{child.name}/", above))
        elif name.endswith(_LIST_SUFFIXES):
            if name.partition(".")[0] not in _DOCUMENTS:  # a licence may credit every photo
                folder.lists.append(child.name)
        elif name not in _DOCUMENTS and not name.endswith(_OTHER_SUFFIXES):
            folder.images.append(child.name)
    return folder


def _is_bundle(folder: Path) -> bool:
    """`hpnet train . --out model` leaves one among the classes, with pictures in it."""
    return (folder / MANIFEST).exists() and (folder / PROVENANCE).exists()


def _is_file(child: os.DirEntry[str]) -> bool:
    # A broken link is listed, so that the scan names it.
    return (child.is_symlink() and not Path(child).exists()) or child.is_file()
