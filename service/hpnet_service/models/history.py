"""The stored history of policies and models, whose last entry is what every replica serves."""

import sqlalchemy as sa
from sqlalchemy.exc import IntegrityError

from hpnet.policy.intent import Intent
from hpnet.policy.resolving import Policy
from hpnet.schemas import PolicyEntry
from hpnet_service.errors import DatabaseAway
from hpnet_service.storage.database import Database
from hpnet_service.storage.tables import policies, starts


class History:
    def __init__(self, database: Database) -> None:
        self.database = database

    def entries(
        self, limit: int | None = None, before: int | None = None, model: str | None = None
    ) -> list[PolicyEntry]:
        """Newest first."""
        query = sa.select(policies).order_by(policies.c.version.desc()).limit(limit)
        if before is not None:
            query = query.where(policies.c.version < before)
        if model is not None:
            query = query.where(policies.c.model == model)
        with self.database.read() as connection:
            return [PolicyEntry(**row) for row in connection.execute(query).mappings()]

    def latest(self) -> PolicyEntry:
        if not (entries := self.entries(1)):
            raise DatabaseAway("The database has lost its policies. Restart the server.")
        return entries[0]

    def starts(self) -> list[tuple[str, Intent]]:
        """The model and the policy that servers were started with, newest first."""
        with self.database.read() as connection:
            rows = connection.execute(sa.select(starts).order_by(starts.c.id.desc()))
            return [(row.model, Intent.model_validate(row.change)) for row in rows]

    def append(self, entry: PolicyEntry | None, start: tuple[str, Intent] | None = None) -> bool:
        """Store both or neither. False if another replica has taken the entry's version."""
        try:
            with self.database.write() as connection:
                if entry:
                    document = entry.model_dump(mode="json")
                    connection.execute(policies.insert(), document | {"at": entry.at})
                if start:
                    row = {"model": start[0], "change": start[1].model_dump()}
                    connection.execute(starts.insert(), row)
        except IntegrityError:
            return False
        return True

    def add_resolved(self, entry: PolicyEntry, precision: str, policy: Policy) -> PolicyEntry:
        """The entry with a policy for this precision: this one, unless another got there first."""
        ours = policies.c.version == entry.version
        with self.database.write() as connection:
            query = sa.select(policies).where(ours).with_for_update()
            row = connection.execute(query).mappings().first()
            if row is None or PolicyEntry(**row).at != entry.at:
                raise DatabaseAway("The database was restored from a backup just now.")
            resolved = {precision: policy.model_dump(mode="json")} | row["resolved"]
            connection.execute(policies.update().where(ours).values(resolved=resolved))
        return PolicyEntry(**{**row, "resolved": resolved})
