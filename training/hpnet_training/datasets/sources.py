"""Telling what kind of data set a path holds."""

from pathlib import Path

from hpnet.errors import DatasetError
from hpnet_training.datasets.folders import children, read_folders
from hpnet_training.datasets.idx import IMAGES_FILE, read_idx
from hpnet_training.datasets.notes import count, some
from hpnet_training.datasets.samples import SPLIT_NAMES, Listing
from hpnet_training.datasets.table import NoHeader, read_table

FORMS = "Give a folder with one folder for each class, a CSV of paths and labels, or IDX files."


def list_images(path: Path) -> Listing:
    path = path.expanduser().absolute()
    try:
        if path.is_dir():
            return _read_folder(path)
        if not path.exists():
            raise DatasetError(f"{path} does not exist. {FORMS}")
        if IMAGES_FILE.fullmatch(path.name):
            return read_idx([path])
        if path.suffix.lower() in (".csv", ".tsv", ".txt"):
            return read_table(path)
    except OSError as error:
        raise DatasetError(f"{error.filename or path} can't be read: {error.strerror}.") from None
    raise DatasetError(f"{path} is not a data set. {FORMS} Unpack an archive first.")


def _read_folder(root: Path) -> Listing:
    files = [Path(child) for child in children(root) if child.is_file()]
    if idx := [file for file in files if IMAGES_FILE.fullmatch(file.name)]:
        return read_idx(idx)
    tables = [file for file in files if file.suffix.lower() in (".csv", ".tsv")]
    if not tables:
        return read_folders(root)

    try:
        folders = read_folders(root)
    except DatasetError:  # a CSV may point into folders of any layout
        return _read_tables(tables)
    # An export has both. Its labels.csv holds class names that a folder's name can't.
    named = [table for table in tables if table.name.lower() == "labels.csv"]
    classes = {entry.label for entry in folders.entries}
    if len(classes) > 1 and not named:
        return folders
    try:
        listing = _read_tables(named or tables)
    except NoHeader:
        if len(classes) > 1:
            return folders
        raise
    listed = {entry.name.removeprefix("./") for entry in listing.entries}
    if unlisted := [entry.name for entry in folders.entries if entry.name not in listed]:
        listing.notes.append(
            f"Passed over {count(len(unlisted), 'file')} with no label in "
            f"{(named or tables)[0].name}: {some(unlisted)}."
        )
    return listing


def _read_tables(tables: list[Path]) -> Listing:
    """The folder's one CSV, or its train.csv, val.csv and test.csv."""
    splits = [table for table in tables if table.stem.lower() in SPLIT_NAMES]
    if len(tables) > 1 and not splits:
        raise DatasetError(
            f"{tables[0].parent} holds several CSV files ({some([t.name for t in tables])}). "
            "Give the path of the one that lists the images."
        )
    listing = Listing()
    for part in map(read_table, splits or tables):
        listing.entries += part.entries
        listing.skipped += part.skipped
    return listing
