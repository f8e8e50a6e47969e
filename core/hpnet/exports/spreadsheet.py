"""CSV files that people open in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

_FORMULA = re.compile(r"\s*[=+\-@]")


def write_csv(path: Path, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """A cell that would run as a formula gets an apostrophe before it."""
    # With a byte order mark, or Excel misreads accents. Every cell is quoted, so that it stays one
    # where a spreadsheet splits at semicolons. A file name that isn't UTF-8 has surrogates in it.
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerow(headings)
        writer.writerows([f"'{c}" if _FORMULA.match(c) else c for c in row] for row in rows)
