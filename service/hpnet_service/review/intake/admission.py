"""Storing a group of rejected and audited images in one transaction, as far as there is room."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Literal

import sqlalchemy as sa

from hpnet_service.audits import verdicts
from hpnet_service.audits.pace import DAY, Draw
from hpnet_service.review import labels
from hpnet_service.review.erasure import erasing
from hpnet_service.review.erasure.recent import Recent
from hpnet_service.review.intake.arrivals import Admitted, Arrival
from hpnet_service.storage import tables
from hpnet_service.storage.database import Database
from hpnet_service.storage.queue import SYSTEM, Priority, Queue, Transaction
from hpnet_service.storage.tables import items

REPEATS_A_DAY = 10_000
"""Each request that sends a known image takes a row, and a stuck camera never stops."""

_COUNT_REPEATS = items.update().where(items.c.id == sa.bindparam("item"))
_KNOWN = sa.select(*items.c["id", "state", "audit", "repeats", "repeats_day"]).where(
    items.c.id.in_(sa.bindparam("keys", expanding=True))
)


def admit(queue: Queue, arrivals: Sequence[Arrival]) -> list[Admitted]:
    digests = [arrival.upload.digest() for arrival in arrivals]
    keys = [
        hashlib.sha256((labels.class_list_id(a.classes) + digest).encode()).hexdigest()[:32]
        for a, digest in zip(arrivals, digests, strict=True)
    ]
    queue.database.check_room()
    with queue.locked() as transaction:
        arrivals, erased = _as_erased(transaction, arrivals, digests)
        rows = transaction.connection.execute(_KNOWN, {"keys": keys}).all()
        today = int(transaction.now // DAY)
        repeats = Counter({row.id: row.repeats for row in rows if row.repeats_day == today})
        known = {row.id: (row.state, row.audit) for row in rows}
        group = _Group(queue, transaction, known, repeats.copy(), erased)
        if any(arrival.drawn for arrival in arrivals):
            group.audits_today = verdicts.sampled_since(transaction.connection, today * DAY)
        admitted = [group.add(*each) for each in zip(arrivals, digests, keys, strict=True)]
        group.flush()
        if erased:
            erasing.erase_images(transaction, erased, SYSTEM)
        if repeated := group.repeats - repeats:
            counts = [
                {"item": k, "repeats": group.repeats[k], "repeats_day": today} for k in repeated
            ]
            transaction.connection.execute(_COUNT_REPEATS, counts)
        for names in {arrival.classes for arrival in arrivals}:
            labels.keep_classes(transaction, names)
    if not all(each.refused for each in admitted):
        queue.database.health.writable()
    return admitted


def _as_erased(
    transaction: Transaction, arrivals: Sequence[Arrival], digests: list[str]
) -> tuple[list[Arrival], set[str]]:
    """The arrivals without the references that were erased on their way, and the erased images.

    Those are admitted like any other and then erased, so that no audit can be made to vanish.
    """
    recent = Recent.read(transaction, min((each.at for each in arrivals), default=transaction.now))
    kept, erased = [], set()
    for each, digest in zip(arrivals, digests, strict=True):
        named = recent.reference(each.answer.reference, each.application, each.at)
        if named or recent.image(digest, each.at):
            erased.add(digest)
        unnamed = named and each.answer.model_copy(update={"reference": None})
        kept.append(replace(each, answer=unnamed) if unnamed else each)
    return kept, erased


@lru_cache(16)  # building a statement takes longer than running it
def _insert(database: Database, table: sa.Table) -> sa.Insert:
    insert = database.insert(table)
    # An image may be there already, under another class list.
    return insert.on_conflict_do_nothing() if table is tables.images else insert


@dataclass
class _Group:
    """New rows are gathered, so that a group takes a statement for each table, not each image."""

    queue: Queue
    transaction: Transaction
    known: dict[str, tuple[str, bool]]
    """Each item's state, and whether it is an audit."""
    repeats: Counter[str]
    """How often each was sent again today."""
    erased: set[str]
    """The digests of those whose bytes must not reach the disk."""
    audits_today: int = 0
    rows: dict[sa.Table, list[dict[str, Any]]] = field(default_factory=lambda: defaultdict(list))

    def add(self, arrival: Arrival, digest: str, key: str) -> Admitted:
        state, was_audit = self.known.get(key, (None, False))
        needs_room = state not in ("queued", "labelled")
        missed = self._why_no_audit(arrival.drawn) if arrival.drawn else None
        audit = arrival.drawn is not None and not missed
        # An audit is stored however often its image came: the sample is of requests.
        if not audit and (refused := self._why_not_queued(arrival, key, needs_room)):
            return Admitted(refused, missed)

        self.repeats[key] += state is not None
        if needs_room or audit:  # a labelled image may have been purged, and the export needs it
            data = b"" if digest in self.erased else arrival.upload.file
            self.rows[tables.images].append({"digest": digest, "size": len(data), "data": data})
        if state is None:
            self._create(arrival, digest, key, audit)
        elif needs_room or audit:
            self._revise(arrival, key, audit or was_audit)
        self.known[key] = "queued" if needs_room else str(state), audit or was_audit
        self._note(arrival, key, audit)
        if state == "labelled":
            self._answer_at_once(arrival, key, audit)
        return Admitted(None, missed)

    def flush(self) -> None:
        for table, rows in self.rows.items():
            self.transaction.connection.execute(_insert(self.queue.database, table), rows)
        self.rows.clear()

    def _why_not_queued(
        self, arrival: Arrival, key: str, needs_room: bool
    ) -> Literal["full", "repeated", "sampled"] | None:
        totals, settings = self.transaction.totals, self.queue.settings
        if not arrival.wanted:
            return "sampled"
        if not needs_room:
            return "repeated" if self.repeats[key] >= REPEATS_A_DAY else None
        full = (
            totals.waiting >= settings.review_max_items
            or totals.waiting_bytes + len(arrival.upload.file) > settings.review_max_bytes
        )
        return "full" if full else None

    def _why_no_audit(self, draw: Draw) -> Literal["daily_limit", "full"] | None:
        """The image plays no part: not its size, nor whether it is known as a rejection."""
        settings = self.queue.settings
        limit = draw.allowance if draw.for_learner else settings.audit_daily_limit
        if self.audits_today >= min(draw.allowance, limit):
            return "daily_limit"
        return "full" if verdicts.full(self.transaction.totals, settings) else None

    def _create(self, arrival: Arrival, digest: str, key: str, audit: bool) -> None:
        ticket = self.transaction.totals.ticket()
        self.transaction.totals.count("queued", audit, len(arrival.upload.file), 1)
        # A folder comes class by class. Shuffled, any stretch of the queue stands for all of it.
        shuffled = arrival.answer.reason == "untrained" and not audit
        self.rows[items].append(
            {
                "id": key,
                "digest": digest,
                "class_list": labels.class_list_id(arrival.classes),
                "size": len(arrival.upload.file),
                "state": "queued",
                "audit": audit,
                "ticket": ticket,
                "place": Priority.of(audit).place(int(key[:12], 16) if shuffled else ticket),
                "queued_at": self.transaction.now,
                "suggestions": [
                    {"label": guess.label, "confidence": guess.confidence}
                    for guess in arrival.guesses
                ],
                "reason": arrival.answer.reason,
                "hardness": arrival.answer.hardness,
                "reference": arrival.answer.reference,
            }
        )

    def _revise(self, arrival: Arrival, key: str, audit: bool) -> None:
        """A known item is audited, and so moves up even if skipped, or is to wait once more."""
        self.flush()
        transaction, totals = self.transaction, self.transaction.totals
        item = transaction.item(key)
        ticket = item.ticket if item.audit and item.state == "queued" else totals.ticket()
        totals.count(item.state, item.audit, item.size, -1)
        totals.count(item.state, audit, item.size, 1)
        place = Priority.of(audit).place(ticket) if item.state == "queued" else None
        reference = item.reference or arrival.answer.reference
        transaction.change(key, audit=audit, ticket=ticket, place=place, reference=reference)
        if not item.audit:  # an audit is worth another look from those who skipped the rejection
            transaction.connection.execute(tables.skips.delete().where(tables.skips.c.item == key))
        if item.state not in ("queued", "labelled"):
            labels.record(transaction, transaction.item(key), "queued", SYSTEM)

    def _note(self, arrival: Arrival, key: str, audit: bool) -> None:
        answer, settings, now = arrival.answer, self.queue.settings, self.transaction.now
        chance = arrival.drawn.chance if audit and arrival.drawn else settings.review_sample_rate
        shared = {
            "item": key,
            "at": now,
            "policy_version": answer.policy_version,
            "answer": answer.label,
        }
        self.rows[tables.results].append(
            {
                **shared,
                "id": answer.id,
                "reference": answer.reference,
                "application": arrival.application,
                "model": answer.model,
                "audit": audit,
                "probability": chance,
                "ticket": self.transaction.totals.ticket(),
            }
        )
        if audit:
            self.audits_today += 1
            self.transaction.totals.verdicts += 1
            bound = arrival.active.policy.error_bound or 1
            self.rows[tables.audits].append({**shared, "error_bound": bound, "verdict": "waiting"})
        if answer.status == "rejected" and self.transaction.webhooks:
            self.rows[tables.deliveries].append({"result": answer.id, "revision": 0, "due": now})

    def _answer_at_once(self, arrival: Arrival, key: str, audit: bool) -> None:
        """The image has its label already, and this request has yet to hear of it."""
        transaction = self.transaction
        revision, label = transaction.connection.execute(
            sa.select(tables.labels.c.revision, tables.labels.c.label)
            .join_from(items, tables.labels, tables.labels.c.revision == items.c.revision)
            .where(items.c.id == key)
        ).one()
        event = {"result": arrival.answer.id, "revision": revision}
        self.rows[tables.feed].append(event)
        if transaction.webhooks:
            self.rows[tables.deliveries].append({**event, "due": transaction.now})
        if audit:
            self.flush()
            verdicts.judge(transaction, key, label)
