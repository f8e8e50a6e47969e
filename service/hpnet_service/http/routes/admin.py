"""Tuning the policy and swapping the model. These block, so FastAPI runs them on threads."""

from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query, Response
from pydantic import BaseModel, ConfigDict, Field

from hpnet.policy.intent import Intent
from hpnet.policy.resolving import CurvePoint
from hpnet.schemas import PolicyEntry, PolicyState
from hpnet_service.http.auth import Role
from hpnet_service.http.dependencies import TheInstance, Who, holder_of
from hpnet_service.learning import status, swaps
from hpnet_service.models.active import ActiveModel

router = APIRouter(prefix="/admin", tags=["admin"], dependencies=[Depends(holder_of(Role.ADMIN))])


class Swap(BaseModel):
    model_config = ConfigDict(extra="forbid")

    bundle: str = Field(description="The name of a folder in the models folder.")
    policy: Intent = Field(Intent(), description="Changes the policy that the bundle last had.")
    override: bool = Field(False, description="Drop the promises that were set on the server.")


class Adoption(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str = Field(description="A class that reviewers have proposed.")


DryRun = Annotated[bool, Query(description="Preview from validation images, and change nothing.")]
IfMatch = Annotated[str | None, Header(description="Change only if this ETag is still current.")]


def _tagged(active: ActiveModel, response: Response) -> ActiveModel:
    response.headers["etag"] = f'"{active.version}"'
    return active


@router.get("/threshold")
async def get_policy(instance: TheInstance, response: Response) -> PolicyState:
    """The policy that is served."""
    return _tagged(instance.replica.active, response).state(instance.review.notice)


@router.put("/threshold")
def set_policy(
    change: Intent,
    instance: TheInstance,
    who: Who,
    response: Response,
    dry_run: DryRun = False,
    if_match: IfMatch = None,
) -> PolicyState:
    """Set a `threshold`, a `reject_rate` or promises such as `target_error`, or a `budget`."""
    if dry_run:
        return _tagged(instance.replica.active, response).preview(change)
    active = instance.replica.change(change, who, if_match)
    return _tagged(active, response).state(instance.review.notice)


@router.get("/threshold/history")
def history(
    instance: TheInstance,
    limit: Annotated[int, Query(ge=1, le=1000, description="The most entries.")] = 100,
    before: Annotated[int | None, Query(ge=1, lt=2**31, description="A version.")] = None,
) -> list[PolicyEntry]:
    """Who changed the policy or the model, and when. Newest first."""
    return instance.replica.history.entries(limit, before)


@router.get("/threshold/curve")
def curve(
    instance: TheInstance,
    budget: Annotated[float | None, Query(ge=0, le=1, description="As in a policy.")] = None,
) -> list[CurvePoint]:
    """Error against coverage on the validation images, at this budget or the one served."""
    active = instance.replica.active
    return active.model.curve(active.policy.intent.updated(Intent(budget=budget)))


@router.get("/models")
def models(instance: TheInstance) -> list[str]:
    """The bundles in the models folder."""
    return instance.replica.catalogue.names()


@router.put("/model")
def set_model(
    swap: Swap,
    instance: TheInstance,
    who: Who,
    response: Response,
    dry_run: DryRun = False,
    if_match: IfMatch = None,
) -> swaps.Swapped:
    """Verify and warm a bundle, then serve it. If it is bad, the old one goes on serving."""
    if dry_run:
        _tagged(instance.replica.active, response)
        return swaps.preview(instance.replica, swap.bundle, swap.policy, swap.override)
    active = instance.replica.change(swap.policy, who, if_match, swap.bundle, swap.override)
    return swaps.Swapped(**dict(_tagged(active, response).info(instance.review.notice)))


@router.get("/learning")
def learning(instance: TheInstance) -> status.Learning:
    """The share that the model answers, the labels so far, and what the next step needs."""
    instance.review.traffic.save()
    return status.status(instance.replica)


@router.post("/learning/classes")
def adopt(adoption: Adoption, instance: TheInstance) -> status.Learning:
    """Have the learner's next models learn a proposed class."""
    status.adopt(instance.database, adoption.name)
    return status.status(instance.replica)
