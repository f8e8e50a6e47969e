"""Drawing audits in one process, at the pace that the traffic of all replicas sets."""

import random
import time

import numpy as np
import sqlalchemy as sa
from prometheus_client import Counter

from hpnet.policy.resolving import Policy
from hpnet_service.audits import draws, verdicts
from hpnet_service.audits.pace import DAY, SPANS, WEEK, Draw, Pace, Seen, Week
from hpnet_service.storage.queue import Queue
from hpnet_service.storage.tables import traffic

_LEARNER_AHEAD = 1000
"""The most draws for the learner before its rate is set anew."""
_IMAGES = sa.func.sum(traffic.c.images)


class Sampler:
    def __init__(self, queue: Queue, missed: Counter) -> None:
        self._queue, self._missed = queue, missed
        self._rate = queue.settings.audit_rate if queue.settings.review else 0
        self._random = random.Random()
        self._images = self._counted = 0
        self._wanted = Draw(chance=0, allowance=0)
        self._week: tuple[int, Week] | None = None
        now, nothing = time.time(), (0,) * len(SPANS)
        self._pace = self._pace_of(
            Seen(
                now=now, first=now, week=Week(0, nothing), recent=nothing,
                last_day=0, today=0, minutes=0, audits=0,
            )
        )  # fmt: skip

    @property
    def chance(self) -> float:
        return max(
            self._wanted.chance, self._pace.chance(time.time(), self._images - self._counted)
        )

    def draw(self) -> Draw | None:
        """Once for each image, which it isn't shown."""
        self._images += 1
        if (luck := self._random.random()) < self._wanted.chance:
            return self._wanted
        if luck >= self._rate:
            return None
        draw = self._pace.draw(luck, time.time(), self._images - self._counted)
        if draw is None:
            self._missed.inc()
        return draw

    def follow(self, policy: Policy | None = None) -> None:
        """Set the pace anew. This process's traffic has just been saved."""
        counted = self._images
        with self._queue.database.read() as connection:
            seen = self._seen(connection, time.time())
            wanted = (
                policy and self._queue.settings.review and draws.rate_wanted(connection, policy)
            )
        self._pace, self._counted = self._pace_of(seen), counted
        allowance = seen.audits + _LEARNER_AHEAD
        self._wanted = Draw(chance=wanted or 0, allowance=allowance, for_learner=True)

    def _pace_of(self, seen: Seen) -> Pace:
        return Pace.of(seen, self._rate, self._queue.settings.audit_daily_limit)

    def _seen(self, connection: sa.Connection, now: float) -> Seen:
        midnight = int(now // DAY * DAY)
        if not self._week or self._week[0] != midnight:
            self._week = midnight, _week_before(connection, midnight)
        is_today = traffic.c.minute >= midnight // 60
        last_day, *spans = (traffic.c.minute >= int(now - span) // 60 for span in (DAY, *SPANS))
        query = sa.select(
            sa.func.count(traffic.c.minute.distinct()).filter(is_today),
            _IMAGES,
            *(_IMAGES.filter(within) for within in (is_today, *spans)),
        )
        minutes, day, today, *recent = (
            int(count or 0) for count in connection.execute(query.where(last_day)).one()
        )
        first = connection.scalar(sa.select(traffic.c.since).order_by(traffic.c.minute).limit(1))
        return Seen(
            now=now,
            first=first or now,
            week=self._week[1],
            recent=tuple(recent),
            last_day=day,
            today=today,
            minutes=minutes,
            audits=verdicts.sampled_since(connection, midnight),
        )


def _week_before(connection: sa.Connection, midnight: int) -> Week:
    first, by_minute = (midnight - WEEK) // 60, np.zeros(WEEK // 60, np.int64)
    query = sa.select(traffic.c.minute, _IMAGES).group_by(traffic.c.minute)
    within = traffic.c.minute.between(first, midnight // 60 - 1)
    for minute, images in connection.execute(query.where(within)):
        by_minute[minute - first] = images
    return Week.of(by_minute)
