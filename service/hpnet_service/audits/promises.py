"""Each promise against the audits: which are broken, and how soon that would show."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray
from pydantic import Field

from hpnet.arrays import Bools
from hpnet.policy.intent import Intent
from hpnet.policy.promises import Kind, Promise
from hpnet.policy.routing import choose
from hpnet.schemas import StatedPromise
from hpnet_service.audits import alarm
from hpnet_service.models.active import ActiveModel
from hpnet_service.storage.tables import audits, items, labels, policies

_AUDITS = (
    sa.select(*audits.c["policy_version", "answer", "verdict", "error_bound"], labels.c.label)
    .outerjoin(items, items.c.id == audits.c.item)
    .outerjoin(labels, labels.c.revision == items.c.revision)
    .order_by(audits.c.serial)
)


class AuditedPromise(StatedPromise):
    images: int = Field(description="The labelled audits that it is a share of, under this policy.")
    errors: int = Field(description="Of those, the ones that count against it.")
    days_to_alarm: float | None = Field(
        description="About how long the alarm takes at this traffic, at twice the promised rate."
    )


@dataclass(frozen=True)
class Drawn:
    """Audits in the order drawn. A rejected image has no answer, and an open audit no label."""

    versions: NDArray[np.object_]
    answers: NDArray[np.object_]
    verdicts: NDArray[np.object_]
    error_bounds: NDArray[np.object_]
    labels: NDArray[np.object_]

    @classmethod
    def read(cls, connection: sa.Connection, which: sa.ColumnElement[bool]) -> Self:
        rows = connection.execute(_AUDITS.where(which)).all()
        return cls(*np.array([tuple(row) for row in rows], object).reshape(-1, 5).T)

    @property
    def labelled(self) -> Bools:
        return np.isin(self.verdicts, ("right", "wrong"))

    def count(self, promise: Promise, errors: Sequence[str]) -> tuple[Bools, Bools]:
        """Those that the promise is a share of, and those among them with one of these verdicts.

        An audit without a label counts as kindly as it could turn out, unless it is an error.
        """
        accepted, named = self.answers.astype(bool), self.answers == promise.label
        wrong = accepted & np.isin(self.verdicts, errors)
        if promise.kind != "max_miss":
            among = named if promise.label else accepted
            return among, among & wrong
        # An expired or erased audit is seldom of a rare class. Taken for misses, two would fire
        # the alarm. So, like skipped ones, they can only stall the audits.
        wrong &= ~named & ((self.verdicts != "unknown") | ("skipped" in errors))
        among = np.where(self.labelled, self.labels == promise.label, wrong | named | ~accepted)
        return among, among & wrong


def broken(connection: sa.Connection, after: int, errors: Sequence[str]) -> list[Promise]:
    """The promises that these verdicts contradict, whatever the open audits turn out to be.

    The evidence only grows with each error. So this never fires where a test of all the labels
    would not, in whatever order they come, and no open audit holds it up. Each audit is held to
    what was promised when it was drawn.
    """
    drawn = Drawn.read(connection, later := audits.c.serial > after)
    bounds: dict[tuple[Kind, str], NDArray[np.float64]]
    bounds = {("target_error", ""): drawn.error_bounds.astype(float)}
    served = policies.c.version.in_(sa.select(audits.c.policy_version).where(later))
    intents = connection.execute(sa.select(*policies.c["version", "intent"]).where(served))
    for version, intent in intents:
        for kind, label, rate in Intent.model_validate(intent).promises:
            rates = bounds.setdefault((kind, label), np.ones(len(drawn.versions)))
            rates[drawn.versions == version] = rate
    made = {Promise(*key, float(b[b < 1][-1])): b for key, b in bounds.items() if (b < 1).any()}

    def fires(promise: Promise) -> bool:
        among, wrong = drawn.count(promise, errors)
        # Which audits a miss rate is a share of changes with each label, so all keep their place.
        rows = among | (promise.kind == "max_miss")
        limits = np.where(among, made[promise], 1)
        return alarm.fires_at(wrong[rows], limits[rows], len(made)) is not None

    return list(filter(fires, made))


def audited(
    connection: sa.Connection, active: ActiveModel, audits_per_day: float
) -> list[AuditedPromise]:
    """The promises of the policy that is served. Validation images stand for its traffic."""
    drawn = Drawn.read(connection, audits.c.policy_version == active.version)
    policy, manifest = active.policy, active.model.bundle.manifest
    records, found = active.model.evidence.validation, []
    answered = records.answered(choose(records.shortfall, manifest.costs, policy.price))
    accepted = policy.accepts(answered, manifest.classes)
    for promise in policy.promises:
        among, wrong = drawn.count(promise, ["wrong"])
        risk = promise.risk(answered, manifest.classes)
        daily = audits_per_day * risk.counted(accepted)[0] / len(records)
        needed = alarm.audits_to_fire(promise.rate, len(policy.promises))
        found.append(
            AuditedPromise(
                **promise._asdict(),
                images=(among & drawn.labelled).sum(),
                errors=wrong.sum(),
                days_to_alarm=needed / daily if daily else None,
            )
        )
    return found
