"""Every setting, from flags or `HPNET_*` variables. docs/settings.md describes them."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from hpnet.intent import GOALS, Change
from hpnet_service.problems import StartError


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="HPNET_", env_ignore_empty=True, frozen=True)

    bundle: Path | None = None
    target_error: float | str | None = None
    reject_rate: float | str | None = None
    threshold: float | str | None = None
    budget: float | str | None = None
    override: bool = False
    """Whether the bundle and policy above win even when they are the same as at the last start."""

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    device: str = "auto"
    workers: int | None = Field(None, ge=1)

    data_dir: Path = Path(".hpnet")
    models_dir: Path = Path("models")
    database_url: SecretStr | None = None

    admin_token: SecretStr | None = None
    api_keys: SecretStr | None = None
    """Separated by commas. With none, anyone who reaches the port may classify."""

    max_queue: int = Field(2048, ge=1)
    max_wait_seconds: float = Field(5, gt=0)
    max_upload_mib: int = Field(384, ge=1)
    """Request bodies held at once, over all workers."""
    read_timeout_seconds: float = Field(15, gt=0)
    drain_seconds: int = Field(5, ge=0)

    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @field_validator("port", mode="before")
    @classmethod
    def _not_a_service_link(cls, value: object) -> object:
        # Kubernetes sets HPNET_PORT=tcp://10.0.0.1:80 in every pod near a Service named hpnet.
        linked = isinstance(value, str) and value.startswith("tcp://")
        return cls.model_fields["port"].default if linked else value

    @field_validator("log_level", mode="before")
    @classmethod
    def _any_case(cls, value: object) -> str:
        return str(value).lower()

    @classmethod
    def load(cls, **flags: Any) -> Self:
        """Flags win over variables, and a flag of None was not given."""
        given = {name: value for name, value in flags.items() if value is not None}
        if given.keys() & GOALS:
            given = dict.fromkeys(GOALS) | given
        try:
            return cls(**given)
        except ValidationError as error:
            first = error.errors()[0]
            name = str(first["loc"][0])
            raise StartError(
                f"The setting {name} (HPNET_{name.upper()}): {first['msg']}."
            ) from None

    @property
    def change(self) -> Change:
        return Change.parse(**{name: getattr(self, name) for name in (*GOALS, "budget")})
