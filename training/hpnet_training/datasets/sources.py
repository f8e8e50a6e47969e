"""Telling what kind of data set a path holds."""

from collections.abc import Collection
from pathlib import Path

from hpnet.errors import DatasetError
from hpnet_training.datasets.files.archives import ARCHIVE_SUFFIXES, unpack
from hpnet_training.datasets.files.folders import TABLE_SUFFIXES, children
from hpnet_training.datasets.files.idx import IMAGES_FILE, read_idx
from hpnet_training.datasets.files.names import split_named
from hpnet_training.datasets.files.opening import opening
from hpnet_training.datasets.labelling import folders_or_lists, joined, labels_csv, names_of
from hpnet_training.datasets.lists.detection import refuse_detection
from hpnet_training.datasets.lists.formats.label_studio import is_json_export
from hpnet_training.datasets.lists.formats.parquet import holds_images
from hpnet_training.datasets.lists.locations import Locations
from hpnet_training.datasets.lists.shards import find_shards, read_shards
from hpnet_training.datasets.lists.table import read_table
from hpnet_training.datasets.notes import FORMS, count, some
from hpnet_training.datasets.samples import Listing


def list_images(path: Path, known: Collection[str] = ()) -> Listing:
    """A folder that is named after a `known` class is read as that class, even if it lies alone."""
    path = path.expanduser().absolute()
    with opening(path):
        if path.is_dir():
            return _read_folder(path, known)
        if not path.exists():
            raise DatasetError(f"{path} does not exist. {FORMS}")
        if IMAGES_FILE.fullmatch(path.name):
            return read_idx([path])
        if path.name.lower().endswith(ARCHIVE_SUFFIXES):
            return _read_archive(path, known)
        return _read_list(path)


def fair_listing(path: Path, known: Collection[str] = ()) -> Listing:
    if (listing := list_images(path, known)).biased:
        raise DatasetError(
            f"{path} lists images that a server rejected. They are no fair sample of its traffic, "
            "so figures from them would mislead. Train on them with --reviewed, and calibrate or "
            "evaluate on the export's audits folder."
        )
    return listing


def _read_archive(archive: Path, known: Collection[str]) -> Listing:
    root, skipped = unpack(archive)
    try:
        listing = _read_folder(root, known)
    except DatasetError as error:
        raise DatasetError(str(error).replace(str(root), str(archive))) from None
    listing.skipped += skipped
    return listing


def _read_list(path: Path) -> Listing:
    suffix = path.suffix.lower()
    if suffix == ".parquet" and holds_images(path):
        return joined(read_shards(path.parent, [path.name]))
    if suffix not in (*TABLE_SUFFIXES, ".parquet") and not is_json_export(path):
        refuse_detection([path])
        raise DatasetError(f"{path} is not a data set. {FORMS}")
    table = read_table(Locations(path.parent), path.name, split_named(path.stem))
    if not table.labelled:
        refuse_detection([path])
    if not table.columns.labels:
        raise DatasetError(table.unclear(path.parent))
    return joined([table])


def _read_folder(root: Path, known: Collection[str]) -> Listing:
    if idx := [Path(c) for c in children(root) if c.is_file() and IMAGES_FILE.fullmatch(c.name)]:
        return read_idx(idx)
    locations = Locations(root)
    if shards := find_shards(root, locations.tree):
        return joined(read_shards(root, shards))
    if table := labels_csv(locations, known):
        listing, used = joined([table]), [table]
    else:
        listing, used = folders_or_lists(locations, known)
    listed = {entry.name for entry in listing.entries}
    if rest := [path for path in locations.tree.paths() if path not in listed]:
        why = f"with no label in {names_of(used)}" if used else "outside any class folder"
        listing.notes.append(f"Passed over {count(len(rest), 'file')} {why}: {some(rest)}.")
    return listing
