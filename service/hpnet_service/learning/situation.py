"""Where learning stands: what is served, the rounds so far, and when the next is due."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import sqlalchemy as sa
from pydantic import BaseModel, Field

from hpnet.policy.intent import Intent
from hpnet.schemas import PolicyEntry
from hpnet_service.audits import draws
from hpnet_service.storage.database import Database
from hpnet_service.storage.queue import read_totals
from hpnet_service.storage.tables import learner, rounds, traffic

LEARNER = "learner"
"""Who made a promotion, in the history."""
_CALIBRATING = (draws.CALIBRATING_EARLY + draws.CALIBRATING_LATE) / 2
_LEAST_TRAFFIC = 200
"""From so many images on, the live coverage says more than the expected one."""

Outcome = Literal["too_few", "unpromising", "testing", "failed", "certified", "promoted", "held"]
_ABOUT: dict[Outcome, str] = {
    "too_few": "There are too few labels to certify a model.",
    "unpromising": "The latest model wasn't tested: it is unlikely to pass and answer more.",
    "testing": "A model is being tested, or its test broke off.",
    "failed": "The latest model wasn't certified to answer more.",
    "certified": "The model {bundle} is certified, and an admin can promote it.",
    "promoted": "The model {bundle} was promoted.",
    "held": "An admin has chosen the model, so the learner waits for new labels.",
}


class Round(BaseModel):
    number: int = Field(description="From 1.")
    at: float = Field(description="When it began, in Unix seconds.")
    seconds: float = Field(description="How long it took.")
    outcome: Outcome = Field(description="How it ended. `testing` has yet to end, or was killed.")
    version: int = Field(description="Of the policy that it left served.")
    draws_after: int = Field(description="Only later draws counted. Each alarm moves it.")
    intent: Intent = Field(description="What it was to certify.")
    classes: list[str] = Field(description="Those that it was to learn.")
    labels: int = Field(description="How many images had a label.")
    due: int = Field(description="The next round begins when so many have one.")
    needed: int | None = Field(description="About how many more labels a certificate needed.")
    bundle: str | None = Field(description="The certified model's name in the models folder.")
    coverage: float | None = Field(description="The share of images that it should answer.")

    @property
    def about(self) -> str:
        return _ABOUT[self.outcome].format(bundle=self.bundle)


@dataclass(frozen=True, kw_only=True)
class Situation:
    at: float
    served: PolicyEntry
    classes: list[str]
    """The served model's, and those that an admin has adopted."""
    labels: int
    after: int
    """The last draw before the last alarm."""
    alarm: bool
    rounds: list[Round]
    coverage: float
    """Of the served model."""

    @classmethod
    def read(cls, database: Database, served: PolicyEntry, classes: Sequence[str]) -> Self:
        """`classes` are the served model's."""
        sums = sa.select(sa.func.sum(traffic.c.images), sa.func.sum(traffic.c.rejected))
        with database.read() as connection:
            totals = read_totals(connection)
            adopted = connection.execute(sa.select(learner.c.adopted)).scalar_one()
            rows = connection.execute(sa.select(rounds).order_by(rounds.c.number)).mappings().all()
            live = connection.execute(sums.where(traffic.c.policy_version == served.version)).one()
        images, rejected = (int(count or 0) for count in live)
        expected = min((p.expected_reject_rate for p in served.resolved.values()), default=1)
        return cls(
            at=time.time(),
            served=served,
            classes=sorted({*classes, *adopted}),
            labels=totals.labelled,
            after=totals.draws_after,
            alarm=totals.alarm_since is not None,
            rounds=[Round(**row) for row in rows],
            coverage=1 - (rejected / images if images >= _LEAST_TRAFFIC else expected),
        )

    @property
    def certified(self) -> bool:
        return any(policy.certified for policy in self.served.resolved.values())

    @property
    def current(self) -> list[Round]:
        """The rounds on the draws that count."""
        return [each for each in self.rounds if each.draws_after == self.after]

    @property
    def tests(self) -> int:
        spent = ("testing", "failed", "certified", "promoted")
        return sum(each.outcome in spent for each in self.current)

    @property
    def afresh(self) -> bool:
        """Whether to train without the labels from before the alarm.

        They help where the images have changed, and mislead where the classes' meaning has. So
        each round that comes to nothing is followed by one of the other kind.
        """
        in_vain = sum(each.outcome in ("unpromising", "failed") for each in self.current)
        return self.after > 0 and in_vain % 2 == 1

    @property
    def recent(self) -> int:
        """The labels since the last alarm."""
        before = self.current[0].labels if self.current else self.labels
        return self.labels - before if self.after else self.labels

    @property
    def draws_per_label(self) -> float:
        """Roughly. Once a model answers, about half of the labels are for what it rejects."""
        return draws.CALIBRATING_LATE / 2 if self.to_beat else _CALIBRATING

    @property
    def offered(self) -> Round | None:
        """The best model that was certified under the served policy, and left to an admin."""
        ours = (r for r in reversed(self.current) if r.version == self.served.version)
        return next((each for each in ours if each.outcome == "certified"), None)

    @property
    def to_beat(self) -> float:
        """Coverage. Under a broken promise it counts for nothing."""
        served = self.coverage if self.certified and not self.alarm else 0
        return max(served, (self.offered and self.offered.coverage) or 0)

    @property
    def overruled(self) -> bool:
        """Whether an admin has swapped the model since the last round, as in a rollback."""
        swapped = self.served.action == "model" and self.served.who != LEARNER
        return swapped and bool(self.rounds) and self.rounds[-1].version < self.served.version

    @property
    def due(self) -> bool:
        if not (self.served.intent.promises and self.current):
            return bool(self.served.intent.promises)
        last = self.current[-1]
        changed = (last.intent, last.classes) != (self.served.intent, self.classes)
        # A test that broke off is taken again, but only once: a lasting fault, such as a full disk,
        # would use up the confidence.
        broken = [each.outcome == "testing" for each in self.current[-2:]]
        return changed or (broken[-1] and sum(broken) == 1) or self.labels >= last.due

    @property
    def has_news(self) -> bool:
        last = self.current[-1] if self.served.intent.promises and self.current else None
        return last is not None and last.outcome != "held" and last.labels != self.labels

    @property
    def labels_needed(self) -> int | None:
        """For the next certificate where that can be told, or else for the next round."""
        if not (self.served.intent.promises and self.current):
            return None
        last = self.current[-1]
        return max(last.due, last.labels + (last.needed or 0), self.labels) - self.labels

    @property
    def next_step(self) -> str:
        if not self.served.intent.promises:
            return "The policy promises nothing that a model could be certified for. Set a target."
        if self.due:
            return "A round of learning is due."
        more = f"The next step needs about {self.labels_needed:,} more labels."
        return f"{self.current[-1].about} {more}"
