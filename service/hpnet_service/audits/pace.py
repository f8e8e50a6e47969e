"""The chance of an audit that makes the daily limit last the whole day.

It follows from the traffic of earlier days, so it stays the same through today's nights, peaks and
bursts. Traffic that has no precedent may go on until midnight, and is paced as if it will. Only
counts and the time go in, and nothing about an image.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hpnet.arrays import Ints

HOUR = 3600
DAY = 24 * HOUR
WEEK = 7 * DAY
SPANS = (HOUR, 6 * HOUR)
"""Traffic has no precedent when it is heavier over one of these than it was all week."""
LEAST_WINDOW = 60
"""A first few requests would otherwise stand for millions a day."""

_PLANNED = 0.8
"""Of the limit. The rest is for luck, and for a day that is busier than expected."""
_SLACK = 0.1
"""Of the limit: what traffic without precedent may take before it is paced, and what is kept."""
_FEW_MINUTES = 5
"""A new site's traffic in so few may be a trial or a batch, which says nothing about a day."""


@dataclass(frozen=True)
class Week:
    """The images of the seven days before today."""

    usual: int
    """The most of yesterday, this weekday and the second busiest day, so a spike soon passes."""
    records: tuple[int, ...]
    """The most in each of `SPANS`, as far as `usual` allows for it."""

    @classmethod
    def of(cls, by_minute: Ints) -> Self:
        days, sums = by_minute.reshape(7, -1).sum(axis=1), by_minute.cumsum()
        usual = int(max(days[-1], days[0], np.sort(days)[-2]))
        records = (int((sums[span // 60 :] - sums[: -span // 60]).max()) for span in SPANS)
        return cls(usual, tuple(min(record, usual) for record in records))


@dataclass(frozen=True, kw_only=True)
class Seen:
    """What all replicas have counted. Days are UTC's."""

    now: float
    first: float
    """When the oldest traffic on record came."""
    week: Week
    recent: tuple[int, ...]
    """Images in each of the last `SPANS`."""
    last_day: int
    """In 24 hours."""
    today: int
    minutes: int
    """Those of today that had an image."""
    audits: int
    """Today's."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Draw:
    """An image that chance picked. The database has the last word, since it counts exactly."""

    chance: float
    allowance: float
    """The draw stands while the day has fewer audits than this."""
    for_learner: bool = False
    """Whether it stands beyond the daily limit too."""


@dataclass(frozen=True, kw_only=True)
class Pace:
    day: int
    even: float
    """The chance on a day like those before."""
    allowance: float
    """How many of the day's audits may be drawn at that chance."""
    audits: int
    audits_per_second: float
    images_per_second: float
    window: float

    @classmethod
    def of(cls, seen: Seen, rate: float, limit: int) -> Self:
        day, elapsed = divmod(seen.now, DAY)
        age, usual = max(seen.now - seen.first, LEAST_WINDOW), float(seen.week.usual)
        if usual and age < DAY:  # yesterday was seen only in part
            usual = seen.last_day * DAY / age
        even = min(rate, _PLANNED * limit / max(usual, 1))

        # Whatever the rate, a batch of half as many images as the limit is never thinned.
        slack = max(_SLACK, even / 2) * limit
        room = min(most - now for most, now in zip(seen.week.records, seen.recent, strict=True))
        allowance = min(seen.audits, even * seen.today) + even * room + slack
        if not usual and seen.minutes > _FEW_MINUTES:
            allowance = 0
        window = min(age, SPANS[0])
        return cls(
            day=int(day),
            even=even,
            allowance=min(allowance, (1 - _SLACK) * limit),
            audits=seen.audits,
            audits_per_second=min(
                max(limit - seen.audits, 0) / (DAY - elapsed), _PLANNED * limit / DAY
            ),
            images_per_second=max(seen.recent[0] / window, seen.last_day / min(age, DAY)),
            window=window,
        )

    def chance(self, now: float, uncounted: int = 0) -> float:
        """`uncounted` images have come to this process since the pace was set."""
        if self.audits < self.allowance and now // DAY == self.day:
            return self.even
        return self._paced(uncounted)

    def draw(self, luck: float, now: float, uncounted: int) -> Draw | None:
        """`luck` is a uniform number below 1."""
        if luck >= (chance := self.chance(now, uncounted)):
            return None
        return Draw(
            chance=chance, allowance=np.inf if luck < self._paced(uncounted) else self.allowance
        )

    def _paced(self, uncounted: int) -> float:
        images = self.images_per_second + max(uncounted, 1) / self.window
        return min(self.even, self.audits_per_second / images)
