"""Class folders, with or without train/, val/ and test/ above them."""

import os
from collections.abc import Iterator
from pathlib import Path

from hpnet.bundle import MANIFEST, PROVENANCE
from hpnet.errors import DatasetError
from hpnet.provenance import Split
from hpnet_training.datasets.notes import count, some
from hpnet_training.datasets.opening import opening
from hpnet_training.datasets.samples import SPLIT_NAMES, Entry, Files, Listing, class_name

_CLUTTER = {"__macosx", "__pycache__", "@eadir", "$recycle.bin", "lost+found", "icon\r"}
_DOCUMENTS = {"readme", "license", "licence", "makefile"}
# Every other file is opened, since an image may have any name, and is reported if it is none.
_OTHER_SUFFIXES = (
    *(".txt", ".md", ".rst", ".html", ".csv", ".tsv", ".xlsx", ".docx", ".json", ".jsonl", ".xml"),
    *(".yaml", ".yml", ".ini", ".db", ".log", ".xmp", ".aae", ".py", ".ipynb", ".npy", ".cache"),
    *(".zip", ".tar", ".gz", ":zone.identifier"),
)


def children(folder: Path) -> list[os.DirEntry[str]]:
    """What the user put in a folder, in a fixed order, without what their tools left there."""
    with os.scandir(folder) as found:
        kept = [c for c in found if not c.name.startswith(".") and c.name.lower() not in _CLUTTER]
    return sorted(kept, key=lambda child: child.name)


def image_files(folder: Path) -> list[Path]:
    """Every file at any depth that may be an image."""
    with opening(folder):
        return [folder / name for name in _walk(folder, set())]


def read_folders(root: Path) -> Listing:
    listing, store = Listing(), Files(root)
    splits, classes = _layout(root, listing.notes)
    folders: list[tuple[Path, Split | None]] = [(folder, None) for folder in classes]
    for above in splits:
        folders += [(folder, SPLIT_NAMES[above.name.lower()]) for folder in _folders(above)]

    empty = []
    for folder, split in folders:
        place, label = folder.relative_to(root).as_posix(), class_name(folder.name)
        names = list(_walk(folder, {root.resolve(), folder.parent.resolve()}))
        if names and label.encode(errors="replace").decode() != label:
            raise DatasetError(f"The name of the folder {place!a} is not UTF-8. Rename it.")
        listing.entries += [Entry(store, f"{place}/{name}", label, split) for name in names]
        if not names:
            empty.append(f"{place}/")
    if empty:
        listing.notes.append(f"Passed over {count(len(empty), 'empty folder')}: {some(empty)}.")

    loose = [
        Path(child).relative_to(root).as_posix()
        for folder in (root, *splits)
        for child in children(folder)
        if _may_be_image(child)
    ]
    if loose:
        listing.notes.append(
            f"Passed over {count(len(loose), 'file')} outside any class folder: {some(loose)}."
        )
    return listing


def _layout(root: Path, notes: list[str]) -> tuple[list[Path], list[Path]]:
    """The split folders and the class folders in `root`. `train` and `valid` can be classes too."""
    folders = _folders(root)
    named = [folder for folder in folders if folder.name.lower() in SPLIT_NAMES]
    nested = [folder for folder in named if _folders(folder)]
    if not nested:
        if len(named) == len(folders) and len(named) > 1:
            raise DatasetError(
                f"{some([f'{f.name}/' for f in named])} in {root} hold no class folders. Put each "
                "image in a folder named after its class, or list paths and labels in a CSV."
            )
        return [], folders

    others = [f for f in folders if f not in named and any(_walk(f, {root.resolve()}))]
    inner = {class_name(folder.name) for above in nested for folder in _folders(above)}
    if not others or any(class_name(folder.name) in inner for folder in others):
        return (nested, [f for f in folders if f not in nested]) if others else (named, [])
    if len(nested) > 1:
        notes.append(f"Passed over {some([f'{f.name}/' for f in others])}: not a split's name.")
        return named, []
    if len(others) == 1:
        raise DatasetError(
            f"{nested[0].name}/ in {root} may be a split or a class, since {others[0].name}/ lies "
            f"beside it. For a split, move {others[0].name}/ away or name it train, val or test; "
            f"for a class, rename {nested[0].name}/."
        )
    notes.append(f"{nested[0].name}/ lies among class folders, so it is read as a class.")
    return [], folders


def _folders(folder: Path) -> list[Path]:
    return [Path(c) for c in children(folder) if c.is_dir() and not _is_bundle(Path(c))]


def _is_bundle(folder: Path) -> bool:
    """`hpnet train . --out model` leaves one among the classes, with pictures in it."""
    return (folder / MANIFEST).exists() and (folder / PROVENANCE).exists()


def _walk(folder: Path, above: set[Path]) -> Iterator[str]:
    """The files at any depth, through links, except a link back to a folder `above`."""
    if (real := folder.resolve()) in above:
        return
    for child in children(folder):
        if _may_be_image(child):
            yield child.name
        elif child.is_dir() and not _is_bundle(Path(child)):
            yield from (f"{child.name}/{name}" for name in _walk(Path(child), above | {real}))


def _may_be_image(child: os.DirEntry[str]) -> bool:
    name = child.name.lower()
    if name in _DOCUMENTS or name.endswith(_OTHER_SUFFIXES):
        return False
    # A broken link is listed, so that the scan names it.
    return not Path(child).exists() or child.is_file() if child.is_symlink() else child.is_file()
