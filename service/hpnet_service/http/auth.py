"""Who is asking, and what they may do."""

from dataclasses import dataclass
from enum import IntEnum

from starlette.concurrency import run_in_threadpool

from hpnet_service import keys
from hpnet_service.errors import Forbidden, Unauthorized
from hpnet_service.review import reviewers
from hpnet_service.review.reviewers import digest
from hpnet_service.settings import Settings
from hpnet_service.storage.database import Database
from hpnet_service.storage.token import admin_token


class Role(IntEnum):
    """Each role may do all that the ones before it may."""

    APPLICATION = 1
    REVIEWER = 2
    ADMIN = 3


@dataclass(frozen=True, slots=True)
class Principal:
    name: str
    role: Role
    application: str | None = None
    """The name of an application's key, if it has one."""

    @property
    def scope(self) -> str | None:
        """Whose results it may read. None is everyone's."""
        return None if self.role == Role.ADMIN else self.application or keys.UNNAMED


_UNNAMED = Principal("application", Role.APPLICATION)


class Access:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._database, self._open = database, settings.keyless
        unnamed = settings.api_keys.get_secret_value().split(",") if settings.api_keys else []
        named = keys.named(settings.named_keys.get_secret_value()) if settings.named_keys else {}
        tokens = {key.strip(): _UNNAMED for key in unnamed if key.strip()}
        tokens |= {key: Principal(name, Role.APPLICATION, name) for key, name in named.items()}
        tokens[admin_token(settings)] = Principal("admin", Role.ADMIN)
        # Headers are read as Latin-1. Some clients write them so, and others as UTF-8.
        self._known = {
            digest(spelling): holder
            for token, holder in tokens.items()
            for spelling in (token, token.encode().decode("latin-1"))
        }

    async def application(self, authorization: str | None) -> Principal:
        """Who calls an application's route. An open server lets anyone in."""
        if not self._open:
            return await self.require(Role.APPLICATION, authorization)
        return self._known.get(digest(_token(authorization)), _UNNAMED)

    async def require(self, role: Role, authorization: str | None) -> Principal:
        """The holder of a token for this role. It never lets a request in without one."""
        token = _token(authorization)
        principal = self._known.get(digest(token))
        if principal is None and token.startswith(reviewers.TOKEN_PREFIX):
            name = await run_in_threadpool(reviewers.holder, self._database, token)
            principal = Principal(name, Role.REVIEWER) if name else None
        if principal is None:
            wanted = role.name.lower()
            raise Unauthorized(f"Send a valid {wanted} token as `Authorization: Bearer TOKEN`.")
        if principal.role < role:
            raise Forbidden(f"This needs the {role.name.lower()} role, which the token lacks.")
        return principal


def _token(authorization: str | None) -> str:
    scheme, _, token = (authorization or "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""
