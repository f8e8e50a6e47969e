"""Writing the labelled images as data sets. docs/reference/review.md shows the layout."""

import os
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path

import sqlalchemy as sa

from hpnet.errors import HpnetError
from hpnet.exports.folders import folder_names
from hpnet.exports.spreadsheet import write_csv
from hpnet.images.formats.signatures import identify
from hpnet.policy.placeholders import ERASED, NO_CLASS, UNKNOWN
from hpnet_service.errors import DatabaseAway
from hpnet_service.storage.queue import STORED, Queue, Row, read_totals
from hpnet_service.storage.tables import audits, images, items, labels

TABLE = "labels.csv"
AUDITS, EARLIER, UNPLACED = "audits", "earlier-audits", "none-of-these"

_COLUMNS = ("path", "label", "proposed", "reference", "by", "at", "item", "drawn_as", "drawn_at")
_AT_ONCE = 500

_LAST_CHANGE = labels.c.revision == items.c.revision
_COPIED = (
    *items.c["digest", "reference", "state", "revision"],
    items.c.id.label("item"),
    *labels.c["label", "proposed", "who", "at"],
)
_LABELLED = (
    sa.select(*_COPIED)
    .join_from(items, labels, _LAST_CHANGE)
    .where(items.c.state == "labelled", STORED)
    .order_by(labels.c.revision)
)
_DRAWN = (
    sa.select(
        *audits.c["serial", "verdict"],
        audits.c.at.label("drawn_at"),
        *_COPIED,
        items.c.erased,
        STORED.label("stored"),
    )
    .join_from(audits, items, items.c.id == audits.c.item)
    .outerjoin(labels, _LAST_CHANGE)
    .order_by(audits.c.serial)
)


@dataclass(frozen=True, kw_only=True)
class Exported:
    training: int
    unplaced: int
    """Rejected images that fit no class."""
    audits: int
    earlier: int
    """Audits from before `since`. They are written too, since a purge will take them."""
    unknown: int
    """Those of `audits` that have no label."""
    erased: int
    """Audits that belong in the export, but whose image is gone. Each has a row, and no file."""
    held_back: int
    """The first audit that no reviewer has seen, and all that were drawn after it."""
    alarm: bool
    """Whether it is on, or was while these audits were drawn."""
    recorded: bool
    """Whether the database has noted the export, without which a purge keeps the images."""


def export(queue: Queue, out: Path, since: datetime | None = None) -> Exported:
    """Write the labelled rejections and the audits, and only then allow them to be purged.

    Audits are written in the order drawn, with a label or without, from the last purge to the
    first that no reviewer has seen. Any other choice would favour the easy ones. Those drawn
    before `since`, which is in UTC unless it says otherwise, are kept apart.
    """
    with queue.database.read() as connection:
        totals = read_totals(connection)
        labelled = connection.execute(_LABELLED).all()
        drawn = connection.execute(_DRAWN.where(audits.c.serial > totals.audits_purged)).all()
        audited = set(connection.scalars(sa.select(items.c.digest).where(items.c.audit)))
    seen = list(takewhile(lambda row: row.verdict != "waiting", drawn))
    latest = {row.digest: row for row in labelled}
    rejections = [row for row in latest.values() if row.digest not in audited]
    drawn_at = {row.digest: row.drawn_at for row in seen}
    start = since.replace(tzinfo=since.tzinfo or UTC).timestamp() if since else 0
    fair = {r.digest: latest.get(r.digest, r) for r in seen if r.stored or r.erased}
    gone = {row.digest for row in seen if row.erased and not row.stored}
    erased = {digest for digest in gone if drawn_at[digest] >= start}
    parts = {
        "": [row for row in rejections if row.label is not None],
        UNPLACED: [row for row in rejections if row.label is None],
        AUDITS: [row for row in fair.values() if drawn_at[row.digest] >= start],
        EARLIER: [row for row in fair.values() if drawn_at[row.digest] < start],
    }
    if sum(map(len, parts.values())) == len(gone):
        raise HpnetError(
            f"Nothing to export: the oldest of {len(drawn) - len(seen):,} audits has yet to be "
            "labelled or skipped, and no rejected image that is still stored has a label."
            if len(drawn) > len(seen)
            else "Nothing to export: no image that is still stored has a label."
        )
    try:
        out.mkdir(parents=True, exist_ok=True)
        if _visible(out):
            raise HpnetError(
                f"{out} is not empty, and may be the only copy of purged images. Export to a new "
                "folder: `hpnet train` takes --reviewed more than once."
            )
        with _removed_on_failure(out):
            # Written even if empty: without it, `audits` would be read as a class to train on.
            write_csv(out / TABLE, _COLUMNS, [])
            counts = {
                part: _write(queue, out, part, rows, drawn_at) for part, rows in parts.items()
            }
    except OSError as error:
        raise HpnetError(f"Can't write {error.filename or out}: {error.strerror}.") from None
    if sys.platform != "win32":
        os.sync()
    try:
        with queue.database.reserve_released():
            queue.database.checkpoint()
            _mark(queue, labelled, seen[-1].serial if seen else totals.audits_purged)
    except DatabaseAway:
        recorded = False
    else:
        recorded = True
    return Exported(
        training=counts[""],
        unplaced=counts[UNPLACED],
        audits=counts[AUDITS],
        earlier=counts[EARLIER],
        unknown=sum(r.state != "labelled" and r.digest not in erased for r in parts[AUDITS]),
        erased=len(erased),
        held_back=len(drawn) - len(seen),
        alarm=totals.alarm_since is not None or totals.alarm_after > totals.audits_purged,
        recorded=recorded,
    )


