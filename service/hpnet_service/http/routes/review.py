"""Labelling. These block, so FastAPI runs them on threads."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Response

from hpnet.images.formats.signatures import identify
from hpnet_service.http.auth import Principal, Role
from hpnet_service.http.dependencies import Id, TheInstance, TheQueue, holder_of
from hpnet_service.review import images, labels, leases
from hpnet_service.review.documents import (
    Claim,
    ClassList,
    Counts,
    Identity,
    Item,
    Leased,
    LeasedChoice,
)
from hpnet_service.review.tools import batches, reports
from hpnet_service.review.tools.documents import AT_ONCE, Claims, Reports, Standings

_reviewer = Depends(holder_of(Role.REVIEWER))
Reviewer = Annotated[Principal, _reviewer]

_INERT = {
    "x-content-type-options": "nosniff",
    "content-security-policy": "default-src 'none'; sandbox",
    "cache-control": "no-store",
}
"""A file can be an image and a page at once, and no browser may take it for the page."""
_ANY_IMAGE: dict[int | str, dict[str, Any]] = {200: {"content": {"image/*": {}}}}

router = APIRouter(tags=["review"])


@router.get("/whoami")
async def whoami(caller: Annotated[Principal, Depends(holder_of(Role.APPLICATION))]) -> Identity:
    """The name and role of the token."""
    return Identity.model_validate({"name": caller.name, "role": caller.role.name.lower()})


@router.post("/review/claim", response_model=Claim, responses={204: {"description": "None waits."}})
def claim(reviewer: Reviewer, queue: TheQueue) -> Claim | Response:
    """Lease the next image."""
    return leases.claim(queue, reviewer.name) or Response(status_code=204)


@router.post("/review/claims")
def claim_many(
    tool: Reviewer,
    queue: TheQueue,
    count: Annotated[int, Query(ge=1, le=AT_ONCE, description="The most to lease.")] = AT_ONCE,
) -> Claims:
    """Lease images for a labelling tool, with the audits mixed in at random."""
    return Claims(claims=batches.claim(queue, tool.name, count))


@router.post("/review/reports")
def report(sent: Reports, tool: Reviewer, instance: TheInstance) -> Standings:
    """Say what a labelling tool has for each image. That renews the leases of those that wait."""
    standings, new_labels = reports.settle(instance.review.queue, tool.name, sent.reports)
    instance.review.metrics.labels.inc(new_labels)
    return Standings(standings=standings)


@router.get("/review/queue")
def counts(reviewer: Reviewer, queue: TheQueue) -> Counts:
    """How many images wait, and how many of them this reviewer has skipped."""
    return leases.counts(queue, reviewer.name)


@router.post("/review/recall", status_code=204)
def recall(reviewer: Reviewer, queue: TheQueue) -> None:
    """Let claims offer again what this reviewer has skipped."""
    leases.recall(queue, reviewer.name)


@router.get("/review/classes/{id}", dependencies=[_reviewer])
def class_list(id: Id, queue: TheQueue, response: Response) -> ClassList:
    """The classes that a claim's `class_list` stands for."""
    response.headers["cache-control"] = "private, max-age=86400, immutable"
    return labels.class_list(queue, id)


@router.get(
    "/review/{id}/image", dependencies=[_reviewer], response_class=Response, responses=_ANY_IMAGE
)
def image(id: Id, queue: TheQueue) -> Response:
    """The bytes as the application sent them."""
    data = images.original(queue, id)
    format = identify(data)
    saved = {"content-disposition": f'attachment; filename="{id}{format.extension}"'}
    return Response(data, headers=_INERT | saved, media_type=format.media_type)


@router.get(
    "/review/{id}/preview", dependencies=[_reviewer], response_class=Response, responses=_ANY_IMAGE
)
async def preview(
    id: Id,
    instance: TheInstance,
    size: Annotated[int, Query(ge=16, le=16384, description="In pixels.")] = 1600,
) -> Response:
    """An upright sRGB JPEG with no side above `size`."""
    levels = instance.replica.active.model.bundle.manifest.levels
    jpeg = await instance.previews.jpeg(id, size, levels)
    return Response(jpeg, headers=_INERT, media_type="image/jpeg")


@router.post("/review/{id}/label")
def label(id: Id, choice: LeasedChoice, reviewer: Reviewer, instance: TheInstance) -> Item:
    """Give a class, or none of them. Repeating the request changes nothing."""
    item, new = leases.label(instance.review.queue, id, reviewer.name, choice)
    if new:
        instance.review.metrics.labels.inc()
    return item


@router.post("/review/{id}/renew")
def renew(id: Id, held: Leased, reviewer: Reviewer, queue: TheQueue) -> Claim:
    """Start the lease's time afresh, with the caller as its holder."""
    return leases.renew(queue, id, reviewer.name, held.lease)


@router.post("/review/{id}/skip", status_code=204)
def skip(id: Id, held: Leased, reviewer: Reviewer, queue: TheQueue) -> None:
    """Leave the image to others, at the back of the queue."""
    leases.skip(queue, id, reviewer.name, held.lease)


@router.post("/review/{id}/release", status_code=204)
def release(id: Id, held: Leased, reviewer: Reviewer, queue: TheQueue) -> None:
    """Give the image back, in its place."""
    leases.release(queue, id, reviewer.name, held.lease)


@router.post("/review/{id}/undo")
def undo(id: Id, held: Leased, reviewer: Reviewer, queue: TheQueue) -> Claim:
    """Take back the label or skip that was made with this lease, and lease the image again."""
    return leases.undo(queue, id, reviewer.name, held.lease)
