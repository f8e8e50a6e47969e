"""Telling what kind of data set a path holds, and whether its folders or a list give the labels."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from hpnet.errors import DatasetError
from hpnet_training.datasets.files.folders import TABLE_SUFFIXES, children
from hpnet_training.datasets.files.idx import IMAGES_FILE, read_idx
from hpnet_training.datasets.files.layouts import read_folders, wrappers
from hpnet_training.datasets.files.names import key, split_named
from hpnet_training.datasets.files.opening import opening
from hpnet_training.datasets.lists.candidates import Lists, find_lists, is_legend, names_classes
from hpnet_training.datasets.lists.columns import may_be_labels
from hpnet_training.datasets.lists.locations import Locations
from hpnet_training.datasets.lists.rows import NotAList
from hpnet_training.datasets.lists.table import Table, read_table
from hpnet_training.datasets.notes import FORMS, count, some
from hpnet_training.datasets.samples import Entry, Listing

_OR_FOLDERS = "If the folders are the classes, move that file out of the data set."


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
        if path.suffix.lower() in TABLE_SUFFIXES:
            table = read_table(Locations(path.parent), path.name, split_named(path.stem))
            if not table.columns.labels:
                raise DatasetError(table.unclear(path.parent))
            return _joined([table])
    raise DatasetError(f"{path} is not a data set. {FORMS} Unpack an archive first.")


def fair_listing(path: Path, known: Collection[str] = ()) -> Listing:
    if (listing := list_images(path, known)).biased:
        raise DatasetError(
            f"{path} lists images that a server rejected. They are no fair sample of its traffic, "
            "so figures from them would mislead. Train on them with --reviewed, and calibrate or "
            "evaluate on the export's audits folder."
        )
    return listing


def _read_folder(root: Path, known: Collection[str]) -> Listing:
    if idx := [Path(c) for c in children(root) if c.is_file() and IMAGES_FILE.fullmatch(c.name)]:
        return read_idx(idx)
    locations = Locations(root)
    if table := _labels_csv(locations, known):
        listing, used = _joined([table]), [table]
    else:
        listing, used = _folders_or_lists(locations, known)
    listed = {entry.name for entry in listing.entries}
    if rest := [path for path in locations.tree.paths() if path not in listed]:
        why = f"with no label in {_names(used)}" if used else "outside any class folder"
        listing.notes.append(f"Passed over {count(len(rest), 'file')} {why}: {some(rest)}.")
    return listing


def _labels_csv(locations: Locations, known: Collection[str]) -> Table | None:
    """It outranks all else. A review export has one, with class names that no folder can have."""
    for folder in wrappers(locations.tree, known):
        for name in folder.lists:
            if name.lower() == "labels.csv":
                with suppress(NotAList):
                    table = read_table(locations, folder.place + name, None)
                    if table.columns.labels and table.columns.headed and not is_legend(table):
                        return table
    return None


def _folders_or_lists(locations: Locations, known: Collection[str]) -> tuple[Listing, list[Table]]:
    """The images, and the tables whose labels they have."""
    root, lists = locations.root, find_lists(locations)
    try:
        folders = read_folders(root, locations.tree, known)
    except DatasetError:  # a list may point into folders of any layout
        if tables := _without_classes(root, lists):
            return _joined(tables), tables
        raise
    labels = {entry.name: entry.label for entry in folders.entries}
    classes = set(labels.values())
    if len(classes) < 2 and (tables := _without_classes(root, lists)):
        return _joined(tables), tables

    if against := [table for table in lists.tables if _contradicts(table, labels)]:
        tables = [table for table in lists.labelling(root) if table.columns.headed]
        if not any(table in against for table in tables) or _also_classes(tables, labels):
            raise DatasetError(_two_readings(root, against[0], labels))
        listing = _joined(tables)
        listing.notes.append(f"The labels are those in {_names(tables)}, not the folders' names.")
        return listing, tables
    unread = [name for name in lists.unread if not names_classes(root / name, classes)]
    _check_none_lost(root, unread, lists.astray)
    return _completed(folders, lists.tables), []


def _without_classes(root: Path, lists: Lists) -> list[Table]:
    """The tables that label the images, where no folders do."""
    if tables := lists.labelling(root):
        return tables
    if unclear := [table for table in lists.tables if len(table.headings) > 1]:
        raise DatasetError(unclear[0].unclear(root))
    _check_none_lost(root, lists.unread, lists.astray)
    return []


def _check_none_lost(root: Path, unread: list[str], astray: list[Table]) -> None:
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


def _joined(tables: list[Table]) -> Listing:
    entries = [entry for table in tables for entry in table.labelled]
    if all(entry.split is None for entry in entries):  # one list may name train/ and test/
        tops = [entry.name.partition("/")[0] for entry in entries]
        splits = {top: split_named(top) for top in set(tops) - {e.label for e in entries}}
        if len(set(splits.values()) - {None}) > 1:
            entries = [e._replace(split=splits.get(t)) for e, t in zip(entries, tops, strict=True)]
    skipped = [each for table in tables for each in table.skipped]
    return Listing(entries, skipped, biased=any(table.biased for table in tables))


def _names(tables: Iterable[Table]) -> str:
    return some([table.name for table in tables])
