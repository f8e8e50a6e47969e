"""A list of images and their labels, such as a CSV."""

import posixpath
from dataclasses import dataclass, field
from pathlib import Path

from hpnet.bundle.provenance import Split
from hpnet.errors import DatasetError
from hpnet.policy.promises import class_name
from hpnet_training.datasets.lists.columns import Columns, find_columns, flag
from hpnet_training.datasets.lists.formats import label_studio, parquet
from hpnet_training.datasets.lists.formats.rows import NotAList, Sheet, read_rows
from hpnet_training.datasets.lists.locations import Locations
from hpnet_training.datasets.notes import some
from hpnet_training.datasets.samples import (
    SPLIT_NAMES,
    Cells,
    Entry,
    Files,
    Origin,
    Skipped,
)


@dataclass(kw_only=True)
class Table:
    name: str
    """Its path from the data set's root."""
    headings: list[str]
    columns: Columns
    split: Split | None
    entries: list[Entry] = field(default_factory=list)
    """Every row that has a path. Its label is empty if it has none."""
    skipped: list[Skipped] = field(default_factory=list)
    found: int = 0
    """How many of the rows' files exist."""
    biased: bool = False

    @property
    def label_headings(self) -> list[str]:
        return [self.headings[i] for i in self.columns.labels]

    @property
    def labelled(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.label]

    def unclear(self, root: Path) -> str:
        return (
            f"{root / self.name} lists images, but it is not clear which column is their label: "
            f"it has {some([repr(each) for each in self.headings if each])}. Name that one 'label'."
        ) + self._unlike_flags()

    def _unlike_flags(self) -> str:
        """What keeps the columns from being one for each class, where most are of 0 and 1."""
        cells = [(e.name, h, text) for e in self.entries for h, text in e.columns.items() if text]
        odd = [cell for cell in cells if flag(cell[2]) is None]
        if not odd or 2 * len(odd) >= len(cells):
            return ""
        name, heading, text = odd[0]
        return (
            f" If each is a class, it holds only 0 and 1, but {heading!r} is {text!r} for {name}."
        )


def read_table(locations: Locations, name: str, split: Split | None) -> Table:
    """Rows are in `split`, unless a column gives theirs."""
    path = locations.root / name
    table = _table(path, name, _sheet(locations, name), Files(locations.root), split)
    found = locations.find(name, table.entries)
    table.found = sum(file is not None for file in found)
    table.entries = [
        entry._replace(name=file or posixpath.join(posixpath.dirname(name), entry.name))
        for entry, file in zip(table.entries, found, strict=True)
    ]
    if table.columns.boxes:
        table.entries = _whole_images(path, table.entries)
    return table


def read_shard(root: Path, name: str, split: Split | None) -> Table:
    """A parquet file that holds its images."""
    return _table(root / name, name, *parquet.read_embedded(root / name, name), split)


def _sheet(locations: Locations, name: str) -> Sheet:
    path = locations.root / name
    if path.suffix.lower() == ".parquet":
        return parquet.read_list(path)
    if label_studio.is_json_export(path):
        return label_studio.by_image(locations, name, label_studio.read_json(path))
    sheet = read_rows(path)
    return label_studio.by_image(locations, name, sheet) if label_studio.is_export(sheet) else sheet


def _table(path: Path, name: str, sheet: Sheet, origin: Origin, split: Split | None) -> Table:
    headings, rows = sheet
    if not (columns := find_columns(str(path), headings, [row.cells for row in rows])):
        raise NotAList(f"No column of {path} names an image: {some(headings)}. Name it 'path'.")
    table = Table(name=name, headings=headings, columns=columns, split=split)
    read = {columns.path, *columns.labels, *columns.optional.values()}
    hidden = read - {columns.optional.get("group")}
    places = {heading: i for i, heading in enumerate(headings) if heading and i not in hidden}
    for row in rows:
        where = f"{path}, line {row.line}"
        if row.end > row.line and any({"\n", "\r"} & set(row.cells[i]) for i in read):
            raise DatasetError(
                f"{where}: a value runs on to line {row.end}. Close its quote, or take the line "
                "break out of it."
            )
        file = row.cells[columns.path].replace("\\", "/")
        label = class_name(columns.label_in(headings, row.cells, where))
        given = {column: row.cells[i] for column, i in columns.optional.items()}
        own = given.get("split", "")
        if own and own.lower() not in SPLIT_NAMES:
            raise DatasetError(
                f"{where}: the split is {own!r}. Use train, val or test, or leave it empty."
            )
        if file:
            place, others = SPLIT_NAMES.get(own.lower(), split), Cells(places, row.cells)
            table.entries.append(Entry(origin, file, label, place, given.get("group", ""), others))
        if file and label:
            table.biased |= given.get("drawn as") == "rejection"
        else:
            reason = f"line {row.line} has no {'label' if file else 'path'}"
            table.skipped.append(Skipped(file or name, reason))

    return table


def _whole_images(path: Path, objects: list[Entry]) -> list[Entry]:
    images: dict[str, Entry] = {}
    for entry in objects:
        if (first := images.setdefault(entry.name, entry)).label != entry.label:
            raise DatasetError(
                f"{path} lists boxes around objects, and {entry.name} shows both {first.label} and "
                f"{entry.label}. hpnet gives a whole image one class, and does not detect objects."
            )
    return list(images.values())
