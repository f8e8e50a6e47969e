"""The queue as one serving process has it: its intake, its chores and its status."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

import sqlalchemy as sa

from hpnet.schemas import AlarmNotice
from hpnet_service.audits import promises, verdicts
from hpnet_service.audits.traffic import Traffic
from hpnet_service.chores import Chores
from hpnet_service.errors import DatabaseAway
from hpnet_service.metrics import Metrics
from hpnet_service.models.replica import Replica
from hpnet_service.review import images
from hpnet_service.review.documents import Alarm, Backlog, Status
from hpnet_service.review.erasure import recent
from hpnet_service.review.intake.writer import Intake
from hpnet_service.review.metrics import ReviewMetrics
from hpnet_service.review.results import announcements
from hpnet_service.review.results.backlog import trim
from hpnet_service.review.results.webhooks import Webhooks
from hpnet_service.settings import Settings
from hpnet_service.storage import remnants
from hpnet_service.storage.database import Database
from hpnet_service.storage.queue import Queue, Totals, read_totals
from hpnet_service.storage.tables import items

_ALARM = (
    "Audits show more errors among accepted images than were promised. Don't rely on the promise "
    "until an admin has found the cause and acknowledged the alarm."
)


class Review:
    def __init__(
        self, database: Database, settings: Settings, metrics: Metrics, replica: Replica
    ) -> None:
        self.queue, self.metrics = Queue(database, settings), ReviewMetrics(metrics)
        self.intake, self.traffic = Intake(self.queue, self.metrics), Traffic(database)
        self._replica = replica
        self.alarm = Alarm(on=False, since=None, acknowledged_by=None, acknowledged_at=None)
        """As the database had it at most a second ago. Reading it costs no query."""
        self._tallied: tuple[object, verdicts.Tally] | None = None

    @property
    def notice(self) -> AlarmNotice | None:
        """The alarm, as everyone who relies on the promise is told of it."""
        if (since := self.alarm.since) is None:
            return None
        named = "".join(f" Broken: {promise}." for promise in self.alarm.broken)
        return AlarmNotice(message=_ALARM + named, since=since, broken=self.alarm.broken)

    @contextmanager
    def running(self) -> Iterator[Chores]:
        """Gives the chores, to which the caller may add."""
        chores = Chores()
        with suppress(DatabaseAway):  # so that the first request meets the right pace and alarm
            self._follow_traffic()
            self._look()
        chores.repeat(self._publish, 1)
        chores.repeat(self._follow_traffic, 5)
        chores.repeat(partial(announcements.go_on, self.queue), 1)
        chores.repeat(partial(verdicts.give_up, self.queue), 60)
        chores.repeat(self._finish_erasures, 10)
        if self.queue.settings.review_max_age_hours:
            chores.repeat(self._expire, 1)
        if url := self.queue.settings.webhook_url:
            webhooks = Webhooks(self.queue, self.metrics, url.get_secret_value(), chores.stopped)
            chores.repeat(webhooks.deliver, 0.25)
            chores.repeat(partial(trim, self.queue, self.metrics), 5)
        self.intake.start()
        yield chores
        self.intake.stop()
        chores.stop()

    def status(self) -> Status:
        self.traffic.save()
        totals, backlog, audited, alarm = self._look()
        settings, active = self.queue.settings, self._replica.active
        traffic = self.traffic.rates(active.version)
        daily = min(audited.rate * traffic.images_per_day, settings.audit_daily_limit)
        with self.queue.database.read() as connection:
            checked = promises.audited(connection, active, daily) if active.policy.promises else []
        return Status(
            enabled=settings.review,
            sample_rate=settings.review_sample_rate,
            audit_rate=settings.audit_rate,
            audit_daily_limit=settings.audit_daily_limit,
            backlog=backlog,
            labelled=totals.labelled,
            expired=totals.expired,
            traffic=traffic,
            audit=audited,
            promises=checked,
            alarm=alarm,
        )

    def _look(self) -> tuple[Totals, Backlog, verdicts.AuditedError, Alarm]:
        """Read the state that replicas share, test the audits, and set the gauges."""
        settings, active = self.queue.settings, self._replica.active
        with self.queue.database.read() as connection:
            totals = read_totals(connection)
            oldest = connection.scalar(sa.select(sa.func.min(items.c.queued_at)))
        totals = verdicts.watch(self.queue, totals)
        state = totals.verdicts, totals.alarm_since, active.version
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
        since, broken = totals.alarm_since, [each._asdict() for each in tallied[1].broken]
        facts = {"on": since is not None, "since": since, "broken": broken}
        alarm = Alarm.model_validate(vars(totals) | facts)
        self.alarm = alarm
        self.metrics.show(backlog, audited, alarm)
        return totals, backlog, audited, alarm

    def _publish(self) -> None:
        self._look()

    def _follow_traffic(self) -> None:
        self.traffic.save()
        self.intake.sampler.follow(self._replica.active.policy)

    def _finish_erasures(self) -> None:
        recent.drop_old(self.queue)
        remnants.overwrite(self.queue)

    def _expire(self) -> int:
        count = images.expire(self.queue, 3600 * (self.queue.settings.review_max_age_hours or 0))
        self.metrics.expired.inc(count)
        return count
