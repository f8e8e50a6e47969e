"""What reviewers and admins send and get. What applications get is in `hpnet.schemas`."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from hpnet.answers import Guess, Reason
from hpnet.schemas import PRINTABLE, Labelling, StatedPromise
from hpnet_service.audits.promises import AuditedPromise
from hpnet_service.audits.traffic import Rates
from hpnet_service.audits.verdicts import AuditedError


class Identity(BaseModel):
    name: str = Field(description="As labels record it.")
    role: Literal["application", "reviewer", "admin"] = Field(description="What the token may do.")


class ClassList(BaseModel):
    id: str = Field(description="As in a claim's `class_list`.")
    classes: list[str] = Field(description="The labels that may be given.")


class Claim(BaseModel):
    id: str = Field(description="The image's id on the review routes.")
    lease: str = Field(description="Send it with the label, skip, release or undo.")
    expires_at: datetime = Field(description="From then on, others can claim the image.")
    lease_seconds: float = Field(description="How long a claim or a renewal lasts.")
    class_list: str = Field(description="The id of the classes that the image was queued under.")
    suggestions: list[Guess] = Field(description="Empty for an audit.")
    reason: Reason | None = Field(description="Why it was rejected. Null for an audit.")
    hardness: float | None = Field(description="From 0 to 1. Null for an audit.")
    audit: bool = Field(description="Whether it was drawn at random, to check the promise.")
    reference: str | None = Field(description="The application's own id for the image.")
    queued_at: datetime = Field(description="When it began to wait.")
    backlog: int = Field(description="The images that wait, this one included.")


class Counts(BaseModel):
    waiting: int = Field(description="Images without a label, whoever holds or skipped them.")
    skipped: int = Field(description="Of those, the ones that the caller skipped within an hour.")


class Leased(BaseModel):
    model_config = ConfigDict(extra="forbid")

    lease: str = Field(description="The claim's.")


class Choice(BaseModel):
    """A class, or none of them."""

    model_config = ConfigDict(extra="forbid")

    label: str | None = Field(default=None, description="One of the image's classes.")
    none_of_these: bool = Field(default=False, description="In place of a `label`.")
    proposed: Annotated[str, Field(max_length=200, pattern=PRINTABLE)] | None = Field(
        default=None, description="A new class, with `none_of_these`."
    )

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
    id: str = Field(description="The image's id on the review routes.")
    class_list: str = Field(description="The id of the classes that it was queued under.")
    audit: bool = Field(description="Whether it was drawn as an audit.")


class Purged(BaseModel):
    images: int = Field(description="How many were erased.")
    bytes: int = Field(description="Their size.")
    kept: int = Field(description="Exported images that stay, since the learner uses them.")


class Backlog(BaseModel):
    items: int = Field(description="The images that wait, audits included.")
    bytes: int = Field(description="Their size.")
    audits: int = Field(description="The audits among them.")
    oldest_age_seconds: float | None = Field(description="Null while nothing waits.")
    max_items: int = Field(description="The cap on rejected images that wait.")
    max_bytes: int = Field(description="The cap on their size.")


class Alarm(BaseModel):
    on: bool = Field(description="Whether audits contradict the promise.")
    broken: list[StatedPromise] = Field([], description="The promises that they contradict.")
    since: datetime | None = Field(description="When it fired. Null while it is off.")
    acknowledged_by: str | None = Field(description="Who last turned it off.")
    acknowledged_at: datetime | None = Field(description="When they did.")


class Status(BaseModel):
    enabled: bool = Field(description="Whether images are queued and audited.")
    sample_rate: float = Field(description="The share of rejected images that is queued.")
    audit_rate: float = Field(description="The share of requests audited, below the daily limit.")
    audit_daily_limit: int = Field(description="The most audits in a day.")
    backlog: Backlog = Field(description="What waits for a person.")
    labelled: int = Field(description="How many images have a label.")
    expired: int = Field(description="How many reached the maximum age without one.")
    traffic: Rates = Field(description="Of all replicas, over at most a day.")
    audit: AuditedError = Field(description="What the audits show.")
    promises: list[AuditedPromise] = Field(description="What they show of each promise.")
    alarm: Alarm = Field(description="The test of the promise.")
