"""The documents that the server sends and `Client` reads, apart from `Answer`."""

from datetime import UTC, datetime
from typing import Literal, Self

from pydantic import BaseModel, Field, field_validator

from hpnet.answers import Answer
from hpnet.policy.forecast import Forecast
from hpnet.policy.intent import Intent
from hpnet.policy.promises import Kind, Promise
from hpnet.policy.resolving import Policy

PROBLEM_TYPE = "urn:hpnet:error:"
MAX_BATCH = 256
MAX_REFERENCE = 256
PRINTABLE = r"^[^\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]*$"
"""No controls, line separators or overrides of direction. Joiners and direction marks are text."""

ItemState = Literal["queued", "labelled", "answered", "expired", "deleted"]
"""A person has `labelled` an image, and a first model has `answered` one that waited for it."""


class Problem(BaseModel):
    """An error, as in RFC 9457."""

    type: str = Field(description=f"`{PROBLEM_TYPE}` and the error's name, or `about:blank`.")
    title: str = Field(description="The name of the HTTP status.")
    status: int = Field(description="The HTTP status.")
    detail: str = Field(description="What was wrong, and what to do about it.")
    reachable: float | None = Field(None, description="A target error that can be certified.")


class Failure(BaseModel):
    """An image of a batch that could not be read."""

    status: Literal["error"] = Field(
        default="error", description="Tells this entry from an answer."
    )
    error: Problem = Field(description="Why the image could not be read.")
    reference: str | None = Field(
        default=None, description="The application's own id for the image."
    )


class Batch(BaseModel):
    results: list[Answer | Failure] = Field(description="One for each image, in the order sent.")


class PolicyState(BaseModel):
    """A policy as it is served, or a preview of one. Expectations come from validation images."""

    model: str = Field(description="The bundle's id.")
    version: int = Field(description="Of the policy that is served, also in a preview.")
    dry_run: bool = Field(description="Whether this is a preview.")
    intent: Intent = Field(description="The goal and the budget that were asked for.")
    threshold: float = Field(description="Images with a greater hardness are rejected.")
    thresholds: dict[str, float] = Field(
        {}, description="By answer, under promises for a class. `threshold` is then the greatest."
    )
    certified: bool = Field(
        description="Whether the promises are guaranteed. In a preview: whether that is likely."
    )
    error_bound: float | None = Field(
        description="On all answers. Null in a preview, and if only classes have promises."
    )
    guarantee: str | None = Field(description="The promise as a sentence. Null in a preview.")
    expected_reject_rate: float = Field(description="The share of images that is rejected.")
    expected_error: float | None = Field(description="The share of accepted images that is wrong.")
    expected_cost: float = Field(description="Mean classifier cost, where the costliest is 1.")
    forecast: Forecast | None = Field(None, description="Only in the preview of a promise.")


class PolicyEntry(BaseModel):
    """One change of policy or model. Those of database revision 0002 lack the last three fields."""

    version: int = Field(description="Rises by one with each change.")
    at: datetime = Field(description="When the change was made.")
    who: str = Field(description="The admin, or the host that started.")
    action: Literal["start", "policy", "model"] = Field(
        description="A server's start, a new policy or a swap."
    )
    model: str = Field(description="The bundle's id.")
    bundle: str = Field(description="A name in the models folder, or a path.")
    intent: Intent = Field(description="The goal and the budget that were asked for.")
    threshold: float = Field(description="As resolved by the replica that made the change.")
    precision: str | None = Field(None, description="Of the replica that made the change.")
    resolved: dict[str, Policy] = Field({}, description="For each precision that has served it.")
    pinned: Intent | None = Field(None, description="What admins have set, and no start loosens.")

    @field_validator("at")
    @classmethod
    def _in_utc(cls, at: datetime) -> datetime:
        return at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)  # SQLite keeps no zone


class RouteInfo(BaseModel):
    name: str = Field(description="As in an answer's `route`.")
    network: str = Field(description="The classifier's architecture.")
    cost: float = Field(description="Of one run, where the costliest route's is 1.")


class StatedPromise(BaseModel):
    kind: Kind = Field(description="Its field in an intent.")
    label: str = Field(description="Its class. Empty for the error of all answers.")
    rate: float = Field(description="The most that was promised.")

    def __str__(self) -> str:
        return str(Promise(self.kind, self.label, self.rate))


class AlarmNotice(BaseModel):
    """Audits contradict the promise."""

    message: str = Field(description="What it means, for people.")
    since: datetime = Field(description="When the alarm fired.")
    broken: list[StatedPromise] = Field([], description="The promises that audits contradict.")


class ModelInfo(BaseModel):
    id: str = Field(description="The bundle's id.")
    classes: list[str] = Field(description="The labels that it can give.")
    trained: bool = Field(True, description="False while there is no model to answer.")
    device: str = Field(description="Where this replica runs it.")
    precision: str = Field(description="Of the files that this replica runs.")
    hpnet: str = Field(description="The HP-Net's network.")
    routes: list[RouteInfo] = Field(description="Its classifiers, from the cheapest.")
    policy: PolicyState = Field(description="The policy that it is served under.")
    guarantee: str = Field(description="The promise as a sentence.")
    alarm: AlarmNotice | None = Field(None, description="Null unless the audits' alarm is on.")


class Labelling(BaseModel):
    """Where an image stands in the review queue."""

    state: ItemState = Field(description="Only `queued` images wait for a person.")
    label: str | None = Field(description='Null until labelled, and for "none of these".')
    proposed: str | None = Field(description='A new class, proposed with "none of these".')
    by: str | None = Field(description="Who made the last change: a person, or a model's id.")
    at: datetime | None = Field(description="When the last change was made.")
    revision: int = Field(description="Of two documents for one id, the newer has the higher.")


class Result(Labelling):
    """What became of a request that was queued or audited."""

    id: str = Field(description="The answer's.")
    reference: str | None = Field(description="The application's own id for the image.")
    application: str | None = Field(None, description="The name of the key that sent the image.")
    item: str = Field(description="The image's id on the review routes.")
    received_at: datetime = Field(description="When the image was classified.")
    audit: bool = Field(description="Whether the request was drawn as an audit.")
    model: str = Field(description="The bundle's id.")
    policy_version: int = Field(description="Of the policy that decided.")


class Results(BaseModel):
    results: list[Result] = Field(description="One for each change or match, oldest first.")
    cursor: str = Field(description="The next request's `after`.")
    more: bool = Field(description="Whether further ones are ready.")


class Erased(BaseModel):
    """What an erasure took or, in a dry run, would take."""

    results: int = Field(description="The results that lose their reference.")
    images: int = Field(description="The stored images that lose their bytes.")
    bytes: int = Field(description="Their size.")
    shared: int = Field(description="Other results that sent those bytes. They lose them too.")
    audits: int = Field(description="The audits among those images.")
    dry_run: bool = Field(description="Whether this is a preview.")
    overwritten: bool = Field(
        False,
        description="Whether the database's files are sure to hold no remnant. "
        "`hpnet review compact` sees to that.",
    )


class Event(BaseModel):
    """The body of a webhook."""

    type: Literal["rejected", "labelled", "answered", "requeued", "expired", "deleted"]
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
