"""Watching and tending the queue."""

from fastapi import APIRouter, Depends

from hpnet_service.audits import verdicts
from hpnet_service.http.auth import Role
from hpnet_service.http.routes.context import Id, TheService, TheStore, Who, holder_of
from hpnet_service.review import images, labels
from hpnet_service.review.documents import Choice, Item, Purged, Status

router = APIRouter(
    prefix="/admin/review", tags=["admin"], dependencies=[Depends(holder_of(Role.ADMIN))]
)


@router.get("/status")
def status(service: TheService) -> Status:
    """The backlog, the traffic, the audited error and the alarm."""
    return service.review.status()


@router.post("/alarm/acknowledge")
def acknowledge(service: TheService, who: Who) -> Status:
    """Turn the alarm off, and start its test afresh."""
    verdicts.acknowledge(service.review.store, who)
    return service.review.status()


@router.post("/purge")
def purge(store: TheStore) -> Purged:
    """Erase the bytes of the images that have been exported. Their labels stay."""
    return images.purge(store)


@router.get("/{id}/labels")
def label_history(id: Id, store: TheStore) -> list[Item]:
    """Every label that the image has had, oldest first."""
    return labels.history(store, id)


@router.put("/{id}/label")
def correct(id: Id, choice: Choice, service: TheService, who: Who) -> Item:
    """Correct or give a label, without a lease."""
    item = labels.correct(service.review.store, id, who, choice)
    service.review.metrics.labels.inc()
    return item


@router.delete("/{id}/image", status_code=204)
def delete_image(id: Id, store: TheStore, who: Who) -> None:
    """Erase an image's bytes. A label stays; an unlabelled image becomes `deleted`."""
    images.delete(store, id, who)
