"""What an admin sees of learning, and adopting a class that reviewers proposed."""

from collections import Counter

import sqlalchemy as sa
from pydantic import BaseModel, Field

from hpnet.policy.placeholders import PLACEHOLDERS
from hpnet.policy.promises import class_name
from hpnet_service.errors import InvalidRequest
from hpnet_service.learning.situation import Round, Situation
from hpnet_service.models.replica import Replica
from hpnet_service.storage.database import Database
from hpnet_service.storage.tables import items, labels, learner, traffic

_MOST_POINTS = 96

_PROPOSED = (
    sa.select(labels.c.proposed)
    .join_from(items, labels, labels.c.revision == items.c.revision)
    .where(labels.c.proposed.is_not(None))
)


class Share(BaseModel):
    at: float = Field(description="The start of a stretch of time, in Unix seconds.")
    images: int = Field(description="Classified in that time.")
    answered: float = Field(description="The share of them that the model answered at once.")


class Learning(BaseModel):
    running: bool = Field(description="Whether a learner is at work on the database.")
    due: bool = Field(description="Whether a round is under way, or is about to be.")
    fault: str | None = Field(description="Why its last round broke off, if it did.")
    next_step: str = Field(description="Where learning stands, for people.")
    labels: int = Field(description="How many images people have labelled.")
    labels_needed: int | None = Field(description="About how many more the next step needs.")
    offered: str | None = Field(description="A certified bundle that an admin can promote.")
    classes: list[str] = Field(description="Those of the next model.")
    proposed: dict[str, int] = Field(description="Other classes, and how often each was proposed.")
    shares: list[Share] = Field(description="Over the last week, oldest first.")
    rounds: list[Round] = Field(description="Oldest first.")


def status(replica: Replica) -> Learning:
    database, classes = replica.history.database, replica.active.model.bundle.manifest.classes
    now = Situation.read(database, replica.history.latest(), classes)
    with database.read() as connection:
        until, fault = connection.execute(sa.select(learner.c.until, learner.c.fault)).one()
        proposed, shares = _proposed(connection), _shares(connection)
    return Learning(
        running=until > now.at,
        due=now.due,
        fault=fault,
        next_step=now.next_step,
        labels=now.labels,
        labels_needed=now.labels_needed,
        offered=now.offered and now.offered.bundle,
        classes=now.classes,
        proposed={name: n for name, n in proposed.most_common() if name not in now.classes},
        shares=shares,
        rounds=now.rounds,
    )


def adopt(database: Database, name: str) -> None:
    """Later models learn the class from the images for which it was proposed."""
    with database.write() as connection:
        if (name := class_name(name)) not in _proposed(connection):
            raise InvalidRequest("No reviewer has proposed a class of that name.")
        adopted = connection.execute(sa.select(learner.c.adopted).with_for_update()).scalar_one()
        connection.execute(learner.update().values(adopted=sorted({*adopted, name})))


def _proposed(connection: sa.Connection) -> Counter[str]:
    names = map(class_name, connection.scalars(_PROPOSED))
    return Counter(name for name in names if name not in PLACEHOLDERS)


def _shares(connection: sa.Connection) -> list[Share]:
    ends = sa.select(sa.func.min(traffic.c.minute), sa.func.max(traffic.c.minute))
    first, last = connection.execute(ends).one()
    minutes = ((last or 0) - (first or 0)) // _MOST_POINTS + 1
    stretch = (traffic.c.minute // sa.literal_column(str(minutes), sa.Integer)).label("stretch")
    sums = sa.select(stretch, sa.func.sum(traffic.c.images), sa.func.sum(traffic.c.rejected))
    return [
        Share(at=60 * minutes * at, images=images, answered=1 - rejected / images)
        for at, images, rejected in connection.execute(sums.group_by(stretch).order_by(stretch))
    ]
