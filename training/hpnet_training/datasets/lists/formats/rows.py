"""The header and the rows of a list of images, as people and spreadsheets save it."""

import csv
import json
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

from hpnet.errors import DatasetError
from hpnet_training.datasets.files.folders import TABLE_SUFFIXES
from hpnet_training.datasets.files.names import is_image_name
from hpnet_training.datasets.files.opening import open_text
from hpnet_training.datasets.lists.columns import names_label, names_path

_HEADER_WITHIN = 20
# Exports put an apostrophe before a cell that a spreadsheet would run as a formula.
_FORMULA_GUARD = re.compile(r"^'(?=[=+\-@])")


class NotAList(DatasetError):
    """The file is not a list of images."""


class Row(NamedTuple):
    line: int
    end: int
    """Its last line, since a quoted cell may hold line breaks."""
    cells: tuple[str, ...]


class Sheet(NamedTuple):
    headings: list[str]
    rows: list[Row]
    """Each has a cell for every heading."""


class _Header(NamedTuple):
    lines: int
    """How many lines come before the first row."""
    delimiter: str
    headings: list[str]


def read_rows(path: Path) -> Sheet:
    if not path.name.lower().endswith(TABLE_SUFFIXES):
        raise NotAList(f"{path} is not a table in plain text.")
    with open_text(path) as file:
        if path.suffix.lower() == ".jsonl":
            return sheet_of(_json_lines(path, file))
        header = _find_header(path, list(islice(file, _HEADER_WITHIN)))
        file.seek(0)
        rows = list(_rows(path, islice(file, header.lines, None), header))
    return Sheet(header.headings, rows)


def sheet_of(records: Iterable[tuple[int, Mapping[str, object]]]) -> Sheet:
    """From records and their numbers. A value that is neither text nor a number is left out."""
    headings: dict[str, None] = {}
    rows = []
    for line, record in records:
        headings |= dict.fromkeys(record)
        values = (record.get(heading) for heading in headings)
        cells = (_clean(str(v)) if isinstance(v, str | int | float) else "" for v in values)
        rows.append(Row(line, line, tuple(cells)))
    for place, row in enumerate(rows):
        if lacking := len(headings) - len(row.cells):
            rows[place] = row._replace(cells=row.cells + ("",) * lacking)
    return Sheet(list(headings), rows)


def _rows(path: Path, lines: Iterator[str], header: _Header) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True)
    width, end = len(header.headings), header.lines
    try:
        for raw in reader:
            line, end = end + 1, header.lines + reader.line_num
            cells = [*map(_clean, raw), *[""] * (width - len(raw))]
            if any(cells[width:]):
                raise DatasetError(
                    f"{path}, line {line}: there are more cells than the header's {width}. "
                    f"Put quotes around a value that holds {header.delimiter!r}."
                )
            if any(cells) and cells[:width] != header.headings:
                yield Row(line, end, tuple(cells[:width]))
    except csv.Error as error:
        raise DatasetError(f"{path}, line {end + 1}: {error}. Is a quote left open?") from None


def _find_header(path: Path, lines: list[str]) -> _Header:
    """The line that best looks like one. It also settles the delimiter."""
    delimiters = ",;\t| " if path.suffix.lower() == ".txt" else ",;\t|"
    options = [
        _Header(number, delimiter, cells)
        for number, text in enumerate(lines, 1)
        for delimiter in delimiters
        if (cells := _cells(text, delimiter))
    ]
    rows = [option for option in options if any(map(is_image_name, option.headings))]
    titles = [option for option in options if not any(map(is_image_name, option.headings))]
    paths = [option for option in titles if any(map(names_path, option.headings))]
    for option in paths:
        if any(map(names_label, option.headings)):
            return option
    if rows:
        first = min(rows, key=lambda row: (row.lines, len(row.headings) == 1))
        above = [t for t in titles if t.lines < first.lines and t.delimiter == first.delimiter]
        if above and len(above[-1].headings) >= len(first.headings):
            return above[-1]
        numbered = [f"column {number + 1}" for number in range(len(first.headings))]
        return _Header(first.lines - 1, first.delimiter, numbered)
    if paths:
        return max(paths, key=lambda option: len(option.headings))
    raise NotAList(
        f"{path} has no header that names a path and a label column. Begin it with the line "
        "'path,label'."
    )


def _cells(text: str, delimiter: str) -> list[str]:
    reader = csv.reader([text[:100_000]], delimiter=delimiter, skipinitialspace=True)
    cells = [_clean(cell) for cell in next(reader, [])]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _clean(cell: str) -> str:
    """Equal cells share one string, which saves memory."""
    return sys.intern(_FORMULA_GUARD.sub("", cell.strip("\0").strip()))


def _json_lines(path: Path, file: TextIO) -> Iterator[tuple[int, dict[str, object]]]:
    for line, text in enumerate(file, 1):
        try:
            if text.strip():
                yield line, {**json.loads(text)}
        except (json.JSONDecodeError, TypeError, RecursionError):
            raise DatasetError(f"{path}, line {line}: this is not one JSON object.") from None
