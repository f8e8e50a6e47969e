"""One learner at a time. A killed one's lease runs out, and the next takes over."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import sqlalchemy as sa

from hpnet.errors import HpnetError
from hpnet_service.chores import Chores
from hpnet_service.errors import DatabaseAway
from hpnet_service.storage.database import Database
from hpnet_service.storage.tables import learner

SECONDS = 20


class Taken(HpnetError):
    def __init__(self) -> None:
        super().__init__("Another learner is at work on this database, and only one may be.")


class Lease:
    def __init__(self, database: Database) -> None:
        self._database, self._holder = database, secrets.token_hex(8)

    @contextmanager
    def writing(self, **values: object) -> Iterator[sa.Connection]:
        """A transaction that takes or renews the lease, or raises `Taken`."""
        now = time.time()
        free = (learner.c.holder == self._holder) | (learner.c.until < now)
        renewed = {"holder": self._holder, "until": now + SECONDS, **values}
        with self._database.write() as connection:
            if not connection.execute(learner.update().where(free).values(renewed)).rowcount:
                raise Taken
            yield connection

    def renew(self, **values: object) -> None:
        with self.writing(**values):
            pass

    @contextmanager
    def held(self) -> Iterator[None]:
        """Raises `Taken` unless the lease is free within its own length."""
        deadline = time.monotonic() + SECONDS
        while not self._try():
            if time.monotonic() > deadline:
                raise Taken
            time.sleep(SECONDS / 20)
        chores = Chores()
        chores.repeat(self._keep, SECONDS / 5)
        try:
            yield
        finally:
            chores.stop()
            with suppress(Taken, DatabaseAway):
                self.renew(until=time.time())

    def _try(self) -> bool:
        try:
            self.renew()
        except Taken:
            return False
        return True

    def _keep(self) -> None:
        self._try()
