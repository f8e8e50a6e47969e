"""Labels, for the application that sent the images."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query

from hpnet.schemas import Result, Results
from hpnet_service.errors import Forbidden
from hpnet_service.http.auth import Principal, Role
from hpnet_service.http.dependencies import OPTIONAL_KEY, Id, TheQueue, application, holder_of
from hpnet_service.review.results import feed

router = APIRouter(prefix="/results", tags=["results"])


async def _no_reviewer(caller: Annotated[Principal, Depends(holder_of(Role.APPLICATION))]) -> None:
    if caller.role == Role.REVIEWER:
        raise Forbidden("The feed needs an application key or the admin token.")


@router.get("", name="feed", dependencies=[Depends(_no_reviewer)])
def changes(
    queue: TheQueue,
    after: Annotated[str, Query(pattern=r"^[0-9]{0,18}$", description="The last `cursor`.")] = "",
    limit: Annotated[int, Query(ge=1, le=1000, description="The most results.")] = 100,
) -> Results:
    """Every label, correction, undo, expiry and deletion, oldest first."""
    return feed.after(queue, int(after or 0), limit)


@router.get("/{id}", dependencies=[Depends(application)], openapi_extra=OPTIONAL_KEY)
def result(id: Id, queue: TheQueue) -> Result:
    """The state of an image that was queued and, once a person has given it, its label."""
    return feed.result(queue, id)
