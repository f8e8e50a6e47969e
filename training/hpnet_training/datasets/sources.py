"""Telling what kind of data set a path holds."""

from pathlib import Path

from hpnet.errors import DatasetError
from hpnet_training.datasets.folders import children, read_folders
from hpnet_training.datasets.idx import IMAGES_FILE, read_idx
from hpnet_training.datasets.notes import count, some
from hpnet_training.datasets.opening import opening
from hpnet_training.datasets.samples import SPLIT_NAMES, Listing
from hpnet_training.datasets.table import NoHeader, lists_images, read_table

FORMS = "Give a folder with one folder for each class, a CSV of paths and labels, or IDX files."


def list_images(path: Path) -> Listing:
    path = path.expanduser().absolute()
    with opening(path):
        if path.is_dir():
            return _read_folder(path)
        if not path.exists():
            raise DatasetError(f"{path} does not exist. {FORMS}")
        if IMAGES_FILE.fullmatch(path.name):
            return read_idx([path])
        if path.suffix.lower() in (".csv", ".tsv", ".txt"):
            return read_table(path)
    raise DatasetError(f"{path} is not a data set. {FORMS} Unpack an archive first.")


def _read_folder(root: Path) -> Listing:
    files = [Path(child) for child in children(root) if child.is_file()]
    if idx := [file for file in files if IMAGES_FILE.fullmatch(file.name)]:
        return read_idx(idx)
    tables = [file for file in files if file.suffix.lower() in (".csv", ".tsv")]
    listing, used = _folders_or_tables(root, tables) if tables else (read_folders(root), [])
    if unused := [table.name for table in tables if table not in used and lists_images(table)]:
        listing.notes.append(
            f"Passed over the labels, groups and splits in {some(unused)}. To use a CSV, give its "
            "path instead of its folder's."
        )
    return listing


def _folders_or_tables(root: Path, tables: list[Path]) -> tuple[Listing, list[Path]]:
    """The images, and the tables that they came from."""
    try:
        folders = read_folders(root)
    except DatasetError:  # a CSV may point into folders of any layout
        return _read_tables(tables)
    # An export has both. Its labels.csv holds class names that a folder's name can't.
    named = [table for table in tables if table.name.lower() == "labels.csv"]
    classes = {entry.label for entry in folders.entries}
    if len(classes) > 1 and not named:
        return folders, []
    try:
        listing, used = _read_tables(named or tables)
    except NoHeader:
        if len(classes) > 1:
            return folders, []
        raise
    listed = {entry.name.removeprefix(f"{root}/").removeprefix("./") for entry in listing.entries}
    if unlisted := [entry.name for entry in folders.entries if entry.name not in listed]:
        listing.notes.append(
            f"Passed over {count(len(unlisted), 'file')} with no label in "
            f"{some([table.name for table in used])}: {some(unlisted)}."
        )
    return listing, used


def _read_tables(tables: list[Path]) -> tuple[Listing, list[Path]]:
    """The folder's one CSV, or its train.csv, val.csv and test.csv."""
    splits = [table for table in tables if table.stem.lower() in SPLIT_NAMES]
    if len(tables) > 1 and not splits:
        raise DatasetError(
            f"{tables[0].parent} holds several CSV files ({some([t.name for t in tables])}). "
            "Give the path of the one that lists the images."
        )
    listing, used = Listing(), splits or tables
    for part in map(read_table, used):
        listing.entries += part.entries
        listing.skipped += part.skipped
        listing.biased |= part.biased
    return listing, used
