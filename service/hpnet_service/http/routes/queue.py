"""Watching and tending the queue."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query

from hpnet.schemas import Erased
from hpnet_service.audits import verdicts
from hpnet_service.http.auth import Role
from hpnet_service.http.dependencies import Id, TheInstance, TheQueue, Who, holder_of
from hpnet_service.review import images, labels
from hpnet_service.review.documents import Choice, Item, Purged, Status
from hpnet_service.review.erasure import erasing
from hpnet_service.review.results.search import Selection

router = APIRouter(
    prefix="/admin/review", tags=["admin"], dependencies=[Depends(holder_of(Role.ADMIN))]
)


@router.get("/status")
def status(instance: TheInstance) -> Status:
    """The backlog, the traffic, the audited error and the alarm."""
    return instance.review.status()


@router.post("/alarm/acknowledge")
def acknowledge(instance: TheInstance, who: Who) -> Status:
    """Turn the alarm off, and start its test afresh."""
    verdicts.acknowledge(instance.review.queue, who)
    return instance.review.status()


@router.post("/purge")
def purge(queue: TheQueue) -> Purged:
    """Erase the bytes of the images that have been exported. Their labels stay."""
    return images.purge(queue)


@router.post("/erase")
def erase(
    selection: Selection,
    queue: TheQueue,
    who: Who,
    dry_run: Annotated[bool, Query(description="Only count what would be erased.")] = False,
) -> Erased:
    """Erase references, and the bytes and cached features of their images. Labels stay."""
    return erasing.preview(queue, selection) if dry_run else erasing.erase(queue, selection, who)


@router.get("/{id}/labels")
def label_history(id: Id, queue: TheQueue) -> list[Item]:
    """Every label that the image has had, oldest first."""
    return labels.history(queue, id)


@router.put("/{id}/label")
def correct(id: Id, choice: Choice, instance: TheInstance, who: Who) -> Item:
    """Correct or give a label, without a lease."""
    item = labels.correct(instance.review.queue, id, who, choice)
    instance.review.metrics.labels.inc()
    return item


@router.delete("/{id}/image", status_code=204)
def delete_image(id: Id, queue: TheQueue, who: Who) -> None:
    """Erase an image's bytes. A label stays; an unlabelled image becomes `deleted`."""
    erasing.erase_item(queue, id, who)
