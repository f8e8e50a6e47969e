"""Writing the labelled images as data sets. docs/review.md shows the layout."""

import csv
import hashlib
import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import sqlalchemy as sa

from hpnet.errors import HpnetError
from hpnet.images.formats import identify
from hpnet_service.review.store import Row, Store, read_totals
from hpnet_service.tables import images, items, labels

TABLE = "labels.csv"
AUDITS = "audits"
UNPLACED = "none-of-these"
NO_CLASS = "(none of these)"
"""An audit's label that no model has, so that calibration counts the image as an error."""

_COLUMNS = ("path", "label", "proposed", "reference", "by", "at", "item", "drawn_as")
_PLAIN = re.compile(r"[^\W_]([\w ,+-]{0,48}\w)?")
_RESERVED = re.compile(rf"(?i){AUDITS}|{UNPLACED}|con|prn|aux|nul|(com|lpt)\d")  # the rest: Windows
_FORMULA = re.compile(r"\s*[=+\-@]")
_AT_ONCE = 500


@dataclass(frozen=True)
class Exported:
    training: int
    audits: int
    unplaced: int
    """Rejected images that fit no class."""
    audits_waiting: int


def export(store: Store, out: Path) -> Exported:
    """Write every labelled image that is still stored, and only then allow it to be purged."""
    stored = sa.exists().where(images.c.digest == items.c.digest)
    query = (
        sa.select(*items.c["digest", "reference"], labels)
        .join_from(items, labels, labels.c.revision == items.c.revision)
        .where(items.c.state == "labelled", stored)
        .order_by(labels.c.revision)
    )
    with store.database.read() as connection:
        rows = connection.execute(query).all()
        audited = set(connection.scalars(sa.select(items.c.digest).where(items.c.audit)))
        waiting = read_totals(connection).audits
    if not rows:
        raise HpnetError("Nothing to export: no image that is still stored has a label.")

    parts: dict[str, list[Row]] = defaultdict(list)
    for row in {row.digest: row for row in rows}.values():  # an image's latest label
        part = AUDITS if row.digest in audited else UNPLACED if row.label is None else ""
        parts[part].append(row)
    try:
        out.mkdir(parents=True, exist_ok=True)
        if any(not child.name.startswith(".") for child in out.iterdir()):
            raise HpnetError(
                f"{out} is not empty, and may be the only copy of purged images. Export to a new "
                "folder: `hpnet train` takes --reviewed more than once."
            )
        # Written even if empty: without it, `audits` would be read as a class to train on.
        _write_table(out / TABLE, [])
        counts = [_write(store, out, part, parts[part]) for part in ("", AUDITS, UNPLACED)]
    except OSError as error:
        raise HpnetError(f"Can't write {error.filename or out}: {error.strerror}.") from None
    if sys.platform != "win32":
        os.sync()
    _mark(store, rows)
    return Exported(counts[0], counts[1], counts[2], waiting)


def folder_name(label: str) -> str:
    """The class itself where any file system takes it. The table has the true name."""
    if _PLAIN.fullmatch(label) and not _RESERVED.fullmatch(label):
        return label
    words = "-".join(re.findall(r"[^\W_]+", label))[:40] or "class"
    return f"{words}-{hashlib.sha256(label.encode()).hexdigest()[:8]}"


def _write(store: Store, out: Path, part: str, rows: Sequence[Row]) -> int:
    folder, lines = out / part, []
    for row in rows:
        with store.database.read() as connection:
            data = connection.scalar(sa.select(images.c.data).where(images.c.digest == row.digest))
        if data is None:  # deleted since
            continue
        label = "" if part == UNPLACED else row.label or NO_CLASS  # no label, no training
        inside = folder_name(label or row.proposed or "unnamed")
        path = f"{inside}/{row.digest[:32]}{identify(data).extension}"
        (folder / inside).mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)
        at = datetime.fromtimestamp(row.at, UTC).isoformat(timespec="seconds")
        about = row.proposed or "", row.reference or "", row.who, at, row.item
        lines.append((path, label, *about, "audit" if part == AUDITS else "rejection"))
    if lines:
        _write_table(folder / TABLE, lines)
    return len(lines)


def _write_table(path: Path, lines: Iterable[Sequence[str]]) -> None:
    # With a byte order mark, or Excel misreads accents. Every cell is quoted, so that it stays one
    # where a spreadsheet splits at semicolons.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerow(_COLUMNS)
        writer.writerows([f"'{c}" if _FORMULA.match(c) else c for c in line] for line in lines)


def _mark(store: Store, rows: Sequence[Row]) -> None:
    """With the revision that was read, so that a label corrected meanwhile isn't purged."""
    change = items.update().where(items.c.id == sa.bindparam("item"))
    for start in range(0, len(rows), _AT_ONCE):
        marks = [{"item": r.item, "exported": r.revision} for r in rows[start : start + _AT_ONCE]]
        with store.locked() as transaction:
            transaction.connection.execute(change, marks)
