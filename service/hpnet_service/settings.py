"""Every setting, from flags or `HPNET_*` variables. See docs/reference/settings.md."""

import base64
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    HttpUrl,
    PlainValidator,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from hpnet.bundle.locations import Location, is_address, locate
from hpnet.policy.intent import GOALS, PLAIN_GOALS, Intent, Rate
from hpnet.policy.placeholders import PLACEHOLDERS
from hpnet.policy.promises import class_name
from hpnet.schemas import PRINTABLE
from hpnet_service import keys
from hpnet_service.errors import StartError

Located = Annotated[Location, PlainValidator(locate)]


def _key(secret: SecretStr | None) -> bytes:
    text = secret.get_secret_value().strip().removeprefix("whsec_") if secret else ""
    return base64.b64decode(text, validate=True)


def _origin(text: str) -> str:
    """As a browser spells it."""
    if text == "*":
        return text
    with suppress(ValidationError):
        url = HttpUrl(text)
        if url.path == "/" and not (url.query or url.fragment or url.username or "*" in text):
            return str(url).removesuffix("/")
    raise ValueError("Give origins such as https://app.example.com, separated by commas, or *")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="HPNET_", env_ignore_empty=True, frozen=True)

    bundle: Annotated[Located | None, NoDecode] = None
    target_error: float | str | None = None
    max_miss: Annotated[str | list[str] | None, NoDecode] = None
    max_wrong: Annotated[str | list[str] | None, NoDecode] = None
    reject_rate: float | str | None = None
    threshold: float | str | None = None
    budget: float | str | None = None
    override: bool = False
    """Whether the bundle and policy above win even when they are the same as at the last start."""

    classes: str | None = None
    """Separated by commas. They stand in for a bundle, until one has been learnt."""
    learn: bool = False
    learn_from: Path | None = None
    promote: bool = True

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    root_path: str = ""
    """The prefix under which a proxy shows the server."""
    cors_origins: Annotated[tuple[str, ...], NoDecode] = ()
    """Separated by commas."""
    device: str = "auto"
    workers: int | None = Field(None, ge=1)

    data_dir: Path = Path(".hpnet")
    models_dir: Annotated[Located, NoDecode] = Path("models")
    database_url: SecretStr | None = None

    admin_token: SecretStr | None = None
    api_keys: SecretStr | None = None
    """Separated by commas. With none, anyone who reaches the port may classify."""
    named_keys: SecretStr | None = None
    """NAME=KEY, separated by commas. Each name has results of its own."""

    max_queue: int = Field(2048, ge=1)
    max_wait_seconds: float = Field(5, gt=0)
    max_upload_mib: int = Field(144, ge=1)
    """Request bodies held at once, over all workers."""
    max_decode_mib: int = Field(480, ge=64)
    """Memory for decoding large images and their previews, over all workers."""
    read_timeout_seconds: float = Field(8, gt=0)
    drain_seconds: int = Field(5, ge=0)

    review: bool = True
    """Off, nothing is queued or audited. What waits already can still be labelled."""
    review_max_items: int = Field(100_000, ge=1)
    review_max_mib: float = Field(10_240, gt=0, allow_inf_nan=False)
    review_sample_rate: Rate = 1
    review_max_age_hours: float | None = Field(None, gt=0)
    review_lease_seconds: float = Field(300, gt=0, le=86_400)
    review_wait_seconds: float = Field(2, gt=0, le=600)
    """How long a response waits for its image to be stored before it says `not_queued`."""
    audit_rate: Rate = 0.01
    audit_daily_limit: int = Field(200, ge=0)
    webhook_url: SecretStr | None = None
    webhook_secret: SecretStr | None = Field(None, validate_default=True)

    log_level: Literal["debug", "info", "warning", "error"] = "info"
    decision_log: Path | None = None
    """A file that gets a line for every image, or `-` for standard output."""

    @field_validator("port", mode="before")
    @classmethod
    def _not_a_service_link(cls, value: object) -> object:
        # Kubernetes sets HPNET_PORT=tcp://10.0.0.1:80 in every pod near a Service named hpnet.
        linked = isinstance(value, str) and value.startswith("tcp://")
        return cls.model_fields["port"].default if linked else value

    @field_validator("data_dir", "learn_from")
    @classmethod
    def _on_this_machine(cls, path: Path | None) -> Path | None:
        if path and is_address(path):
            raise ValueError("Give a folder. Only bundles can be at s3:// addresses")
        return path

    @field_validator("root_path")
    @classmethod
    def _prefix(cls, value: str) -> str:
        path = f"/{value.strip().strip('/')}".removesuffix("/")
        if not re.fullmatch(r"(/[\w~-][\w.~-]*)*", path, re.ASCII):
            raise ValueError("Give a path such as /hpnet, of letters, digits and - . _ ~")
        return path

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _origins(cls, value: str | list[str]) -> list[str]:
        given = value.replace(",", " ").split() if isinstance(value, str) else value
        return [_origin(each) for each in given]

    @field_validator("classes")
    @classmethod
    def _name_classes(cls, text: str | None, info: ValidationInfo) -> str | None:
        if text is None:
            return None
        names = [name for name in map(class_name, text.split(",")) if name]
        if info.data.get("bundle"):
            raise ValueError("Give a bundle or classes, not both")
        if len(names) < 2 or len({name.casefold() for name in names}) < len(names):
            raise ValueError("Name at least two, each once, such as good,scratch,dent")
        if odd := [name for name in names if name in PLACEHOLDERS or not re.match(PRINTABLE, name)]:
            raise ValueError(f"{odd[0]!r} is no name for a class")
        return ",".join(names)

    @field_validator("named_keys")
    @classmethod
    def _name_keys(cls, given: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        if given is not None:
            tokens = filter(None, map(info.data.get, ("api_keys", "admin_token")))
            others = [each.strip() for t in tokens for each in t.get_secret_value().split(",")]
            keys.named(given.get_secret_value(), others)
        return given

    @field_validator("log_level", mode="before")
    @classmethod
    def _any_case(cls, value: object) -> str:
        return str(value).lower()

    @field_validator("webhook_url")
    @classmethod
    def _over_http(cls, url: SecretStr | None) -> SecretStr | None:
        try:
            return url and SecretStr(str(HttpUrl(url.get_secret_value().strip())))
        except ValidationError:
            raise ValueError("Give a URL that begins with https:// or http://") from None

    @field_validator("webhook_secret")
    @classmethod
    def _signs_webhooks(cls, secret: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        with suppress(ValueError):
            if not info.data.get("webhook_url") or len(_key(secret)) >= 24:
                return secret
        raise ValueError(
            "A webhook needs a secret of at least 24 bytes in base64, such as the output of: "
            "echo whsec_$(openssl rand -base64 32)"
        )

    @classmethod
    def load(cls, **flags: Any) -> Self:
        """Flags win over variables, and a flag of None was not given."""
        given = {name: value for name, value in flags.items() if value is not None}
        if given.keys() & GOALS:  # promises add up, and any other goal stands alone
            given = dict.fromkeys(GOALS if given.keys() & PLAIN_GOALS else PLAIN_GOALS) | given
        try:
            return cls(**given)
        except ValidationError as error:
            first = error.errors()[0]
            name = str(first["loc"][0])
            cause = first["msg"].removeprefix("Value error, ")
            raise StartError(f"The setting {name} (HPNET_{name.upper()}): {cause}.") from None

    @property
    def keyless(self) -> bool:
        """Whether classifying needs no key."""
        return self.api_keys is None and self.named_keys is None

    @property
    def review_max_bytes(self) -> int:
        return int(self.review_max_mib * 2**20)

    @property
    def webhook_key(self) -> bytes:
        return _key(self.webhook_secret)

    @property
    def change(self) -> Intent:
        return Intent.parse(**{name: getattr(self, name) for name in (*GOALS, "budget")})
