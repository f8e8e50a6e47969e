"""Who is asking, and what they may do."""

import os
import secrets
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

from starlette.concurrency import run_in_threadpool

from hpnet_service.errors import Forbidden, StartError, Unauthorized
from hpnet_service.review import reviewers
from hpnet_service.review.reviewers import digest
from hpnet_service.settings import Settings
from hpnet_service.storage.database import Database

TOKEN_FILE = "admin-token"


class Role(IntEnum):
    """Each role may do all that the ones before it may."""

    APPLICATION = 1
    REVIEWER = 2
    ADMIN = 3


@dataclass(frozen=True, slots=True)
class Principal:
    name: str
    role: Role


class Access:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._database = database
        keys = settings.api_keys.get_secret_value().split(",") if settings.api_keys else []
        application = Principal("application", Role.APPLICATION)
        self._known = {digest(key): application for key in keys if key.strip()}
        self.open = settings.api_keys is None
        """Whether classifying needs no key."""
        self._known[digest(admin_token(settings))] = Principal("admin", Role.ADMIN)

    async def identify(self, token: str) -> Principal | None:
        known = self._known.get(digest(token))
        if known or not token.lstrip().startswith(reviewers.TOKEN_PREFIX):
            return known
        name = await run_in_threadpool(reviewers.holder, self._database, token)
        return Principal(name, Role.REVIEWER) if name else None

    async def require(self, role: Role, authorization: str | None) -> Principal:
        """The holder of a token for this role. It never lets a request in without one."""
        scheme, _, token = (authorization or "").partition(" ")
        principal = await self.identify(token) if scheme.lower() == "bearer" else None
        if principal is None:
            wanted = role.name.lower()
            raise Unauthorized(f"Send a valid {wanted} token as `Authorization: Bearer TOKEN`.")
        if principal.role < role:
            raise Forbidden(f"This needs the {role.name.lower()} role, which the token lacks.")
        return principal


def admin_token(settings: Settings) -> str:
    """The configured token, or else one that is made once and kept for its owner's eyes."""
    if settings.admin_token and (token := settings.admin_token.get_secret_value().strip()):
        return token
    if settings.database_url and not settings.database_url.get_secret_value().startswith("sqlite"):
        raise StartError(
            "With PostgreSQL, set HPNET_ADMIN_TOKEN, so that all replicas agree on it."
        )
    path = settings.data_dir / TOKEN_FILE
    try:
        if not path.exists():
            _create(path)
        token = path.read_text().strip()
    except OSError as error:
        raise StartError(
            f"Can't keep the admin token in {path}: {error.strerror}. Set HPNET_DATA_DIR to a "
            "folder that can be written."
        ) from None
    if not token:
        raise StartError(f"{path} is empty. Delete it, and the server makes a new token.")
    return token


def _create(path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Linked into place whole, so that servers that start together all read the same token.
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as file, suppress(FileExistsError):
        print(secrets.token_hex(24), file=file, flush=True)
        os.fsync(file.fileno())
        path.hardlink_to(file.name)
