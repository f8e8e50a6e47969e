"""How many images all replicas see and reject, which says how much work a threshold makes."""

import threading
import time
from collections import Counter

import sqlalchemy as sa
from pydantic import BaseModel, Field

from hpnet_service.audits.pace import DAY, LEAST_WINDOW, WEEK
from hpnet_service.storage.database import Database
from hpnet_service.storage.tables import traffic


class Rates(BaseModel):
    window_seconds: float = Field(description="The time that the counts cover.")
    images: int = Field(description="Classified in that time.")
    rejected: int = Field(description="Of those, the rejected.")
    reject_rate: float | None = Field(description="Under the policy that is served.")
    images_per_day: float = Field(description="Extrapolated, if the window is under a day.")
    rejected_per_day: float = Field(description="`images_per_day` times `reject_rate`.")


class Traffic:
    """Requests count in memory, and `save` adds the counts to the database now and then."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._seen: Counter[tuple[int, bool]] = Counter()
        """Only ever rises, and only on the event loop, so that counting needs no lock."""
        self._saved: Counter[tuple[int, bool]] = Counter()
        self._since, self._saving = time.time(), threading.Lock()

    def count(self, policy_version: int, rejected: bool) -> None:
        self._seen[policy_version, rejected] += 1

    def save(self) -> None:
        with self._saving:
            now, seen = time.time(), Counter(dict.copy(self._seen))
            if news := seen - self._saved:
                self._add(news, int(now // 60))
            self._saved, self._since = seen, now

    def rates(self, policy_version: int) -> Rates:
        now = time.time()
        sums = (sa.func.sum(traffic.c.images), sa.func.sum(traffic.c.rejected))
        query = sa.select(traffic.c.policy_version, *sums, sa.func.min(traffic.c.since))
        query = query.where(traffic.c.since > now - DAY).group_by(traffic.c.policy_version)
        with self._database.read() as connection:
            rows = connection.execute(query).all()
        window = now - min((row[3] for row in rows), default=now)
        images = sum(int(row[1]) for row in rows)
        rate = next((float(row[2] / row[1]) for row in rows if row[0] == policy_version), None)
        per_day = images * DAY / max(window, LEAST_WINDOW)
        return Rates(
            window_seconds=window,
            images=images,
            rejected=sum(int(row[2]) for row in rows),
            reject_rate=rate,
            images_per_day=per_day,
            rejected_per_day=per_day * (rate or 0),
        )

    def _add(self, news: Counter[tuple[int, bool]], minute: int) -> None:
        insert = self._database.insert(traffic)
        added = {name: traffic.c[name] + insert.excluded[name] for name in ("images", "rejected")}
        upsert = insert.on_conflict_do_update(index_elements=traffic.primary_key, set_=added)
        with self._database.write() as connection:
            for version in sorted({version for version, _ in news}):
                rejected = news[version, True]
                row = {"minute": minute, "policy_version": version, "since": self._since}
                counts = {"images": rejected + news[version, False], "rejected": rejected}
                connection.execute(upsert, row | counts)
            oldest = minute - (WEEK + DAY) // 60
            connection.execute(traffic.delete().where(traffic.c.minute < oldest))
