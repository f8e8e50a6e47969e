"""From the labels of audited images to the live error and the alarm.

An audit's verdict is `waiting`, then `right` or `wrong`. Once `skipped` it waits for someone else,
and it is `unknown` when no label can be expected. The images that go without a label are the hard
ones, so an unknown audit counts as wrong.
"""

import logging
import time
from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa
from pydantic import BaseModel, Field

from hpnet.policy.promises import Promise
from hpnet_service.audits import alarm, promises
from hpnet_service.audits.pace import DAY
from hpnet_service.models.active import ActiveModel
from hpnet_service.settings import Settings
from hpnet_service.storage.queue import Queue, Totals, Transaction
from hpnet_service.storage.tables import audits, items, skips

PATIENCE_SECONDS = DAY
"""After this, a skipped audit is unknown, and one that still waits has stalled."""

_ROOM = 0.1
"""Beyond the caps, and as a share of them, so that rejections never crowd audits out."""
_LEAST_ROOM = 100
_ACCEPTED = audits.c.answer.is_not(None)
_ERRORS = ("wrong", "unknown")

log = logging.getLogger(__name__)


class AuditedError(BaseModel):
    """Among the images that the served policy accepted, up to the first that still waits."""

    rate: float = Field(description="The chance that a request is audited, at present.")
    labelled: int = Field(description="The audits that have a label and are counted.")
    wrong: int = Field(description="Of those, the wrong answers.")
    skipped: int = Field(description="Skipped, expired or deleted, and without a label.")
    waiting: int = Field(description="The first that waits, and all drawn after it.")
    held_back: int = Field(description="Of `waiting`, those that have a label already.")
    oldest_waiting_seconds: float | None = Field(description="Under any policy.")
    stalled: bool = Field(
        description="An audit has waited a day, those without a label could hide a broken "
        "promise, or there is no room for more."
    )
    error: float | None = Field(description="The skipped count as wrong.")
    lower: float = Field(description="The low end of the error's 95% interval.")
    upper: float = Field(description="Its high end.")
    error_bound: float | None = Field(description="What the policy promises.")


@dataclass(frozen=True)
class Tally:
    """Of the images that one policy accepted, unless a field says otherwise."""

    right: int
    wrong: int
    unlabelled: int
    waiting: int
    held_back: int
    oldest: float | None
    """When the oldest audit of any policy that still waits was drawn."""
    skips_decide: bool
    """The alarm would fire if the audits that were skipped or lost were wrong, and misses."""
    broken: list[Promise]
    """Of any policy, while the alarm is on."""

    def status(self, active: ActiveModel, chance: float, full: bool) -> AuditedError:
        counted = self.right + self.wrong + self.unlabelled
        lower, upper = alarm.interval(self.wrong, self.unlabelled, counted)
        waited = None if self.oldest is None else max(0, time.time() - self.oldest)
        return AuditedError(
            rate=chance,
            labelled=self.right + self.wrong,
            wrong=self.wrong,
            skipped=self.unlabelled,
            waiting=self.waiting,
            held_back=self.held_back,
            oldest_waiting_seconds=waited,
            stalled=full or self.skips_decide or (waited or 0) > PATIENCE_SECONDS,
            error=(self.wrong + self.unlabelled) / counted if counted else None,
            lower=lower,
            upper=upper,
            error_bound=active.policy.error_bound,
        )


def judge(transaction: Transaction, item: str, label: str | None) -> None:
    """Give every audit of an item its verdict. "None of these" matches no answer."""
    _set(
        transaction,
        audits.c.item == item,
        sa.case((audits.c.answer == label, "right"), else_="wrong"),
    )


def leave(
    transaction: Transaction, item: str, verdict: Literal["waiting", "skipped", "unknown"]
) -> None:
    """The item has no label."""
    _set(transaction, audits.c.item == item, verdict)


def give_up(queue: Queue) -> None:
    """On the skipped audits that nobody else has labelled in time."""
    old = sa.select(skips.c.item).where(skips.c.at < time.time() - PATIENCE_SECONDS)
    overdue = audits.c.item.in_(old) & (audits.c.verdict == "skipped")
    with queue.database.read() as connection:
        found = connection.scalar(sa.select(sa.exists().where(overdue)))
    if found:
        with queue.locked() as transaction:
            _set(transaction, overdue, "unknown")


def full(totals: Totals, settings: Settings) -> bool:
    """Whether no audit is taken. That holds for all images alike, whatever room each would need."""
    return (
        totals.audits >= max(_LEAST_ROOM, _ROOM * settings.review_max_items)
        or totals.audit_bytes >= _ROOM * settings.review_max_bytes
    )


