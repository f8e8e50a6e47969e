"""Which folders are classes, which are splits, and which only wrap the others."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from hpnet.bundle.provenance import Split
from hpnet.errors import DatasetError
from hpnet.policy.promises import class_name
from hpnet_training.datasets.files.folders import Folder
from hpnet_training.datasets.files.names import (
    ANNOTATION_FOLDERS,
    IMAGE_FOLDERS,
    key,
    split_named,
    splits_among,
)
from hpnet_training.datasets.notes import count, some
from hpnet_training.datasets.samples import Entry, Files, Listing

_REMEDY = "Put each image in a folder named after its class, or list paths and labels in a CSV."
_UNLABELLED = re.compile(r"unlabell?ed(images|data)?")
_TO_PREDICT = re.compile(r".*(pred|predict|predictions?|inference|unlabell?ed)")
_ALSO_THINGS = {"train", "valid"}
_CLASS_NUMBER = re.compile(r"(class|label|c)?\d{1,2}")


def read_folders(root: Path, tree: Folder, known: Collection[str]) -> Listing:
    """Each image under the name of its class folder. A `known` class is never anything else."""
    listing, origin, empty = Listing(), Files(root), []
    top = wrappers(tree, known)[-1]
    for folder, split in _classes(root, top, known):
        label = class_name(folder.name)
        entries = [Entry(origin, name, label, given) for name, given in _images(folder, split)]
        if entries and label.encode(errors="replace").decode() != label:
            raise DatasetError(f"The name of the folder {folder.place!a} is not UTF-8. Rename it.")
        listing.entries += entries
        if not entries:
            empty.append(folder)
    if empty:
        listing.notes.append(f"Passed over {count(len(empty), 'empty folder')}: {_shown(empty)}.")
    return listing


def wrappers(folder: Folder, known: Collection[str]) -> list[Folder]:
    """The folder, and each that lies alone in the one before, as an unpacked archive does."""
    if len(filled := folder.filled) == 1:
        [inner] = filled
        is_class = class_name(inner.name) in known or len(inner.images) > len(inner.filled)
        doubled = inner.name == folder.name
        if inner.filled and not is_class and (doubled or split_named(inner.name) is None):
            return [folder, *wrappers(inner, known)]
    return [folder]


def _classes(root: Path, top: Folder, known: Collection[str]) -> list[tuple[Folder, Split | None]]:
    def classes(folders: list[Folder], split: Split | None) -> list[tuple[Folder, Split | None]]:
        return [(folder, split) for folder in _checked(root, folders, known)]

    named = splits_among(f.name for f in top.filled if class_name(f.name) not in known)
    splits = [(_inside(f), named[f.name]) for f in top.filled if f.name in named]
    nested = [(folder, split) for folder, split in splits if folder.filled]
    others = [folder for folder in top.folders if folder.name not in named]
    filled = [folder for folder in top.filled if folder.name not in named]
    if not nested:
        things = all(name.lower() in _ALSO_THINGS for name in named)
        if named and not (things and filled):
            raise DatasetError(
                f"There are no class folders in {_shown([f for f, _ in splits])} of {root}, and "
                f"such a name is that of a split. {_REMEDY} If it is a class, rename it."
            )
        return classes(top.folders, None)

    inner = [each for above, split in nested for each in classes(above.folders, split)]
    names = {class_name(folder.name) for folder, _ in inner}
    if any(class_name(folder.name) in names for folder in filled):
        others += [f for f, _ in splits if not f.filled and f.name.lower() in _ALSO_THINGS]
        return classes(others, None) + inner
    filled = [folder for folder in filled if not _TO_PREDICT.fullmatch(key(folder.name))]
    if not filled or len(splits) > 1:
        return inner
    [(lone, _)] = nested
    like_the_rest = lone.images or all(folder.filled for folder in filled)
    if lone.name.lower() in _ALSO_THINGS and len(filled) > 1 and like_the_rest:
        return classes(top.folders, None)
    raise DatasetError(
        f"{lone.place} in {root} may be a split or a class, since it lies beside {_shown(filled)}. "
        f"For a split, move the rest away or name it train, val or test; for a class, rename "
        f"{lone.place}."
    )


def _inside(split: Folder) -> Folder:
    """Where a split's class folders lie: in it, or deeper, as in `seg_train/seg_train/`."""
    if len(filled := split.filled) == 1:
        name = key(filled[0].name)
        placeholder = name == "unknown" or _UNLABELLED.fullmatch(name)
        repeated = name == key(split.name) or (
            name not in _ALSO_THINGS and split_named(name) is not None
        )
        if repeated or placeholder or name in IMAGE_FOLDERS:
            return _inside(filled[0])
    return split