@contextmanager
def _removed_on_failure(out: Path) -> Iterator[None]:
    """Half an export would pass for a data set, and keep the disk that it filled full."""
    try:
        yield
    except BaseException:
        for child in _visible(out):
            if child.is_dir():
                shutil.rmtree(child)
            else:
                child.unlink()
        raise


def _visible(folder: Path) -> list[Path]:
    return [child for child in folder.iterdir() if not child.name.startswith(".")]


def _label(row: Row, part: str) -> str:
    if part == UNPLACED:  # no label, no training
        return ""
    return str(row.label or (NO_CLASS if row.state == "labelled" else UNKNOWN))


def _write(
    queue: Queue, out: Path, part: str, rows: Sequence[Row], drawn_at: Mapping[str, float]
) -> int:
    folder, lines, written = out / part, [], 0
    shown = [_label(row, part) or row.proposed or "unnamed" for row in rows]
    names = folder_names(shown, (AUDITS, EARLIER, UNPLACED))
    for row, name in zip(rows, shown, strict=True):
        with queue.database.read() as connection:
            data = connection.scalar(sa.select(images.c.data).where(images.c.digest == row.digest))
        if data is not None:
            path = f"{names[name]}/{row.digest[:32]}{identify(data).extension}"
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(data)
            written += 1
        elif part == AUDITS:  # `hpnet calibrate` counts the row as an error
            path = f"{ERASED}/{row.digest[:32]}"
        else:
            continue
        about = row.proposed or "", row.reference or "", row.who or "", _time(row.at), row.item
        drawn_as = "audit" if part in (AUDITS, EARLIER) else "rejection"
        lines.append((path, _label(row, part), *about, drawn_as, _time(drawn_at.get(row.digest))))
    if lines:
        folder.mkdir(exist_ok=True)
        write_csv(folder / TABLE, _COLUMNS, lines)
    return written


def _time(at: float | None) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="seconds") if at else ""


def _mark(queue: Queue, rows: Sequence[Row], last_audit: int) -> None:
    """With the revision that was read, so that a label corrected meanwhile isn't purged."""
    change = items.update().where(items.c.id == sa.bindparam("item"))
    for start in range(0, len(rows), _AT_ONCE):
        marks = [{"item": r.item, "exported": r.revision} for r in rows[start : start + _AT_ONCE]]
        with queue.locked() as transaction:
            transaction.connection.execute(change, marks)
        queue.database.checkpoint()
    with queue.locked() as transaction:
        transaction.totals.audits_exported = last_audit
