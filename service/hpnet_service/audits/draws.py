"""Audits as the learner's fair sample: how many it wants, what each is for, and their labels."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

import sqlalchemy as sa

from hpnet.policy.intent import Intent
from hpnet.policy.placeholders import NO_CLASS, UNKNOWN
from hpnet.policy.promises import class_name
from hpnet.policy.resolving import Policy
from hpnet_service.audits.pace import WEEK
from hpnet_service.storage import tables
from hpnet_service.storage.database import Database
from hpnet_service.storage.queue import STORED, Priority, Row, Transaction, read_totals
from hpnet_service.storage.tables import audits, items, learner

CALIBRATING_EARLY, CALIBRATING_LATE = 0.8, 0.45
"""The share of draws that certify, and are never learnt. The others validate and train."""
_EARLY_ERRORS = 12
"""The draws that hold so many errors at the target can certify an easy task's first model.

So those mostly calibrate. If they aren't enough, it is a better model that is lacking.
"""
_MOST_DRAWN = 0.5
_ERRORS_WANTED = 4
_URGENCY = 2.5
"""Under an alarm the model answers with no promise, which is worse than not answering."""
_LEAST_TO_GAIN = 0.05
"""A few validation images may all be accepted, and a young model needs watching."""

_GONE = (~STORED).label("gone")


class Labelled(NamedTuple):
    digest: str
    label: str | None
    proposed: str | None = None
    calibrates: bool = False

    def among(self, classes: Sequence[str]) -> str:
        """Its label, for a model of these classes."""
        proposed = class_name(self.proposed or "")
        return self.label or (proposed if proposed in classes else NO_CLASS)


@dataclass(frozen=True)
class Labels:
    after: int
    drawn: list[Labelled]
    """In the order drawn, with a label or without, up to the first that nobody has seen."""
    others: list[Labelled]
    """Rejections, and draws from before the last alarm. They are unlike today's traffic."""
    erased: list[Labelled]
    """The draws that would have calibrated, and whose bytes an admin erased."""


def learning() -> sa.ColumnElement[bool]:
    """Whether a learner has run of late. That covers one that runs only now and then."""
    return sa.exists().where(learner.c.until > time.time() - WEEK)


def calibrates(digest: str, earlier: int, intent: Intent) -> bool:
    """By how many draws came earlier, and by a hash, which is as blind as a coin."""
    early = any(earlier * promise.rate < _EARLY_ERRORS for promise in intent.promises)
    return int(digest[-8:], 16) < (CALIBRATING_EARLY if early else CALIBRATING_LATE) * 16**8


def rate_wanted(connection: sa.Connection, policy: Policy) -> float:
    """More draws are worth most while they are few, and people still have much to do."""
    if not (policy.certified and connection.scalar(sa.select(learning()))):
        return 0
    totals = read_totals(connection)
    recent = sa.select(sa.func.count()).where(audits.c.serial > totals.draws_after)
    wanted = _ERRORS_WANTED / min(promise.rate for promise in policy.promises)
    to_gain = _URGENCY if totals.alarm_since else max(policy.expected_reject_rate, _LEAST_TO_GAIN)
    return min(_MOST_DRAWN, to_gain * wanted / (connection.execute(recent).scalar_one() + 1))


def enrol(transaction: Transaction, item: Row) -> None:
    """Make a draw of an image that was queued with no model, before its first reviewer sees it.

    Those wait in random order, so these draws stand for them all, however they were sent.
    """
    if item.audit or item.state != "queued":  # since it was claimed
        return
    transaction.totals.count("queued", False, item.size, -1)
    transaction.totals.count("queued", True, item.size, 1)
    transaction.change(item.id, audit=True, place=Priority.AUDIT.place(item.ticket))
    draw = {"item": item.id, "at": transaction.now, "verdict": "waiting", "policy_version": 0}
    transaction.connection.execute(audits.insert(), draw | {"error_bound": 1})
    transaction.totals.verdicts += 1


def labels(database: Database, after: int, intent: Intent, afresh: bool = False) -> Labels:
    """Of the images that no purge has taken. Only people's labels count, and an image's latest.

    `afresh` leaves out the other images that were labelled before the draws began.
    """
    given = (
        sa.select(items.c.digest, *tables.labels.c["label", "proposed", "at"], _GONE)
        .join_from(items, tables.labels, tables.labels.c.revision == items.c.revision)
        .where(items.c.state == "labelled", STORED | items.c.erased)
        .order_by(items.c.revision)
    )
    recent = (
        sa.select(items.c.digest, audits.c.verdict, _GONE)
        .join_from(audits, items, items.c.id == audits.c.item)
        .where(audits.c.serial > after, STORED | items.c.erased)
        .order_by(audits.c.serial)
    )
    with database.read() as connection:
        drawn = connection.execute(recent).all()
        rows = connection.execute(given).all()
        start = connection.scalar(
            sa.select(sa.func.min(audits.c.at)).where(audits.c.serial > after)
        )
    latest = {row.digest: Labelled(row.digest, row.label, row.proposed) for row in rows}
    seen = dict.fromkeys(row.digest for row in takewhile(lambda r: r.verdict != "waiting", drawn))
    fair = [
        latest.get(digest, Labelled(digest, UNKNOWN))._replace(
            calibrates=calibrates(digest, earlier, intent)
        )
        for earlier, digest in enumerate(seen)
    ]
    barred = {row.digest for row in drawn}
    barred |= {row.digest for row in rows if afresh and row.at < (start or math.inf)}
    gone = {row.digest for row in (*drawn, *rows) if row.gone}
    barred |= gone
    return Labels(
        after,
        drawn=[each for each in fair if each.digest not in gone],
        others=[each for each in latest.values() if each.digest not in barred],
        erased=[each for each in fair if each.digest in gone and each.calibrates],
    )
