"""Labels, for the application that sent the images."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query

from hpnet.schemas import Result, Results
from hpnet_service.errors import Forbidden, InvalidRequest
from hpnet_service.http.auth import Principal, Role
from hpnet_service.http.dependencies import OPTIONAL_KEY, Id, TheQueue, application, holder_of
from hpnet_service.review.results import feed, search
from hpnet_service.review.results.search import OF_APPLICATION, Application, Selection

_CURSOR = r"^([0-9]{0,18}|[0-9a-f]{32})$"

router = APIRouter(prefix="/results", tags=["results"])


async def _scope(
    caller: Annotated[Principal, Depends(holder_of(Role.APPLICATION))],
    application: Annotated[Application | None, Query(description=OF_APPLICATION)] = None,
) -> str | None:
    if caller.role == Role.REVIEWER:
        raise Forbidden("Listing results needs an application key or the admin token.")
    if caller.scope and application not in (None, caller.scope):
        raise Forbidden("Only the admin token reads the results of another application.")
    return caller.scope or application


@router.get("", name="feed")
def changes(
    queue: TheQueue,
    scope: Annotated[str | None, Depends(_scope)],
    after: Annotated[str, Query(pattern=_CURSOR, description="The last `cursor`.")] = "",
    limit: Annotated[int, Query(ge=1, le=1000, description="The most results.")] = 100,
    reference: Annotated[str | None, Query(description="Search for this reference.")] = None,
    prefix: Annotated[str | None, Query(description="Search for those that begin so.")] = None,
) -> Results:
    """Every label, correction, undo, expiry and deletion, oldest first.

    A search gives each result that it finds once, as it stands.
    """
    if reference is not None or prefix is not None:
        return search.find(queue, Selection.parse(reference, prefix, scope), after, limit)
    if len(after) == 32:
        raise InvalidRequest("`after` is a search's cursor. Repeat its `reference` or `prefix`.")
    return feed.after(queue, int(after or 0), limit, scope)


@router.get("/{id}", openapi_extra=OPTIONAL_KEY)
def result(id: Id, queue: TheQueue, caller: Annotated[Principal, Depends(application)]) -> Result:
    """The state of an image that was queued and, once a person has given it, its label."""
    return feed.result(queue, id, caller.scope)
