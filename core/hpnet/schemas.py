"""The documents that the server sends and `Client` reads, apart from `Answer`."""

from datetime import UTC, datetime
from typing import Literal, Self

from pydantic import BaseModel, Field, field_validator

from hpnet.answers import Answer
from hpnet.policy.forecast import Forecast
from hpnet.policy.intent import Intent
from hpnet.policy.resolving import Policy

PROBLEM_TYPE = "urn:hpnet:error:"
MAX_BATCH = 256
PRINTABLE = r"^[^\x00-\x1f\x7f]*$"

ItemState = Literal["queued", "labelled", "expired", "deleted"]


class Problem(BaseModel):
    """An error, as in RFC 9457."""

    type: str = Field(description=f"`{PROBLEM_TYPE}` and the error's name, or `about:blank`.")
    title: str
    status: int
    detail: str = Field(description="What was wrong, and what to do about it.")
    reachable: float | None = Field(None, description="A target error that can be certified.")


class Failure(BaseModel):
    """An image of a batch that could not be read."""

    status: Literal["error"] = "error"
    error: Problem
    reference: str | None = None


class Batch(BaseModel):
    results: list[Answer | Failure] = Field(description="One for each image, in the order sent.")


class PolicyState(BaseModel):
    """A policy as it is served, or a preview of one. Expectations come from validation images."""

    model: str
    version: int = Field(description="Of the policy that is served, also in a preview.")
    dry_run: bool
    intent: Intent
    threshold: float
    certified: bool = Field(
        description="Whether a target error is guaranteed. In a preview: whether it probably will."
    )
    error_bound: float | None = Field(description="Holds with 95% confidence. Null in a preview.")
    guarantee: str | None
    expected_reject_rate: float
    expected_error: float | None
    expected_cost: float
    forecast: Forecast | None = Field(None, description="Only in the preview of a target error.")


class PolicyEntry(BaseModel):
    """One change of policy or model. Those of database revision 0002 lack the last three fields."""

    version: int
    at: datetime
    who: str
    action: Literal["start", "policy", "model"]
    model: str
    bundle: str = Field(description="A name in the models folder, or a path.")
    intent: Intent
    threshold: float = Field(description="As resolved by the replica that made the change.")
    precision: str | None = Field(None, description="Of the replica that made the change.")
    resolved: dict[str, Policy] = Field({}, description="For each precision that has served it.")
    pinned: Intent | None = Field(None, description="What admins have set, and no start loosens.")

    @field_validator("at")
    @classmethod
    def _in_utc(cls, at: datetime) -> datetime:
        return at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)  # SQLite keeps no zone


class RouteInfo(BaseModel):
    name: str
    network: str
    cost: float


class AlarmNotice(BaseModel):
    """Audits contradict the promise."""

    message: str
    since: datetime


class ModelInfo(BaseModel):
    id: str
    classes: list[str]
    device: str
    precision: str
    hpnet: str = Field(description="The HP-Net's network.")
    routes: list[RouteInfo]
    policy: PolicyState
    guarantee: str
    alarm: AlarmNotice | None = Field(None, description="Null unless the audits' alarm is on.")


class Labelling(BaseModel):
    """Where an image stands in the review queue."""

    state: ItemState
    label: str | None = Field(description='Null until labelled, and for "none of these".')
    proposed: str | None = Field(description='A new class, proposed with "none of these".')
    by: str | None
    at: datetime | None
    revision: int = Field(description="Of two documents for one id, the newer has the higher.")


class Result(Labelling):
    """What became of a request that was queued or audited."""

    id: str = Field(description="The answer's.")
    reference: str | None
    item: str = Field(description="The image's id on the review routes.")
    received_at: datetime
    audit: bool
    model: str
    policy_version: int


class Results(BaseModel):
    results: list[Result]
    cursor: str = Field(description="The next request's `after`.")
    more: bool


class Event(BaseModel):
    """The body of a webhook."""

    type: Literal["rejected", "labelled", "requeued", "expired", "deleted"]
    timestamp: datetime
    data: Result

    @classmethod
    def of(cls, result: Result) -> Self:
        timestamp = max(result.received_at, result.at or result.received_at)
        if result.state != "queued":
            return cls(type=result.state, timestamp=timestamp, data=result)
        return cls(
            type="requeued" if result.revision else "rejected", timestamp=timestamp, data=result
        )
