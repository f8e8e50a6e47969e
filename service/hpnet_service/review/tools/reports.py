"""Bringing the queue in line with what a tool reports.

A report gives a state and not a step, so a tool needs no memory of what it has sent. The tool may
change a label for as long as nobody else has. Its people are recorded as `TOOL/PERSON`, which no
reviewer can be named.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from hpnet.policy.promises import class_name
from hpnet_service.audits import verdicts
from hpnet_service.review import labels, leases
from hpnet_service.review.documents import Choice
from hpnet_service.review.tools.documents import Given, Report, Standing, one_line
from hpnet_service.storage import tables
from hpnet_service.storage.queue import STORED, Priority, Queue, Row, Transaction
from hpnet_service.storage.tables import audits, items, skips

_ITEMS = (
    sa.select(
        items,
        *tables.labels.c["label", "proposed"],
        STORED.label("stored"),
        sa.exists()
        .where(audits.c.item == items.c.id, audits.c.verdict == "waiting")
        .label("unseen"),
    )
    .outerjoin(tables.labels, tables.labels.c.revision == items.c.revision)
    .where(items.c.id.in_(sa.bindparam("keys", expanding=True)), items.c.holder.is_not(None))
    .with_for_update(of=items)
)


def is_person_of(tool: str) -> sa.ColumnElement[bool]:
    return sa.func.substr(skips.c.who, 1, len(tool) + 1) == f"{tool}/"


def oldest_held(queue: Queue, now: float) -> float:
    """A leased image doesn't expire, so a tool must not hold one that is due to."""
    hours = queue.settings.review_max_age_hours
    return now - 3600 * hours if hours else 0


def settle(queue: Queue, tool: str, reports: Sequence[Report]) -> tuple[list[Standing], int]:
    """Where each image stands afterwards, and how many labels were new."""
    keys, standings = [report.id for report in reports], list[Standing]()
    theirs = sa.select(skips.c.item, skips.c.who).where(skips.c.item.in_(keys), is_person_of(tool))
    with queue.locked() as transaction:
        connection, changes = transaction.connection, _Changes(queue, transaction, tool)
        rows, skipped = dict[str, Row](), defaultdict[str, set[str]](set)
        for report in reports:
            if not rows or keys.count(report.id) > 1:  # an earlier report may have changed it
                rows = {row.id: row for row in connection.execute(_ITEMS, {"keys": keys})}
                skipped.clear()
                for key, who in connection.execute(theirs):
                    skipped[key].add(who)
            item = rows.get(report.id)
            standings.append(changes.apply(item, report, skipped[item.id]) if item else "unknown")
    return standings, changes.new_labels


@dataclass
class _Changes:
    queue: Queue
    transaction: Transaction
    tool: str
    new_labels: int = 0

    def apply(self, item: Row, report: Report, skipped: set[str]) -> Standing:
        ours = leases.is_theirs(item, self.tool, report.lease)
        free = ours or item.leased_until < self.transaction.now
        if item.state == "deleted" or (item.state == "labelled" and not ours):
            return "closed" if item.stored else "erased"
        if report.given and (free or item.holder == self.tool):
            self._label(item, report.lease, report.given)
            return "labelled" if item.stored else "erased"
        if not item.stored:
            return "erased"
        if item.state not in ("queued", "labelled"):
            return "closed"
        if not free:
            return "busy"
        if item.state == "labelled":
            if report.partial:  # a team has raised the number of votes that it asks for
                return "labelled"
            labels.record(self.transaction, item, "queued", self.tool)
            item = self.transaction.connection.execute(_ITEMS, {"keys": [item.id]}).one()
        self._skips(item, skipped, {f"{self.tool}/{person}" for person in report.skipped_by})
        return "skipped" if report.skipped_by else self._hold(item, report.lease, ours)

    def _label(self, item: Row, lease: str, given: Given) -> None:
        choice: Choice = given
        if given.label is not None and given.label != item.label:
            classes = labels.classes_of(self.transaction.connection, item.class_list)
            choice = _among(classes, given.label)
        if (item.state, item.label, item.proposed) != ("labelled", choice.label, choice.proposed):
            labels.record(self.transaction, item, "labelled", f"{self.tool}/{given.by}", choice)
            self.transaction.change(item.id, lease=lease, holder=self.tool)
            self.new_labels += 1

    def _skips(self, item: Row, recorded: set[str], reported: set[str]) -> None:
        for who in recorded - reported:
            leases.take_back_skip(self.transaction, item, who)
        if recorded and not reported:
            self.transaction.change(item.id, place=Priority.of(item.audit).place(item.ticket))
        for who in reported - recorded:
            leases.note_skip(self.transaction, item, who)
        if reported and reported == recorded and item.unseen:  # drawn again since
            verdicts.leave(self.transaction, item.id, "skipped")

    def _hold(self, item: Row, lease: str, ours: bool) -> Standing:
        now = self.transaction.now
        if item.queued_at < oldest_held(self.queue, now):
            self.transaction.change(item.id, leased_until=0)
            return "closed"
        if not ours or item.leased_until - now < self.queue.settings.review_lease_seconds / 2:
            leases.hold(self.queue, self.transaction, item.id, self.tool, lease)
        return "held"


def _among(classes: list[str], label: str) -> Choice:
    if found := {class_name(name): name for name in classes}.get(class_name(label)):
        return Choice(label=found)
    return Choice(none_of_these=True, proposed=one_line(label))
