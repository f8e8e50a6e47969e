"""The queue as one serving process has it: its intake, its chores and its status."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import sqlalchemy as sa

from hpnet_service.audits import verdicts
from hpnet_service.audits.traffic import Traffic
from hpnet_service.errors import DatabaseAway
from hpnet_service.metrics import Metrics
from hpnet_service.models.replica import Replica
from hpnet_service.review import images
from hpnet_service.review.documents import Alarm, AuditedError, Backlog, Status
from hpnet_service.review.intake.writer import Intake
from hpnet_service.review.metrics import ReviewMetrics
from hpnet_service.review.results.webhooks import Webhooks
from hpnet_service.settings import Settings
from hpnet_service.storage.database import Database
from hpnet_service.storage.queue import Queue, Totals, read_totals
from hpnet_service.storage.tables import deliveries, items

Chore = Callable[[], object]
"""Returns something true when it has more to do at once."""

log = logging.getLogger(__name__)


class Review:
    def __init__(
        self, database: Database, settings: Settings, metrics: Metrics, replica: Replica
    ) -> None:
        self.queue, self.metrics = Queue(database, settings), ReviewMetrics(metrics)
        self.intake, self.traffic = Intake(self.queue, self.metrics), Traffic(database)
        self._replica, self._stopped = replica, threading.Event()
        self.alarm = Alarm(on=False, since=None, acknowledged_by=None, acknowledged_at=None)
        """As the database had it at most a second ago. Reading it costs no query."""
        self._tallied: tuple[object, verdicts.Tally] | None = None
        chores: list[tuple[Chore, float]] = [
            (self._publish, 1),
            (self._follow_traffic, 5),
            (partial(verdicts.give_up, self.queue), 60),
        ]
        if settings.review_max_age_hours:
            chores.append((self._expire, 1))
        self._webhooks = None
        if settings.webhook_url:
            url = settings.webhook_url.get_secret_value()
            self._webhooks = Webhooks(self.queue, self.metrics, url, self._stopped)
            chores += [(self._webhooks.deliver, 0.25), (self._count_undelivered, 5)]
        self._threads = [
            threading.Thread(target=self._repeat, args=chore, name="hpnet-chore", daemon=True)
            for chore in chores
        ]

    def start(self) -> None:
        with suppress(DatabaseAway):  # so that the first request meets the right pace and alarm
            self._follow_traffic()
            self._look()
        self.intake.start()
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self.intake.stop()
        deadline = time.monotonic() + 3  # a hung database must not hold up the exit
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))
        if self._webhooks:
            self._webhooks.close()

    def status(self) -> Status:
        self.traffic.save()
        totals, backlog, audited, alarm = self._look()
        return Status(
            enabled=self.queue.settings.review,
            backlog=backlog,
            labelled=totals.labelled,
            expired=totals.expired,
            traffic=self.traffic.rates(self._replica.active.version),
            audit=audited,
            alarm=alarm,
        )

    def _look(self) -> tuple[Totals, Backlog, AuditedError, Alarm]:
        """Read the state that replicas share, test the audits, and set the gauges."""
        settings, active = self.queue.settings, self._replica.active
        with self.queue.database.read() as connection:
            totals = read_totals(connection)
            oldest = connection.scalar(sa.select(sa.func.min(items.c.queued_at)))
        state = totals.verdicts, active.version
        if not (tallied := self._tallied) or tallied[0] != state:
            self._tallied = tallied = state, verdicts.tally(self.queue, totals, active.version)
        chance = self.intake.sampler.chance
        audited = tallied[1].status(active, chance, verdicts.full(totals, settings))
        backlog = Backlog(
            items=totals.backlog,
            bytes=totals.waiting_bytes + totals.audit_bytes,
            audits=totals.audits,
            oldest_age_seconds=oldest and max(0, time.time() - oldest),
            max_items=settings.review_max_items,
            max_bytes=settings.review_max_bytes,
        )
        tested = verdicts.watch(self.queue, totals)
        since = tested.alarm_since
        alarm = Alarm.model_validate({**vars(tested), "on": since is not None, "since": since})
        self.alarm = alarm
        self.metrics.show(backlog, audited, alarm)
        return totals, backlog, audited, alarm

    def _publish(self) -> None:
        self._look()

    def _follow_traffic(self) -> None:
        self.traffic.save()
        self.intake.sampler.follow()

    def _expire(self) -> int:
        count = images.expire(self.queue, 3600 * (self.queue.settings.review_max_age_hours or 0))
        self.metrics.expired.inc(count)
        return count

    def _count_undelivered(self) -> None:
        with self.queue.database.read() as connection:
            count = connection.execute(sa.select(sa.func.count()).select_from(deliveries))
            self.metrics.undelivered.set(count.scalar_one())

    def _repeat(self, chore: Chore, seconds: float) -> None:
        while True:
            more = None
            try:
                more = chore()
            except DatabaseAway:
                pass  # the replica logs that, once
            except Exception:
                log.exception("A chore of the review queue failed, and will be tried again.")
            # Even with more to do, it leaves other processes a turn at the lock.
            if self._stopped.wait(0.02 if more else seconds):
                return
