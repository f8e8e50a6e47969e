"""The stored history of policies and models, whose last entry is what every replica serves."""

from dataclasses import dataclass
from datetime import UTC, datetime

import sqlalchemy as sa
from pydantic import Field, field_validator
from sqlalchemy.exc import IntegrityError

from hpnet.policy.intent import Intent
from hpnet.policy.resolving import Policy
from hpnet.schemas import PolicyEntry
from hpnet_service.errors import DatabaseAway
from hpnet_service.storage.database import Database
from hpnet_service.storage.tables import policies, starts


class Entry(PolicyEntry):
    """One change of policy or model. Those of database revision 0002 lack the last three fields."""

    precision: str | None = Field(description="Of the replica that made the change.")
    resolved: dict[str, Policy] = Field(description="For each precision that has served it.")
    pinned: Intent | None = Field(description="What admins have set, and no start loosens.")

    @field_validator("at")
    @classmethod
    def _in_utc(cls, at: datetime) -> datetime:
        return at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)  # SQLite keeps no zone


@dataclass(frozen=True)
class Start:
    """The arguments that a server was started with."""

    model: str
    change: Intent


class History:
    def __init__(self, database: Database) -> None:
        self._database = database

    def entries(
        self, limit: int | None = None, before: int | None = None, model: str | None = None
    ) -> list[Entry]:
        """Newest first."""
        query = sa.select(policies).order_by(policies.c.version.desc()).limit(limit)
        if before is not None:
            query = query.where(policies.c.version < before)
        if model is not None:
            query = query.where(policies.c.model == model)
        with self._database.read() as connection:
            return [Entry(**row) for row in connection.execute(query).mappings()]

    def latest(self) -> Entry | None:
        return next(iter(self.entries(1)), None)

    def starts(self) -> list[Start]:
        """Newest first."""
        with self._database.read() as connection:
            rows = connection.execute(sa.select(starts).order_by(starts.c.id.desc()))
            return [Start(row.model, Intent.model_validate(row.change)) for row in rows]

    def append(self, entry: Entry | None, start: Start | None = None) -> bool:
        """Store both or neither. False if another replica has taken the entry's version."""
        try:
            with self._database.write() as connection:
                if entry:
                    document = entry.model_dump(mode="json")
                    connection.execute(policies.insert(), document | {"at": entry.at})
                if start:
                    row = {"model": start.model, "change": start.change.model_dump()}
                    connection.execute(starts.insert(), row)
        except IntegrityError:
            return False
        return True

    def add_resolved(self, entry: Entry, precision: str, policy: Policy) -> Entry:
        """The entry with a policy for this precision: this one, unless another got there first."""
        ours = policies.c.version == entry.version
        with self._database.write() as connection:
            query = sa.select(policies).where(ours).with_for_update()
            row = connection.execute(query).mappings().first()
            if row is None or Entry(**row).at != entry.at:
                raise DatabaseAway("The database was restored from a backup just now.")
            resolved = {precision: policy.model_dump(mode="json")} | row["resolved"]
            connection.execute(policies.update().where(ours).values(resolved=resolved))
        return Entry(**{**row, "resolved": resolved})
