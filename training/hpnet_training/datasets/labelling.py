"""Whether the images of a folder take their labels from its folders or from a list."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from hpnet.errors import DatasetError
from hpnet_training.datasets.files.layouts import read_folders, wrappers
from hpnet_training.datasets.files.names import key, split_named
from hpnet_training.datasets.lists.candidates import Lists, find_lists, is_legend, names_classes
from hpnet_training.datasets.lists.columns import may_be_labels
from hpnet_training.datasets.lists.detection import refuse_detection
from hpnet_training.datasets.lists.formats.rows import NotAList
from hpnet_training.datasets.lists.locations import Locations
from hpnet_training.datasets.lists.table import Table, read_table
from hpnet_training.datasets.notes import some
from hpnet_training.datasets.samples import Entry, Listing

_OR_FOLDERS = "If the folders are the classes, move that file out of the data set."


def labels_csv(locations: Locations, known: Collection[str]) -> Table | None:
    """It outranks all else. A review export has one, with class names that no folder can have."""
    for folder in wrappers(locations.tree, known):
        for name in folder.lists:
            if name.lower() == "labels.csv":
                with suppress(NotAList):
                    table = read_table(locations, folder.place + name, None)
                    if table.columns.labels and table.columns.headed and not is_legend(table):
                        return table
    return None


def folders_or_lists(locations: Locations, known: Collection[str]) -> tuple[Listing, list[Table]]:
    """The images, and the tables whose labels they have."""
    root, lists = locations.root, find_lists(locations)
    try:
        folders = read_folders(root, locations.tree, known)
    except DatasetError:  # a list may point into folders of any layout
        if tables := _without_classes(locations, lists):
            return joined(tables), tables
        raise
    labels = {entry.name: entry.label for entry in folders.entries}
    classes = set(labels.values())
    if len(classes) < 2 and (tables := _without_classes(locations, lists)):
        return joined(tables), tables

    if against := [table for table in lists.tables if _contradicts(table, labels)]:
        tables = [table for table in lists.labelling(root) if table.columns.headed]
        if not any(table in against for table in tables) or _also_classes(tables, labels):
            raise DatasetError(_two_readings(root, against[0], labels))
        listing = joined(tables)
        listing.notes.append(f"The labels are those in {names_of(tables)}, not the folders' names.")
        return listing, tables
    unread = [name for name in lists.unread if not names_classes(root / name, classes)]
    _check_none_lost(root, unread, lists.astray)
    return _completed(folders, lists.tables), []


def _without_classes(locations: Locations, lists: Lists) -> list[Table]:
    """The tables that label the images, where no folders do."""
    root = locations.root
    if tables := lists.labelling(root):
        return tables
    refuse_detection(root / f.place / name for f in locations.tree.walk() for name in f.lists[:20])
    if unclear := [table for table in lists.tables if len(table.headings) > 1]:
        raise DatasetError(unclear[0].unclear(root))
    _check_none_lost(root, lists.unread, lists.astray)
    return []


def _check_none_lost(root: Path, unread: list[str], astray: list[Table]) -> None:
    refuse_detection(root / name for name in unread)
    if unread:
        raise DatasetError(
            f"{root / unread[0]} names the images, but hpnet can't read labels from it. Save them "
            f"as a CSV that begins with the line 'path,label'. {_OR_FOLDERS}"
        )
    if astray:
        raise DatasetError(
            f"{root / astray[0].name} labels images, but none of them is there. The first is "
            f"{astray[0].labelled[0].name}. Correct its paths. {_OR_FOLDERS}"
        )


def _contradicts(table: Table, folders: dict[str, str]) -> bool:
    """Whether it has a column that may be labels, and none with the folders' names or numbers."""
    if not (rows := [entry for entry in table.entries if entry.name in folders]):
        return False
    if table.columns.labels:
        rows = [entry for entry in rows if entry.label]
        columns = [[entry.label for entry in rows]]
    else:
        cells = {heading: [e.columns[heading] for e in rows] for heading in rows[0].columns}
        columns = [c for h, c in cells.items() if may_be_labels(h, c) and len(set(c)) > 1]
    classes, every = [folders[entry.name] for entry in rows], set(folders.values())

    def agrees(column: list[str]) -> bool:
        pairs = set(zip(column, classes, strict=True))
        named = all(
            key(label) == key(folder) or (label.isdigit() and label not in every)
            for label, folder in pairs
        )
        return named and len(pairs) == len(set(column)) == len(set(classes))

    return bool(columns) and not any(map(agrees, columns))


def _also_classes(tables: list[Table], folders: dict[str, str]) -> bool:
    """Whether the folders may be meant all the same: the lists cover few images, use the folders'
    names for other images, or have classes that each lie within one folder."""
    rows = [entry for table in tables for entry in table.labelled if entry.name in folders]
    pairs = {(entry.label, folders[entry.name]) for entry in rows}
    labels, classes = {label for label, _ in pairs}, {folder for _, folder in pairs}
    finer = len(pairs) == len(labels) and len(classes) > 1
    return finer or bool(labels & set(folders.values())) or 2 * len(rows) < len(folders)


def _two_readings(root: Path, table: Table, folders: dict[str, str]) -> str:
    classes = some(sorted(set(folders.values())))
    if not table.columns.labels:
        return f"{table.unclear(root)} The folders are {classes}. {_OR_FOLDERS}"
    odd = next(e for e in table.labelled if folders.get(e.name, e.label) != e.label)
    return (
        f"{root / table.name} and the folders ({classes}) give different labels: its "
        f"{some(table.label_headings)} for {odd.name} is {odd.label!r}. To use its labels, give "
        f"its path instead of the folder's. {_OR_FOLDERS}"
    )


def _completed(folders: Listing, tables: list[Table]) -> Listing:
    """Class folders with what agreeing tables add: groups, splits, and images outside them."""
    entries = {entry.name: entry for entry in folders.entries}
    classes = {entry.label: entry.label for entry in folders.entries}
    rows = [row for table in tables for row in table.entries]
    classes |= {row.label: entries[row.name].label for row in rows if row.name in entries}
    for row in rows:
        if own := entries.get(row.name):
            split = row.split if own.split is None else own.split
            columns = {**own.columns, **row.columns} if own.columns else row.columns
            entries[row.name] = Entry(*own[:3], split, own.group or row.group, columns)
        elif row.label and row.label in classes:
            entries[row.name] = row._replace(label=classes[row.label])
    folders.entries = list(entries.values())
    folders.biased = any(table.biased for table in tables)
    return folders


def joined(tables: list[Table]) -> Listing:
    entries = [entry for table in tables for entry in table.labelled]
    if all(entry.split is None for entry in entries):  # one list may name train/ and test/
        tops = [entry.name.partition("/")[0] for entry in entries]
        splits = {top: split_named(top) for top in set(tops) - {e.label for e in entries}}
        if len(set(splits.values()) - {None}) > 1:
            entries = [e._replace(split=splits.get(t)) for e, t in zip(entries, tops, strict=True)]
    skipped = [each for table in tables for each in table.skipped]
    return Listing(entries, skipped, biased=any(table.biased for table in tables))


def names_of(tables: Iterable[Table]) -> str:
    return some([table.name for table in tables])
