"""The people who label. Each request looks its token up, so a change holds at once everywhere."""

import hashlib
import re
import secrets
import time
import unicodedata
from datetime import datetime

import sqlalchemy as sa
from pydantic import BaseModel

from hpnet.errors import HpnetError
from hpnet_service.storage.database import Database
from hpnet_service.storage.queue import SYSTEM
from hpnet_service.storage.tables import reviewers

TOKEN_PREFIX = "hpr_"
"""No other token costs a visit to the database."""
_NAME = re.compile(r"\w([\w .@'+-]{0,62}[\w.])?")
_TAKEN = {"admin", "application", SYSTEM}
_ACTIVE = reviewers.c.revoked_at.is_(None)
_HOLDER = sa.select(reviewers.c.name).where(
    reviewers.c.token_digest == sa.bindparam("digest"), _ACTIVE
)


class Reviewer(BaseModel):
    name: str
    added_at: datetime
    revoked_at: datetime | None


def digest(token: str) -> bytes:
    """Tokens are looked up by digest, so the time that takes says nothing about them."""
    return hashlib.sha256(token.strip().encode()).digest()


def add(database: Database, name: str) -> str:
    """The new reviewer's token, of which only the digest is kept."""
    name = unicodedata.normalize("NFC", name.strip())
    if not _NAME.fullmatch(name) or name.lower().partition("@")[0] in _TAKEN:
        raise HpnetError(
            "A reviewer's name has up to 64 letters, digits, spaces and . @ ' + - _, and is not "
            f"one of: {', '.join(sorted(_TAKEN))}."
        )
    token = TOKEN_PREFIX + secrets.token_hex(24)
    row = {"name": name, "token_digest": digest(token), "added_at": time.time(), "revoked_at": None}
    upsert = database.insert(reviewers).values(row)
    upsert = upsert.on_conflict_do_update(index_elements=["name"], set_=row, where=~_ACTIVE)
    with database.write() as connection:
        if not connection.scalar(upsert.returning(reviewers.c.name)):
            raise HpnetError(f"{name} is a reviewer already. For a new token, revoke them first.")
    return token


def revoke(database: Database, name: str) -> None:
    """Their labels stay, and their leases run out."""
    name = unicodedata.normalize("NFC", name.strip())
    change = reviewers.update().where(reviewers.c.name == name, _ACTIVE)
    with database.write() as connection:
        if not connection.execute(change.values(revoked_at=time.time())).rowcount:
            raise HpnetError(f"No active reviewer is named {name}. See `hpnet reviewers list`.")


def everyone(database: Database) -> list[Reviewer]:
    with database.read() as connection:
        rows = connection.execute(sa.select(reviewers).order_by(reviewers.c.name)).mappings()
        return [Reviewer(**row) for row in rows]


def holder(database: Database, token: str) -> str | None:
    with database.read() as connection:
        name: str | None = connection.scalar(_HOLDER, {"digest": digest(token)})
    return name
