"""Finding the files in a folder that may label its images, and choosing among them."""

import posixpath
import re
import zipfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from hpnet.bundle.provenance import Split
from hpnet.errors import DatasetError
from hpnet_training.datasets.files.names import is_image_name, splits_among
from hpnet_training.datasets.lists.formats.rows import NotAList
from hpnet_training.datasets.lists.locations import Locations
from hpnet_training.datasets.lists.table import Table, read_table
from hpnet_training.datasets.notes import some

_SPREADSHEETS = (".csv", ".tsv")
_MOST_LISTS = 1000
"""A folder with more has one for each image, and no list of them."""
_SHEETS = 20
_PEEK = 4 << 20
_NAMES_TRIED = 200


@dataclass
class Lists:
    tables: list[Table] = field(default_factory=list)
    """Those that name an image that is there, with or without labels."""
    astray: list[Table] = field(default_factory=list)
    """Those that label images which are not there."""
    unread: list[str] = field(default_factory=list)
    """Files in other formats that name the images."""

    def labelling(self, root: Path) -> list[Table]:
        """The tables to take labels from: one for each split or folder, or the only one."""
        labelled = [table for table in self.tables if table.labelled]
        if sure := [
            t.label_headings for t in labelled if t.columns.headed or t.split == Split.TRAIN
        ]:
            # An unlabelled test.csv may have one other column, which is then no label.
            labelled = [t for t in labelled if t.columns.headed or t.label_headings in sure]
        labelled = [table for table in labelled if not _has_placeholders(table, labelled)]
        splits = [table for table in labelled if table.split is not None]
        for table in self.tables:
            training = table.split == Split.TRAIN and all(t.split != Split.TRAIN for t in splits)
            if splits and training and not table.columns.labels:
                raise DatasetError(table.unclear(root))
        if any(table.split == Split.TRAIN for table in splits):
            return splits
        rest = [table for table in labelled if table.split is None]
        if len(rest) > len({posixpath.dirname(table.name) for table in rest}):
            raise DatasetError(
                f"{root} holds several CSV files ({some([table.name for table in rest])}). Give "
                "the path of the one that lists the images."
            )
        return labelled


def find_lists(locations: Locations) -> Lists:
    """A table that names the images and can't be read is an error."""
    lists, images = Lists(), list(locations.tree.paths())
    tried = [posixpath.basename(path) for path in images[:: len(images) // _NAMES_TRIED + 1]]
    for name, split in _candidates(locations):
        path = locations.root / name
        try:
            table = read_table(locations, name, split)
        except NotAList:
            lists.unread += [name] if _mentions(path, tried) else []
        except DatasetError:
            if _mentions(path, tried, ids=name.lower().endswith(_SPREADSHEETS)):
                raise
        else:
            if table.found and not is_legend(table):
                lists.tables.append(table)
            elif not table.found and any(is_image_name(entry.name) for entry in table.labelled):
                lists.astray.append(table)
    return lists


def is_legend(table: Table) -> bool:
    """Whether it names the classes of ids 0, 1, 2 and so on, which images may be called too."""
    heading, labels = table.headings[table.columns.path], [each.label for each in table.entries]
    return heading.lower().endswith("id") and len(set(labels)) == len(labels) > 1


def names_classes(path: Path, classes: Collection[str]) -> bool:
    """Whether each class stands in a JSON, XML or spreadsheet file as a value of its own."""
    values = set(re.findall(rb'(?<=[">])[^"<>]+(?=["<])', _start(path)))
    return all(name.encode() in values for name in classes)


def _has_placeholders(table: Table, tables: list[Table]) -> bool:
    """A competition's test list may give every image one label that no other has, such as -1."""
    labels = {entry.label for entry in table.labelled}
    if table.split != Split.TEST or len(labels) > 1 or len(tables) == 1:
        return False
    return not any(
        e.label in labels for other in tables if other is not table for e in other.entries
    )


def _candidates(locations: Locations) -> Iterator[tuple[str, Split | None]]:
    for folder in locations.tree.walk():
        files = [
            Path(name)
            for name in folder.lists
            if name.lower().endswith(_SPREADSHEETS)
            # A file that is named after an image describes only that one.
            or (len(folder.lists) <= _MOST_LISTS and not locations.named(Path(name).stem))
        ]
        splits = splits_among(file.stem for file in files)
        for file in files:
            if "submission" not in file.stem.lower():  # a competition's example has made-up labels
                name = folder.place + file.name
                yield name, splits.get(file.stem, locations.split_of(name))


def _mentions(path: Path, images: list[str], *, ids: bool = False) -> bool:
    """Whether two of the images' names are among the file's bytes. With `ids`, their stems do."""
    content = _start(path)
    names = {posixpath.splitext(n)[0] if ids and is_image_name(n) else n for n in images}
    # The end of a name that is plain ASCII is spelt alike in every encoding.
    ends = [re.split(r"[^ -~]", name)[-1].encode() for name in names]
    return sum(end in content for end in ends) > 1


def _start(path: Path) -> bytes:
    try:
        with zipfile.ZipFile(path) as spreadsheet:
            parts = [name for name in spreadsheet.namelist() if name.endswith(".xml")][:_SHEETS]
            return b"".join(spreadsheet.open(name).read(_PEEK) for name in parts)
    except zipfile.BadZipFile:
        with path.open("rb") as file:
            return file.read(_PEEK).replace(b"\0", b"")
