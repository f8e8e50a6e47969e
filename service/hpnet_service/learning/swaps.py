"""The dry run of a swap: the served model against another, on recent draws."""

from collections.abc import Iterator

import sqlalchemy as sa
from pydantic import Field

from hpnet.inference.comparison import Comparison, Example, compare
from hpnet.policy.intent import Intent
from hpnet.schemas import ModelInfo
from hpnet_service.audits import draws
from hpnet_service.models.policies import changes
from hpnet_service.models.replica import Replica
from hpnet_service.storage.queue import read_totals
from hpnet_service.storage.tables import images

_MOST_IMAGES = 200


class Swapped(ModelInfo):
    comparison: Comparison | None = Field(
        None, description="In a dry run, on recent draws. Null if none has been labelled."
    )


def preview(replica: Replica, name: str, change: Intent, override: bool) -> Swapped:
    """Check a bundle as a swap would, and forecast its policy from validation records."""
    active, database = replica.active, replica.history.database
    model = replica.catalogue.load(replica.catalogue.named(name))
    policy, _ = changes.apply(replica.history, model, change, model.preview, override)
    with database.read() as connection:
        after = read_totals(connection).draws_after
    drawn = draws.labels(database, after, active.policy.intent).drawn
    unlearnt = [each for each in drawn if each.calibrates]
    classes = active.model.bundle.manifest.classes + model.bundle.manifest.classes

    def examples() -> Iterator[Example]:
        for image in unlearnt[-_MOST_IMAGES:]:
            with database.read() as connection:
                query = sa.select(images.c.data).where(images.c.digest == image.digest)
                data = connection.scalar(query)
            if data is not None:
                yield Example(image.digest, image.among(classes), data)

    found = compare((active.model, active.policy), (model, policy), examples(), workers=1)
    info = active.preview_swap(model, policy)
    return Swapped(**dict(info), comparison=found if found.images else None)
