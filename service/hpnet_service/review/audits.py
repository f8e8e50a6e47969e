"""From the labels of audited images to the live error and the alarm.

Audits count in the order sampled, up to the first that still waits. Otherwise the images that are
quick to label, which the model also finds easy, would be counted first.
"""

import logging
from itertools import takewhile
from typing import Literal

import numpy as np
import sqlalchemy as sa

from hpnet.wire import ItemState
from hpnet_service.review import alarm
from hpnet_service.review.documents import AuditedError
from hpnet_service.review.store import Store, Totals, Transaction
from hpnet_service.serving import Serving
from hpnet_service.tables import audits

_ACCEPTED = audits.c.answer.is_not(None)

log = logging.getLogger(__name__)


def judge(
    transaction: Transaction, item: str, state: ItemState | Literal["skipped"], label: str | None
) -> None:
    """Give every audit of an item its verdict. "None of these" matches no answer."""
    verdict: object = "waiting" if state == "queued" else "unknown"
    if state == "labelled":
        verdict = sa.case((audits.c.answer == label, "right"), else_="wrong")
    transaction.connection.execute(
        audits.update().where(audits.c.item == item).values(verdict=verdict)
    )
    transaction.totals.verdicts += 1


def sampled_since(transaction: Transaction, since: float) -> int:
    query = sa.select(sa.func.count()).where(audits.c.at >= since)
    return transaction.connection.execute(query).scalar_one()


def measure(store: Store, serving: Serving) -> AuditedError:
    ours = _ACCEPTED & (audits.c.policy_version == serving.version)
    first_waiting = sa.select(sa.func.min(audits.c.serial)).where(
        ours, audits.c.verdict == "waiting"
    )
    behind = audits.c.serial >= first_waiting.correlate(None).scalar_subquery()
    verdicts = sa.select(sa.case((behind, "waiting"), else_=audits.c.verdict).label("verdict"))
    counted = verdicts.where(ours).subquery()
    with store.database.read() as connection:
        rows = connection.execute(sa.select(counted, sa.func.count()).group_by(counted.c.verdict))
        counts = {row[0]: row[1] for row in rows}
    wrong, unknown = counts.get("wrong", 0), counts.get("unknown", 0)
    labelled = counts.get("right", 0) + wrong
    lower, upper = alarm.interval(wrong, unknown, labelled + unknown)
    return AuditedError(
        rate=store.settings.audit_rate if store.settings.review else 0,
        labelled=labelled,
        wrong=wrong,
        skipped=unknown,
        waiting=counts.get("waiting", 0),
        error=wrong / labelled if labelled else None,
        lower=lower,
        upper=upper,
        error_bound=serving.policy.error_bound,
    )


def watch(store: Store, seen: Totals) -> Totals:
    """Run the alarm's test if a verdict has changed since any replica last did."""
    if seen.verdicts == seen.verdicts_tested or seen.alarm_since:
        return seen
    query = sa.select(audits.c.verdict, audits.c.error_bound).order_by(audits.c.serial)
    with store.database.read() as connection:
        rows = connection.execute(query.where(_ACCEPTED, audits.c.serial > seen.alarm_after)).all()
    settled = list(takewhile(lambda row: row[0] != "waiting", rows))
    wrong = np.array([verdict == "wrong" for verdict, _ in settled], bool)
    broken = alarm.fires_at(wrong, np.array([bound for _, bound in settled], float))
    with store.locked() as transaction:
        totals = transaction.totals
        if totals.alarm_after == seen.alarm_after and not totals.alarm_since:
            totals.verdicts_tested = seen.verdicts
            if broken:
                totals.alarm_since = transaction.now
                log.error("Audits show more errors among accepted images than were promised.")
        return totals


def acknowledge(store: Store, who: str) -> None:
    """Turn the alarm off. Its next test reads only what is sampled from now on."""
    with store.locked() as transaction:
        if (totals := transaction.totals).alarm_since:
            last = transaction.connection.execute(sa.select(sa.func.max(audits.c.serial)))
            totals.alarm_since, totals.alarm_after = None, last.scalar_one()
            totals.acknowledged_by, totals.acknowledged_at = who, transaction.now
            log.info("The alarm was acknowledged.", extra={"facts": {"who": who}})