def sampled_since(connection: sa.Connection, since: float) -> int:
    """Draws from the queue of a server with no model have version 0, and make no extra work."""
    query = sa.select(sa.func.count()).where(audits.c.at >= since, audits.c.policy_version > 0)
    return connection.execute(query).scalar_one()


def tally(queue: Queue, totals: Totals, policy_version: int) -> Tally:
    """In the order sampled, up to the first that nobody has seen, so easy ones can't get ahead."""
    ours = _ACCEPTED & (audits.c.policy_version == policy_version)
    first_waiting = sa.select(sa.func.min(audits.c.serial)).where(
        ours, audits.c.verdict == "waiting"
    )
    behind = audits.c.serial >= first_waiting.correlate(None).scalar_subquery()
    verdicts = sa.select(sa.case((behind, "waiting"), else_=audits.c.verdict).label("verdict"))
    counted = verdicts.where(ours).subquery()
    given = sa.select(sa.func.count()).where(ours, behind, audits.c.verdict.in_(["right", "wrong"]))
    undecided = sa.select(audits.c.verdict, sa.func.min(audits.c.at)).group_by(audits.c.verdict)
    with queue.database.read() as connection:
        rows = connection.execute(sa.select(counted, sa.func.count()).group_by(counted.c.verdict))
        counts = {row[0]: row[1] for row in rows}
        held_back = connection.execute(given).scalar_one()
        rows = connection.execute(undecided.where(audits.c.verdict.in_(["waiting", "skipped"])))
        oldest = {row[0]: row[1] for row in rows}
        # No label will come for these, so they stall the audits only while they are news.
        lost = (audits.c.verdict == "unknown") & (audits.c.at > time.time() - PATIENCE_SECONDS)
        lately_lost = not totals.alarm_since and connection.scalar(
            sa.select(sa.exists().where(lost))
        )
    in_doubt = "skipped" in oldest or lately_lost
    return Tally(
        right=counts.get("right", 0),
        wrong=counts.get("wrong", 0),
        unlabelled=counts.get("skipped", 0) + counts.get("unknown", 0),
        waiting=counts.get("waiting", 0),
        held_back=held_back,
        oldest=min(oldest.values(), default=None),
        skips_decide=bool(in_doubt and broken(queue, totals, (*_ERRORS, "skipped"))),
        broken=broken(queue, totals) if totals.alarm_since else [],
    )


def watch(queue: Queue, seen: Totals) -> Totals:
    """Run the alarm's test if a verdict has changed since any replica last did."""
    if seen.verdicts == seen.verdicts_tested or seen.alarm_since:
        return seen
    contradicted = broken(queue, seen)
    with queue.locked() as transaction:
        totals = transaction.totals
        if totals.alarm_after == seen.alarm_after and not totals.alarm_since:
            totals.verdicts_tested = seen.verdicts
            if contradicted:
                totals.alarm_since, totals.draws_after = transaction.now, _last(transaction)
                # What has waited since before the first model is no sample of the changed traffic.
                waiting = items.c.place.is_not(None) & (items.c.reason == "untrained")
                transaction.connection.execute(items.update().where(waiting).values(reason=None))
                log.error(
                    "Audits contradict the promise that %s. Those that expired or that nobody "
                    "could label count as wrong answers.",
                    ", and that ".join(map(str, contradicted)),
                )
        return totals


def acknowledge(queue: Queue, who: str) -> None:
    """Turn the alarm off. Its next test reads only what is sampled from now on."""
    with queue.locked() as transaction:
        if (totals := transaction.totals).alarm_since:
            totals.alarm_since, totals.alarm_after = None, _last(transaction)
            totals.acknowledged_by, totals.acknowledged_at = who, transaction.now
            totals.verdicts += 1  # every replica's tally is out of date
            log.info("The alarm was acknowledged.", extra={"facts": {"who": who}})


def broken(queue: Queue, totals: Totals, errors: tuple[str, ...] = _ERRORS) -> list[Promise]:
    with queue.database.read() as connection:
        return promises.broken(connection, totals.alarm_after, errors)


def _last(transaction: Transaction) -> int:
    return transaction.connection.scalar(sa.select(sa.func.max(audits.c.serial))) or 0


def _set(transaction: Transaction, which: sa.ColumnElement[bool], verdict: object) -> None:
    transaction.connection.execute(audits.update().where(which).values(verdict=verdict))
    transaction.totals.verdicts += 1
