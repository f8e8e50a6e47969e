"""The stored history of policies and models, whose last entry is what every replica serves."""

from dataclasses import dataclass
from datetime import UTC

import sqlalchemy as sa
from sqlalchemy.exc import IntegrityError

from hpnet.intent import Change
from hpnet.wire import PolicyEntry
from hpnet_service.database import Database
from hpnet_service.tables import policies, starts


@dataclass(frozen=True)
class Start:
    """The arguments that a server was started with."""

    model: str
    change: Change


class Ledger:
    def __init__(self, database: Database) -> None:
        self._database = database

    def history(
        self, limit: int, before: int | None = None, model: str | None = None
    ) -> list[PolicyEntry]:
        """Newest first."""
        query = sa.select(policies).order_by(policies.c.version.desc()).limit(limit)
        if before is not None:
            query = query.where(policies.c.version < before)
        if model is not None:
            query = query.where(policies.c.model == model)
        with self._database.read() as connection:
            entries = [PolicyEntry(**row) for row in connection.execute(query).mappings()]
        for entry in entries:  # SQLite keeps no zone
            entry.at = entry.at.astimezone(UTC) if entry.at.tzinfo else entry.at.replace(tzinfo=UTC)
        return entries

    def latest(self, model: str | None = None) -> PolicyEntry | None:
        return next(iter(self.history(1, model=model)), None)

    def last_start(self, model: str | None = None) -> Start | None:
        query = sa.select(starts).order_by(starts.c.id.desc()).limit(1)
        if model is not None:
            query = query.where(starts.c.model == model)
        with self._database.read() as connection:
            row = connection.execute(query).first()
        return Start(row.model, Change.model_validate(row.change)) if row else None

    def append(self, entry: PolicyEntry | None, start: Start | None = None) -> bool:
        """Store both or neither. False if another replica has taken the entry's version."""
        try:
            with self._database.write() as connection:
                if entry:
                    connection.execute(policies.insert(), entry.model_dump())
                if start:
                    row = {"model": start.model, "change": start.change.model_dump()}
                    connection.execute(starts.insert(), row)
        except IntegrityError:
            return False
        return True
