"""What reviewers and admins send and get. What applications get is in `hpnet.schemas`."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from hpnet.answers import Guess, Reason
from hpnet.schemas import PRINTABLE, Labelling
from hpnet_service.audits.traffic import Rates
from hpnet_service.audits.verdicts import AuditedError


class Identity(BaseModel):
    name: str
    role: Literal["application", "reviewer", "admin"]


class ClassList(BaseModel):
    id: str
    classes: list[str]


class Claim(BaseModel):
    id: str
    lease: str
    expires_at: datetime
    lease_seconds: float
    class_list: str = Field(description="The id of the classes that the image was queued under.")
    suggestions: list[Guess] = Field(description="Empty for an audit.")
    reason: Reason | None
    hardness: float | None
    audit: bool
    reference: str | None
    queued_at: datetime
    backlog: int


class Counts(BaseModel):
    waiting: int = Field(description="Images without a label, whoever holds or skipped them.")
    skipped: int = Field(description="Of those, the ones that the caller skipped within an hour.")


class Leased(BaseModel):
    model_config = ConfigDict(extra="forbid")

    lease: str


class Choice(BaseModel):
    """A class, or none of them."""

    model_config = ConfigDict(extra="forbid")

    label: str | None = None
    none_of_these: bool = False
    proposed: Annotated[str, Field(max_length=200, pattern=PRINTABLE)] | None = None

    @model_validator(mode="after")
    def _one_answer(self) -> Self:
        self.proposed = (self.proposed or "").strip() or None
        if self.none_of_these == (self.label is not None):
            raise ValueError('Give either a `label` or `"none_of_these": true`')
        if self.proposed and not self.none_of_these:
            raise ValueError('`proposed` goes with `"none_of_these": true`')
        return self


class LeasedChoice(Choice, Leased):
    pass


class Item(Labelling):
    id: str
    class_list: str
    audit: bool


class Purged(BaseModel):
    images: int
    bytes: int


class Backlog(BaseModel):
    items: int
    bytes: int
    audits: int
    oldest_age_seconds: float | None
    max_items: int
    max_bytes: int


class Alarm(BaseModel):
    on: bool
    since: datetime | None
    acknowledged_by: str | None
    acknowledged_at: datetime | None


class Status(BaseModel):
    enabled: bool
    sample_rate: float
    audit_rate: float
    audit_daily_limit: int
    backlog: Backlog
    labelled: int
    expired: int
    traffic: Rates
    audit: AuditedError
    alarm: Alarm