def _checked(root: Path, folders: list[Folder], known: Collection[str]) -> list[Folder]:
    """Folders that lie side by side, unless something shows that they are not classes."""
    folders = [folder for folder in folders if not _UNLABELLED.fullmatch(key(folder.name))]
    filled = [folder for folder in folders if any(folder.paths())]
    if all(class_name(folder.name) in known for folder in filled):
        return folders
    if pictures := [folder for folder in filled if key(folder.name) in IMAGE_FOLDERS]:
        marks = [folder for folder in folders if key(folder.name) in ANNOTATION_FOLDERS]
        found = (
            f"{_shown(pictures)} beside {_shown(marks)}, as data for detection or segmentation does"
            if marks
            else f"{_shown(filled)}, and {pictures[0].name!r} is no name of a class"
        )
        nested = f" If the class folders lie in {pictures[0].place}, give that folder."
        raise DatasetError(f"{root} holds {found}. {_REMEDY}{nested if pictures[0].filled else ''}")
    names = {folder.name for folder in filled}
    inner = [{each.name for each in folder.filled} for folder in filled]
    for folder, within in zip(filled, inner, strict=True):
        if len(twice := sorted((within & names) - {folder.name})) > 1:
            raise DatasetError(
                f"{folder.place} in {root} holds {some(twice)} again, which also lie beside it. "
                "If it is a copy, give that folder or move it away."
            )
    if len(filled) > 1 and not any(folder.images for folder in filled):
        shared = set.intersection(*inner)
        if 2 * len(shared) >= len(set.union(*inner)) and _may_be_classes(shared, names):
            raise DatasetError(
                f"{_shown(filled)} in {root} each hold {some(sorted(shared))}, so either level may "
                "be the classes. Give one of these folders, name them train, val and test, or list "
                "paths and labels in a CSV."
            )
    return folders


def _may_be_classes(inner: set[str], outer: set[str]) -> bool:
    """Whether folders that recur in every class are more than its splits, masks or clips."""
    if len(inner) < 2 or len(splits_among(inner)) == len(inner) or _masks(inner):
        return False
    if not all(re.search(r"\d", name) for name in inner):
        return True
    counted = all(_CLASS_NUMBER.fullmatch(key(name)) for name in inner)
    return counted and (inner == {"0", "1"} or all(re.search(r"\d", name) for name in outer))


def _masks(names: Collection[str]) -> set[str]:
    beside_images = any(key(name) in IMAGE_FOLDERS for name in names)
    return {name for name in names if beside_images and key(name) in ANNOTATION_FOLDERS}


def _images(folder: Folder, split: Split | None) -> Iterator[tuple[str, Split | None]]:
    """A class may hold its own splits, or masks beside its images."""
    names = [inner.name for inner in folder.folders]
    splits, masks = splits_among(names) if split is None else {}, _masks(names)
    yield from ((folder.place + name, split) for name in folder.images)
    for inner in folder.folders:
        if inner.name not in masks:
            given = splits.get(inner.name, split) if len(set(splits.values())) > 1 else split
            yield from ((path, given) for path in inner.paths())


def _shown(folders: Sequence[Folder]) -> str:
    return some([folder.place for folder in folders])
