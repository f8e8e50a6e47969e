"""A CSV of paths and labels, as people and spreadsheets save it."""

import csv
import re
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

from hpnet.errors import DatasetError
from hpnet_training.datasets.opening import open_text
from hpnet_training.datasets.samples import (
    SPLIT_NAMES,
    Cells,
    Entry,
    Files,
    Listing,
    Skipped,
    class_name,
)

# For each column its headings, the preferred first, without case, spaces or punctuation.
_HEADINGS = {
    "path": ["path", "filepath", "imagepath", "filename", "file", "imagefile", "image"],
    "label": ["label", "labels", "classname", "class", "category"],
    "group": ["group", "groupid"],
    "split": ["split"],
    "drawn as": ["drawnas"],  # of a review export
}
_HEADER_WITHIN = 20
# Exports put an apostrophe before a cell that a spreadsheet would run as a formula.
_FORMULA_GUARD = re.compile(r"^'(?=[=+\-@])")


class NoHeader(DatasetError):
    """The file is not a list of images."""


class _Header(NamedTuple):
    line: int
    delimiter: str
    headings: list[str]
    columns: dict[str, int]


def read_table(path: Path) -> Listing:
    """Paths are relative to the file. One named like a split, such as test.csv, is that split."""
    listing, store = Listing(), Files(path.parent)
    for line, row, others in _rows(path):
        name = row["path"].replace("\\", "/")
        split = row.get("split", "").lower()
        if split and split not in SPLIT_NAMES:
            raise DatasetError(
                f"{path}, line {line}: the split is {row['split']!r}. Use train, val or test, or "
                "leave it empty."
            )
        if name and row["label"]:
            given = SPLIT_NAMES.get(split or path.stem.lower())
            label = class_name(row["label"])
            listing.entries.append(Entry(store, name, label, given, row.get("group", ""), others))
            listing.biased |= row.get("drawn as") == "rejection"
        else:
            reason = f"line {line} has no {'label' if name else 'path'}"
            listing.skipped.append(Skipped(name or path.name, reason))
    return listing


def lists_images(path: Path) -> bool:
    try:
        with open_text(path) as file:
            _find_header(path, file)
    except DatasetError:
        return False
    return True


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str], Cells]]:
    with open_text(path) as file:
        header = _find_header(path, file)
        reader = csv.reader(file, delimiter=header.delimiter, skipinitialspace=True)
        width, end = len(header.headings), header.line
        read = {i for column, i in header.columns.items() if column != "group"}
        rest = [i for i, heading in enumerate(header.headings) if i not in read and heading.strip()]
        places = {header.headings[i].strip(): place for place, i in enumerate(rest)}
        try:
            for raw in reader:
                line, end = end + 1, header.line + reader.line_num
                cells = [cell.strip("\0").strip() for cell in raw] + [""] * (width - len(raw))
                if not any(cells) or raw[:width] == header.headings:
                    continue
                row = {c: _FORMULA_GUARD.sub("", cells[i]) for c, i in header.columns.items()}
                if any(cells[width:]):
                    raise DatasetError(
                        f"{path}, line {line}: there are more cells than the header's {width}. "
                        f"Put quotes around a value that holds {header.delimiter!r}."
                    )
                if end > line and any("\n" in cell or "\r" in cell for cell in row.values()):
                    raise DatasetError(
                        f"{path}, line {line}: a value runs on to line {end}. Close its quote, or "
                        "take the line break out of it."
                    )
                yield line, row, Cells(places, tuple(sys.intern(cells[i]) for i in rest))
        except csv.Error as error:
            raise DatasetError(f"{path}, line {end + 1}: {error}. Is a quote left open?") from None


def _find_header(path: Path, file: TextIO) -> _Header:
    """The first line that names a path and a label column. It also settles the delimiter."""
    for line, text in enumerate(islice(file, _HEADER_WITHIN), 1):
        for delimiter in ",;\t|":
            headings = next(csv.reader([text[:100_000]], delimiter=delimiter), [])
            while headings and not headings[-1].strip():
                headings.pop()
            keys = [re.sub(r"[\W_]", "", heading.lower()) for heading in headings]
            columns = {
                column: keys.index(found[0])
                for column, names in _HEADINGS.items()
                if (found := [name for name in names if name in keys])
            }
            if "path" not in columns or "label" not in columns:
                continue
            for index in columns.values():
                if keys.count(keys[index]) > 1:
                    raise DatasetError(
                        f"{path}, line {line}: two columns are named {keys[index]!r}. Rename one."
                    )
            return _Header(line, delimiter, headings, columns)
    raise NoHeader(
        f"{path} has no header that names a path and a label column. Begin it with the line "
        "'path,label'."
    )
